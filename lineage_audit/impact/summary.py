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
    flagged, clean = impact.groups["flagged"], impact.groups["clean"]
    if not flagged.clips:
        return ["No scored clip was flagged, so there is no inflation to measure."]
    if not clean.clips:
        return ["No scored clip is clean, so there is nothing to measure inflation against."]
    found = [f"Inflation over the clean clips' score: {_inflation(impact, impact.against_clean)}."]
    if against := impact.against_reference:
        found += [
            f"Gap (gain on flagged clips minus gain on clean clips): {against.gap:+{_digits(impact)}}.",
            f"Inflation that the reference model does not share: {_inflation(impact, against)}.",
        ]
    else:
        found.append(
            "Flagged clips may simply be easier. To tell that from memory, give --reference: "
            "the results of a model that never trained on the leaked events."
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
    return [printable(line) for line in found]


def _inflation(impact: Impact, contrast: Contrast) -> str:
    found, clean = contrast.inflation, abs(impact.groups["clean"].score.value)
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
