"""Times scans of inputs that would show quadratic time or growing memory.

python -m benchmarks.scale WORK
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import click

from benchmarks import edits
from benchmarks.footage import footage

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


CASES = {
    "minutes in one video": (long_video, 120),
    "identical clips a side": (identical, 10_000),
}


@click.command()
@click.argument("work", type=Path)
@click.option("--scan", is_flag=True, hidden=True, help="Scan WORK itself, and print what that took.")
def main(work: Path, scan: bool) -> None:
    if scan:
        from benchmarks.speed import timed

        with tempfile.TemporaryDirectory() as scratch:
            cpu, _ = timed("scan", work / "train", work / "test", "--cache", scratch, "--out", work / "out")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
        print(f"{cpu:.1f} s of CPU, largest process {peak} MiB")
        return
    for name, (make, most) in CASES.items():
        for size in (most // 10, most):
            if not (folder := work / f"{make.__name__}-{size}").exists():
                for side in ("train", "test"):
                    (folder / side).mkdir(parents=True)
                make(folder, size)
            # A process of its own, since the peak memory of children cannot be reset.
            took = subprocess.check_output(
                [sys.executable, "-m", "benchmarks.scale", folder, "--scan"], text=True
            )
            print(f"{size:,} {name}: {took}", end="", flush=True)


if __name__ == "__main__":
    main()
