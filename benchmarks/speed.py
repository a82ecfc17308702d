"""Times whole scans against plain decoding of the same files, in one run.

python -m benchmarks.speed TRAIN TEST
python -m benchmarks.speed FOLDER               # its files, dealt alternately to train and test
python -m benchmarks.speed FOLDER --copies 10   # each MP4 ten times over, with other bytes but the same video
"""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from benchmarks.timing import compile_tracker, plain_decoding, timed

EMPTY_BOX = b"\0\0\0\x08free"


def copied(files: list[Path], copies: int, folder: Path) -> list[Path]:
    folder.mkdir()
    for number in range(copies * len(files)):
        copy, original = divmod(number, len(files))
        (folder / f"{number}.mp4").write_bytes(files[original].read_bytes() + copy * EMPTY_BOX)
    return sorted(folder.iterdir())


def two_decoders(files: list[Path]) -> float:
    """How much more two cores decode than one. On a shared machine it is less than 2."""
    start = time.monotonic()
    plain_decoding(files)
    middle = time.monotonic()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(plain_decoding, [files, files]))
    return 2 * (middle - start) / (time.monotonic() - middle)


def measure(lists: list[Path], files: list[Path], cores: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        scan = ("scan", *lists, "--out", Path(scratch, "out"), "--cache")
        plain = plain_decoding(files)
        cold, again = (timed(*scan, Path(scratch, "cache"), "--workers", 2) for _ in range(2))
        figures = {
            "plain decoding, s of CPU": plain,
            "cold scan, times that": cold.cpu / plain,
            "second scan, share of the cold one": again.cpu / cold.cpu,
            "the scanning process, share of the cold scan": cold.own_cpu / cold.cpu,
            "--help, s": timed("--help").wall,
        }
        if cores:
            alone = timed(*scan, Path(scratch, "other-cache"), "--workers", 1)
            figures["cold scan by one worker, times plain decoding"] = alone.cpu / plain
            figures["two workers against one"] = alone.wall / cold.wall
            figures["two plain decoders against one"] = two_decoders(files)
    return figures


@click.command()
@click.argument("folders", nargs=-1, required=True, type=Path)
@click.option("--copies", default=1)
@click.option("--rounds", default=3)
@click.option("--cores/--no-cores", default=True, help="Also compare two workers with one.")
def main(folders: list[Path], copies: int, rounds: int, cores: bool) -> None:
    sides = [sorted(path.absolute() for path in folder.rglob("*") if path.is_file()) for folder in folders]
    if len(sides) == 1:
        sides = [sides[0][::2], sides[0][1::2]]
    compile_tracker()
    with tempfile.TemporaryDirectory() as scratch:
        if copies > 1:
            sides = [copied(side, copies, Path(scratch, str(n))) for n, side in enumerate(sides)]
        lists = [Path(scratch, "train.txt"), Path(scratch, "test.txt")]
        for listing, side in zip(lists, sides, strict=True):
            listing.write_text("".join(f"{path}\n" for path in side))
        files = [path for side in sides for path in side]
        measured = [measure(lists, files, cores) for _ in range(rounds)]
    print(f"{len(files):,} clips; the median and range of {rounds} rounds")
    for name in measured[0]:
        values = [figures[name] for figures in measured]
        print(f"{name}: {statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    main()
