"""The exposure study's tables and the sentences under them."""

from collections.abc import Callable

from lineage_audit.measures.estimates import Estimate
from lineage_audit.measures.results import Table
from lineage_audit.studies.exposure.design import CHECKPOINT, KINDS, LEAKS, REFERENCE, Settings
from lineage_audit.studies.exposure.findings import NEGLIGIBLE, Cell
from lineage_audit.studies.exposure.misses import LEAKY_MODEL, NO_AUDIT, SHARES, TOGETHER, Flags, Remainder

MILLI = 1000
UNITS = "thousandths of an arena width [95% over blocks]"


def exposure_tables(cells: list[Cell], settings: Settings) -> list[Table]:
    tables = []
    for dose in (None, *settings.doses):
        clips = "Independent events" if dose is None else f"Source events seen {dose} times"
        rows = [_row(cell) for cell in cells if cell.dose == dose and cell.test not in KINDS]
        columns = ["Test set", "Model", "Error", "Since branching", "Gain", "Gap"]
        tables.append(Table(f"{clips}, in {UNITS}", columns, rows))
    gaps = {(cell.test, cell.dose): cell.gap.times(MILLI) for cell in cells if cell.model == LEAKY_MODEL}
    rows = [[kind, *(f"{gaps[kind, dose]:+.2f}" for dose in settings.doses)] for kind in LEAKS]
    columns = ["Leak", *(f"Seen {dose} times" for dose in settings.doses)]
    return [*tables, Table(f"The {LEAKY_MODEL} branch's gap by kind of leak, in {UNITS}", columns, rows)]


def _row(cell: Cell) -> list[str]:
    # The rest are zero by definition.
    shown = (
        cell.model != CHECKPOINT,
        cell.model != REFERENCE,
        cell.model != REFERENCE and cell.dose is not None,
    )
    estimates = zip((cell.change, cell.gain, cell.gap), shown, strict=True)
    differences = (f"{estimate.times(MILLI):+.2f}" if show else "" for estimate, show in estimates)
    return [cell.test, cell.model, f"{cell.error.times(MILLI):.2f}", *differences]


def miss_tables(remainders: list[Remainder], flags: Flags, settings: Settings) -> list[Table]:
    found = {(r.share, r.kind, r.detector): r for r in remainders}

    def grid(share: float, detectors: list[str], cell: Callable[[Remainder], str]) -> list[list[str]]:
        return [[kind, *(cell(found[share, kind, name]) for name in detectors)] for kind in LEAKS]

    def left(r: Remainder) -> str:
        return f"{r.inflation.value * MILLI:z.2f} ({r.relative.value:z.1%}){' *' if r.matters else ''}"

    caught = grid(SHARES[0], list(flags), lambda r: f"{r.caught:.1%}")
    caught.append(["independent", *(f"{flagged['independent'].mean():.1%}" for flagged in flags.values())])
    title = f"Clips flagged, at a calibrated false-removal rate of {100 * settings.false_removal_rate:g}%"
    tables = [Table(title, ["Leak", *flags], caught)] if flags else []
    for share in SHARES:
        title = (
            f"Inflation left when {share:.0%} of the test set leaked, in thousandths of an arena width "
            "(and as a share of the clean error); * marks a 95% interval above zero"
        )
        tables.append(Table(title, ["Leak", NO_AUDIT, *flags], grid(share, [NO_AUDIT, *flags], left)))
    return tables


def impact_table(check: dict[str, Estimate]) -> Table:
    rows = [[name, f"{estimate.times(MILLI):+.2f}"] for name, estimate in check.items()]
    return Table(f"Inflation of the whole scanned test set, in {UNITS}", ["According to", "Inflation"], rows)


def miss_findings(remainders: list[Remainder], flags: Flags) -> list[str]:
    if not flags:
        return ["No detector was run, so which misses matter is not known."]
    findings = []
    for detector in flags:
        own = [r for r in remainders if r.detector == detector]
        mattering = dict.fromkeys(r.kind for r in own if r.matters)
        unresolved = dict.fromkeys(
            r.kind for r in own if r.relative.high >= NEGLIGIBLE and r.kind not in mattering
        )
        lists = {"misses matter for": mattering, "the interval is too wide to say for": unresolved}
        left = "; ".join(f"{words} {', '.join(kinds)}" for words, kinds in lists.items() if kinds)
        who = "All detectors together" if detector == TOGETHER else f"The {detector} detector"
        findings.append(f"{who}: {left or 'no inflation is left, so matching already handles the problem'}.")
    return findings
