"""Times whole scans against plain decoding of the same files, in one run.

python -m benchmarks.speed TRAIN TEST
python -m benchmarks.speed FOLDER          # its files, dealt alternately to train and test
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

PLAIN_DECODING = """
import sys, time, av
start = time.process_time()
for name in sys.stdin.read().splitlines():
    with av.open(name) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0):
            pass
print(time.process_time() - start)
"""


def timed(*arguments: object) -> tuple[float, float]:
    """The CPU seconds of a command with all its workers, and its wall seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    command = [sys.executable, "-m", "lineage_audit", *map(str, arguments)]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode == 2:
        raise SystemExit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.monotonic() - start


@click.command()
@click.argument("folders", nargs=-1, required=True, type=Path)
@click.option("--cores/--no-cores", default=True, help="Also compare two workers with one.")
def main(folders: list[Path], cores: bool) -> None:
    files = [sorted(path.absolute() for path in folder.rglob("*") if path.is_file()) for folder in folders]
    names = "\n".join(str(path) for side in files for path in side)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        if len(folders) == 1:
            folders = [work / "train.txt", work / "test.txt"]
            for first, listing in enumerate(folders):
                listing.write_text("".join(f"{path}\n" for path in files[0][first::2]))
        plain = float(subprocess.check_output([sys.executable, "-c", PLAIN_DECODING], input=names, text=True))
        scan = ("scan", *folders, "--out", work / "out", "--cache")
        cold, again = (timed(*scan, work / "cache", "--workers", 2) for _ in range(2))
        print(f"{sum(map(len, files))} clips, plain decoding {plain:.2f} s of CPU")
        print(f"cold scan: {cold[0] / plain:.2f} times that CPU, {cold[1]:.1f} s of wall time")
        print(f"second scan: {again[0] / cold[0]:.2f} of the cold CPU time")
        if cores:
            alone = timed(*scan, work / "other-cache", "--workers", 1)
            print(f"two workers: {alone[1] / cold[1]:.2f} times as fast as one")
        print(f"--help: {timed('--help')[1]:.2f} s")
        print(f"largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**10:.0f} MiB")


if __name__ == "__main__":
    main()
