"""The look that all figures share. No pyplot, so no display and no global state."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lineage_audit.files import replacing
from lineage_audit.measures.estimates import Estimate

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#999999", "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9")
PANEL_HEIGHT = 3.6
DOTS_PER_INCH = 110


@contextmanager
def chart(path: Path, rows: int = 1, columns: int = 1, width: float = 5.2, **options: Any) -> Iterator[Any]:
    """Yield a flat array of panels, each `width` inches wide, and save them as a PNG."""
    figure = Figure(figsize=(width * columns, PANEL_HEIGHT * rows), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_prop_cycle(color=COLOURS)
    yield panels
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=DOTS_PER_INCH)


def bars(
    panel: Axes, groups: Sequence[str], series: Mapping[str, Sequence[Estimate | float]], legend: bool = True
) -> None:
    """One cluster of bars for each group, with whiskers where a value has an interval."""
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        value, low, high = np.array(
            [(v.value, v.low, v.high) if isinstance(v, Estimate) else (v, np.nan, np.nan) for v in values]
        ).T
        x = np.arange(len(groups)) + (index - (len(series) - 1) / 2) * width
        panel.bar(x, value, width, label=name, color=COLOURS[index % len(COLOURS)])
        panel.vlines(x, low, high, color="black", linewidth=0.9)
    panel.set_xticks(range(len(groups)), groups)
    panel.axhline(0, color="black", linewidth=0.6)
    if legend and len(series) > 1:
        panel.legend(frameon=False, fontsize="small")
