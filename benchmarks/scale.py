"""Times scans of inputs that would show quadratic time or growing memory.

python -m benchmarks.scale WORK
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import click

from benchmarks import edits
from benchmarks.footage import footage
from benchmarks.timing import compile_tracker, timed
from lineage_audit import Report

RATE = 10
SHOT_SECONDS = 10


def long_video(folder: Path, minutes: int) -> None:
    """Train is one long video of distinct shots. Test is its last shot."""
    shots = minutes * 60 // SHOT_SECONDS
    with av.open(str(folder / "train/long.mp4"), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"}, height=48, width=64)
        for shot in range(shots):
            frames = footage(shot, frames=SHOT_SECONDS * RATE, size=(48, 64))
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    edits.write(edits.Video(frames, RATE), folder / "test/shot.mp4")


def identical(folder: Path, count: int) -> None:
    edits.write(edits.Video(footage(0), RATE), folder / "clip.mp4")
    for side in ("train", "test"):
        for number in range(count):
            (folder / side / f"{number}.mp4").hardlink_to(folder / "clip.mp4")


def one_camera(folder: Path, count: int) -> None:
    """Separate events in one scene. A tenth of them are test clips."""

    def write(event: int) -> None:
        path = folder / ("train" if event % 10 else "test") / f"{event}.mp4"
        edits.write(edits.Video(footage(event, scene=0, frames=2 * RATE, size=(48, 64)), RATE), path)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, range(count)))


CASES = {
    "minutes in one video": (long_video, 120),
    "identical clips a side": (identical, 10_000),
    "clips from one camera": (one_camera, 10_000),
}


@click.command()
@click.argument("work", type=Path)
def main(work: Path) -> None:
    compile_tracker()
    for name, (make, most) in CASES.items():
        for size in (most // 10, most):
            if not (folder := work / f"{make.__name__}-{size}").exists():
                for side in ("train", "test"):
                    (folder / side).mkdir(parents=True)
                make(folder, size)
            with tempfile.TemporaryDirectory() as cache:
                took = timed(
                    "scan", folder / "train", folder / "test", "--cache", cache, "--out", folder / "out"
                )
            print(
                f"{size:,} {name}: {took}; {len(Report.load(folder / 'out').flagged):,} flagged", flush=True
            )


if __name__ == "__main__":
    main()
