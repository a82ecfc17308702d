"""Times a scan of small clips from disk, and from a web server that adds 50 ms to each request.

python -m benchmarks.remote FOLDER [OPTION OF SCAN...]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import edits
from benchmarks.footage import RATE, footage
from benchmarks.serving import serving
from benchmarks.timing import timed

DELAY_SECONDS = 0.05
CLIPS, TEST_CLIPS = 2000, 50


def main(folder: Path, options: list[str]) -> None:
    for event in range(CLIPS):
        path = folder / ("test" if event < TEST_CLIPS else "train") / f"{event}.mp4"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            edits.write(edits.Video(footage(event, frames=16), RATE, 23), path)
    stored = sum(path.stat().st_size for path in folder.rglob("*.mp4"))
    walls = {}
    with serving(folder) as server, tempfile.TemporaryDirectory() as work:
        timed("scan", folder / "test", "--cache", Path(work, "c"), "--out", Path(work, "warm-up"), *options)
        server.delay = DELAY_SECONDS
        for run, base, cache in [
            ("disk", folder, "a"),
            ("remote", server.url, "b"),
            ("again", server.url, "b"),
        ]:
            server.sent.clear()
            places = ["--cache", Path(work, cache), "--out", Path(work, run)]
            took = timed("scan", f"{base}/train", f"{base}/test", *places, *options)
            walls[run] = took.wall
            print(f"{run}: {took}; fetched {sum(server.sent.values()) / stored:.2f} of the bytes", flush=True)
    print(f"remote takes {walls['remote'] / walls['disk']:.2f} times as long as disk")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
