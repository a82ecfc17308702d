"""The exposure study's two figures."""

from pathlib import Path

from matplotlib.ticker import PercentFormatter

from lineage_audit.measures.charts import bars, chart
from lineage_audit.studies.exposure.design import BRANCHES, CHECKPOINT, LEAKS, Settings
from lineage_audit.studies.exposure.findings import RELATIONSHIPS, Cell
from lineage_audit.studies.exposure.misses import SHARES, Remainder


def draw_exposure(path: Path, cells: list[Cell], settings: Settings) -> None:
    """Each gap stands under the absolute errors that it comes from."""
    found = {(cell.model, cell.test, cell.dose): cell for cell in cells}
    doses = [str(dose) for dose in settings.doses]
    with chart(path, rows=2, columns=len(RELATIONSHIPS), width=3.8, sharey="row") as panels:
        for test, top, bottom in zip(RELATIONSHIPS, *panels.reshape(2, -1), strict=True):
            series = {m: [found[m, test, dose] for dose in settings.doses] for m in (*BRANCHES, CHECKPOINT)}
            bars(top, doses, {model: [c.error for c in each] for model, each in series.items()}, legend=False)
            bars(
                bottom, doses, {model: [c.gap for c in each] for model, each in series.items()}, legend=False
            )
            top.set(title=f"Test set: {test}")
            bottom.set(xlabel="times each event was seen")
        panels[0].set(ylabel="error (arena widths)")
        panels[len(RELATIONSHIPS)].set(ylabel="gap against the replacement branch")
        handles, labels = panels[0].get_legend_handles_labels()
        panels[0].figure.legend(handles, labels, frameon=False, loc="outside upper center", ncols=len(labels))


def draw_misses(path: Path, remainders: list[Remainder]) -> None:
    with chart(path, rows=len(SHARES), width=9.5) as panels:
        for panel, share in zip(panels, SHARES, strict=True):
            series: dict[str, list] = {}
            for remainder in remainders:
                if remainder.share == share:
                    series.setdefault(remainder.detector, []).append(remainder.relative)
            bars(panel, LEAKS, series)
            panel.yaxis.set_major_formatter(PercentFormatter(1))
            title = f"Inflation left after each detector's removals, when {share:.0%} of the test set leaked"
            panel.set(title=title, ylabel="share of the clean error")
        panels[-1].set(xlabel="kind of leak (whiskers: 95% intervals over blocks)")
