"""An `Impact` in tables and sentences."""

import math

from lineage_audit.impact import Impact
from lineage_audit.impact.estimates import Contrast, Group
from lineage_audit.measures.results import Table
from lineage_audit.text import printable

SIGNIFICANT_DIGITS = 4


def tables(impact: Impact) -> list[Table]:
    digits = _digits(impact)
    columns = ["Clips", "Families", f"{printable(impact.column)} [95%]"]
    columns += ["Reference", "Gain [95%]"] if impact.against_reference else []

    def row(name: str, group: Group) -> list[str]:
        against = [f"{group.reference:{digits}}", f"{group.gain:+{digits}}"] if group.gain else []
        return [printable(name), str(group.clips), str(group.families), f"{group.score:{digits}}", *against]

    direction = "higher" if impact.higher_is_better else "lower"
    titled = {
        f"Mean {printable(impact.column)} ({direction} is better)": impact.groups,
        "By relationship": impact.relationships,
    }
    return [
        Table(title, ["", *columns], [row(name, group) for name, group in groups.items() if group.clips])
        for title, groups in titled.items()
    ]


def findings(impact: Impact) -> list[str]:
    if not any(cause.clips for cause in impact.causes.values()):
        return ["No scored clip was flagged, so there is no inflation to measure."]
    clean, against = impact.groups["clean"], impact.against_reference
    if not (clean.clips or impact.whole_gain):
        return ["No scored clip is clean, so there is nothing to measure inflation against."]
    found = []
    if clean.clips and not impact.whole_gain:
        found.append(f"Inflation over the clean clips' score: {_inflation(impact, impact.against_clean)}.")
    if against and impact.whole_gain:
        found.append(
            "Too few clips are clean to compare the two models on, so the reference is taken to be your "
            "model less the leaks, and all the gain on leaked clips counts."
        )
    elif against:
        found.append(
            f"Gap (gain on leaked clips minus gain on clean clips): {against.gap:+{_digits(impact)}}."
        )
    if against:
        found.append(f"Inflation that the reference model does not share: {_inflation(impact, against)}.")
    for name, cause in impact.causes.items():
        part = (cause.against_reference or cause.against_clean).inflation
        found.append(
            f"Of that, from shared {name} ({cause.clips:,} clips): "
            + (f"{part:+{_digits(impact)}}." if cause.clips else "none.")
        )
    if not against:
        found.append(
            "Flagged clips may simply be easier. To tell that from memory, give --reference: "
            "the results of a model that never trained on the leaked events or scenes."
        )
    return found


def warnings(impact: Impact) -> list[str]:
    lists = {
        "Left out, as they match no test clip of the report, or several": impact.unmatched,
        "In the report, but not scored": impact.unscored,
    }
    found = [f"{title} ({len(ids)}): {', '.join(ids)}" for title, ids in lists.items() if ids]
    if impact.respelled:
        written, clip = next(iter(impact.respelled.items()))
        found.append(f"Matched by the end of the path ({len(impact.respelled)}), such as {written} to {clip}")
    if unchecked := impact.groups["unchecked"].clips:
        found.append(
            f"Not checked in full by the scan, so neither flagged nor clean: {unchecked} scored clips"
        )
    return [printable(line) for line in found + impact.notes]


def _inflation(impact: Impact, contrast: Contrast) -> str:
    found, clean = contrast.inflation, 0 if impact.whole_gain else abs(impact.groups["clean"].score.value)
    share = f", or {found.value / clean:+.1%} of the clean {printable(impact.column)}" if clean else ""
    if found.low > 0:
        reading = "the score is flattered"
    else:
        reading = "flagged clips do worse" if found.high < 0 else "not told apart from none"
    return f"{found:+{_digits(impact)}}{share}; {reading}"


def _digits(impact: Impact) -> str:
    """One format for every figure, so that columns line up."""
    size = max(abs(group.score.value) for group in impact.groups.values() if group.clips) or 1
    return f".{max(0, SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(size)))}f"
