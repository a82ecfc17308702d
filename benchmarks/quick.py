"""Times a quick scan of an hour of video with a key frame every five seconds, and counts what it traces.

python -m benchmarks.quick CLIPS WORK

The clips of the folder CLIPS are joined into a corpus, less a few that are kept as independent test clips.
vPDQ is timed too, at a hash every five seconds, if it is installed.
"""

import importlib.util
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import av
import click
import cv2
import numpy as np

from benchmarks import edits
from benchmarks.timing import plain_decoding, timed, timed_python
from lineage_audit import Report
from lineage_audit.datasets import open_dataset

RATE, SIZE, GOP_SECONDS, FILE_SECONDS, FILES = 25, (640, 360), 5, 600, 6
COPIES_A_FILE, COPY_SECONDS, INDEPENDENT = 8, 6, 12
EDITS = {
    "re-encoded": lambda video, rng: replace(video, crf=32),
    "mirrored": edits.mirror,
    "cropped": lambda video, rng: replace(video, frames=video.frames[:, 10:163, 30:302]),
    "square": lambda video, rng: replace(video, frames=video.frames[:, :, 70:250]),
}
VPDQ = "import sys, vpdq; [vpdq.computeHash(f, seconds_per_hash=5, thread_count=1) for f in sys.argv[1:]]"


def pictures(clips: list) -> Iterator[av.VideoFrame]:
    """At the corpus's rate and size. If the clips run out, they go round again, turned upside down."""
    for turn in range(2):
        for clip in clips:
            count = 0
            for frame in clip.views[0].frames():
                image = frame.image.reformat(*SIZE, "yuv420p")
                if turn:
                    image = av.VideoFrame.from_ndarray(image.to_ndarray(format="rgb24")[::-1].copy(), "rgb24")
                while count <= frame.time * RATE:
                    count += 1
                    yield image


def small(image: av.VideoFrame) -> np.ndarray:
    return cv2.resize(image.to_ndarray(format="rgb24"), (320, 180), interpolation=cv2.INTER_AREA)


def make(source: Path, work: Path) -> None:
    rng, clips = np.random.default_rng(0), open_dataset(source).clips
    for side in ("train", "test"):
        (work / side).mkdir(parents=True)
    for number, clip in enumerate(clips[:INDEPENDENT]):
        frames = np.stack(list(map(small, islice(pictures([clip]), COPY_SECONDS * RATE))))
        edits.write(edits.Video(frames, RATE), work / f"test/independent_{number}_.mp4")
    stream_of_pictures, length = pictures(clips[INDEPENDENT:]), COPY_SECONDS * RATE
    for file in range(FILES):
        starts = rng.choice(FILE_SECONDS * RATE - length, COPIES_A_FILE)
        copies: list[list[np.ndarray]] = [[] for _ in starts]
        with av.open(work / f"train/{file}.mp4", "w") as container:
            options = {
                "preset": "veryfast",
                "g": str(GOP_SECONDS * RATE),
                "sc_threshold": "0",
                "threads": "1",
            }
            stream = container.add_stream("libx264", RATE, options, width=SIZE[0], height=SIZE[1])
            for at, image in enumerate(islice(stream_of_pictures, FILE_SECONDS * RATE)):
                for copy in np.flatnonzero((starts <= at) & (at < starts + length)):
                    copies[copy].append(small(image))
                image.pts, image.time_base, image.pict_type = at, 1 / stream.codec_context.framerate, 0
                container.mux(stream.encode(image))
            container.mux(stream.encode())
        for number, frames in enumerate(copies):
            kind = list(EDITS)[number % len(EDITS)]
            copy = EDITS[kind](edits.Video(np.stack(frames), RATE), rng)
            edits.write(copy, work / f"test/{kind}_{file}_{number}.mp4")


def traced(out: Path) -> str:
    hits, counts = Counter(), Counter()
    for finding in Report.load(out).clips:
        kind, file, _ = finding.test.split("_")
        counts[kind] += 1
        hits[kind] += finding.flagged and (kind == "independent" or finding.train == f"{file}.mp4")
    return ", ".join(f"{kind} {hits[kind]}/{count}" for kind, count in counts.items())


@click.command()
@click.argument("clips", type=Path)
@click.argument("work", type=Path)
def main(clips: Path, work: Path) -> None:
    if not work.exists():
        make(clips, work)
    corpus, tests = (sorted((work / side).iterdir()) for side in ("train", "test"))
    of_corpus, of_tests = plain_decoding(corpus), plain_decoding(tests)
    print(f"plain decoding: {of_corpus:.0f} s for the corpus, and {of_tests:.0f} s for the test clips")
    with tempfile.TemporaryDirectory() as scratch:
        cache, out, index = (Path(scratch, name) for name in ("cache", "out", "corpus.lineage"))
        took = timed("scan", work / "train", work / "test", "--quick", "--cache", cache, "--out", out)
        print(f"scan --quick: {took.cpu / (of_corpus + of_tests):.3f} of decoding both; {traced(out)}")
        shutil.rmtree(cache)
        took = timed("index", work / "train", "--quick", "--cache", cache, "--out", index)
        print(f"index --quick: {took.cpu / of_corpus:.3f} of decoding the corpus")
        timed("scan", index, work / "test", "--cache", cache, "--out", out)
        print(f"against that index: {traced(out)}")
    if importlib.util.find_spec("vpdq"):
        print(f"vPDQ's hashes of the corpus: {timed_python('-c', VPDQ, *corpus).cpu / of_corpus:.2f}")


if __name__ == "__main__":
    main()
