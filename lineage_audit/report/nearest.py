"""A model builder's view of a scan: each clip's nearest train event, and how long it follows it."""

from collections.abc import Iterable, Iterator
from statistics import median
from typing import Any, NamedTuple

from lineage_audit.detectors.interface import LEAKS
from lineage_audit.report.model import Report

REAL = "real"


class Nearest(NamedTuple):
    test: str
    split: str
    train: str | None = None
    """None if nothing in train resembles it."""
    train_split: str | None = None
    p_value: float = 1.0
    course: str = "none"
    """`replays` if it is flagged, `parts` if it follows beyond chance and then goes its own way."""
    seconds: float = 0.0
    """How long it follows."""
    test_start: float | None = None
    train_start: float | None = None


def nearest(report: Report) -> Iterator[Nearest]:
    for finding in report.clips:
        links = [link for link in finding.links if link.relationship in (*LEAKS, "nearby")]
        links = [link for link in links if link.decision != "dismissed"]
        if not links:
            yield Nearest(finding.test, finding.split)
            continue
        link = finding.matches[0] if finding.flagged and finding.matches[0] in links else links[0]
        row = Nearest(finding.test, finding.split, link.train, link.train_split, link.p_value)
        if link in finding.matches or link.p_value <= report.false_removal_rate:
            (start, stop), course = link.test_span, "replays" if link in finding.matches else "parts"
            row = row._replace(
                course=course,
                seconds=round(stop - start, 3),
                test_start=start,
                train_start=link.train_span[0],
            )
        yield row


def against_real(report: Report, real: Report) -> dict[str, Any]:
    """Real clips that the model never saw follow train too, as far as the task makes them."""
    from scipy.stats import mannwhitneyu

    ours, theirs = list(nearest(report)), list(nearest(real))
    seconds = [[row.seconds for row in rows] for rows in (ours, theirs)]
    telling = all(seconds) and len({*seconds[0], *seconds[1]}) > 1
    return {
        "name": real.datasets[-1].name,
        "test": _tally(ours),
        REAL: _tally(theirs),
        "unchecked": sum(item.split == real.datasets[-1].split for item in real.unchecked),
        "p_value": float(f"{mannwhitneyu(*seconds, alternative='greater').pvalue:.3g}") if telling else 1.0,
    }


def _tally(rows: list[Nearest]) -> dict[str, float]:
    seconds = [row.seconds for row in rows if row.course != "none"]
    return {"clips": len(rows), "following": len(seconds), "median_seconds": median(seconds or [0.0])}


def sentences(report: Report) -> Iterable[str]:
    """Empty unless real clips were given."""
    if not (found := report.settings.get(REAL)):
        return ()
    ours, theirs = (
        f"{side['following']:,} of {side['clips']:,} {what} follow a train event"
        + (f", for {side['median_seconds']:.1f} s at the median" if side["following"] else "")
        for side, what in ((found["test"], "test clips"), (found[REAL], "real clips"))
    )
    longer = "for longer than" if found["p_value"] <= 0.01 else "no longer, as far as can be told, than"
    unchecked = [f"Of the real clips, {found['unchecked']:,} went unchecked."] * bool(found["unchecked"])
    verdict = f"The test clips follow train {longer} the real ones do (p = {found['p_value']:.2g})."
    return (f"{ours}.", f"{theirs}.", verdict, *unchecked)
