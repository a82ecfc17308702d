"""Makes reports without scanning, and runs commands."""

from click.testing import CliRunner

from lineage_audit.cli import main
from lineage_audit.report import Finding, Link, Report, Side, Unchecked

RATE = 0.01


def link(train, p=0.0, kind="rerender", split="train", agreement=0.9):
    return Link(train, split, kind, "motion", "motion.field", p, agreement, (0, 1), (1, 2), verified=p == 0)


def report_of(links, independent=0, unchecked=(), alone=False):
    """`links` gives each test clip's links, strongest first. `unchecked` holds (split, clip)."""
    split = "all" if alone else "test"
    links = links | {f"own/{number}.mp4": [] for number in range(independent)}
    clips = [Finding.of(test, split, found, RATE, digest="d1") for test, found in links.items()]
    sides = [
        Side("train", "data/train", 100, "aaaa", False),
        Side(split, "data/test", len(clips), "bbbb", True),
    ]
    return Report(
        RATE,
        clips,
        [Unchecked(*item, "cut off") for item in unchecked],
        sides[alone:],
        [],
        {"detectors": ["motion"]},
        {"rests_on": "The rate is an estimate."},
        {"lineage-audit": "1.0"},
    )


def run(*arguments, **options):
    """One worker starts sooner than many."""
    return CliRunner().invoke(main, [*map(str, arguments), "--workers", "1"], **options)


def lines(path):
    return path.read_text().splitlines()
