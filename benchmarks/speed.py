"""Times whole scans against plain decoding of the same files, in one run.

python -m benchmarks.speed TRAIN TEST
python -m benchmarks.speed FOLDER          # its files, dealt alternately to train and test
"""

import tempfile
from pathlib import Path

import click

from benchmarks.timing import compile_tracker, plain_decoding, timed


@click.command()
@click.argument("folders", nargs=-1, required=True, type=Path)
@click.option("--cores/--no-cores", default=True, help="Also compare two workers with one.")
def main(folders: list[Path], cores: bool) -> None:
    files = [sorted(path.absolute() for path in folder.rglob("*") if path.is_file()) for folder in folders]
    compile_tracker()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        if len(folders) == 1:
            folders = [work / "train.txt", work / "test.txt"]
            for first, listing in enumerate(folders):
                listing.write_text("".join(f"{path}\n" for path in files[0][first::2]))
        plain = plain_decoding([path for side in files for path in side])
        scan = ("scan", *folders, "--out", work / "out", "--cache")
        cold, again = (timed(*scan, work / "cache", "--workers", 2) for _ in range(2))
        print(f"{sum(map(len, files))} clips, plain decoding {plain:.2f} s of CPU")
        print(f"cold scan: {cold.cpu / plain:.2f} times that; {cold}")
        print(f"second scan: {again.cpu / cold.cpu:.2f} of the cold CPU time")
        if cores:
            alone = timed(*scan, work / "other-cache", "--workers", 1)
            print(f"two workers: {alone.wall / cold.wall:.2f} times as fast as one")
        print(f"--help: {timed('--help').wall:.2f} s")


if __name__ == "__main__":
    main()
