"""Draws recall against the false-removal rate, for all leaks and for each kind."""

import math
from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.ticker import FuncFormatter

from lineage_audit.bench.metrics import ALL, Result
from lineage_audit.measures.charts import chart
from lineage_audit.text import printable

# Every kind that the simulator makes fits. The JSON has the curves of any more.
MOST_PANELS = 20
COLUMNS = 4
# Methods often coincide at 0 or 1, where only their dashes and widths keep them apart.
DASHES = ("-", "--", "-.", ":")


def draw_curves(path: Path, results: Mapping[str, Result], rate: float) -> None:
    first = next(iter(results.values()))
    shares = dict(list(({ALL: first.recall} | first.by_kind).items())[:MOST_PANELS])
    # A logarithmic axis has no zero, so no false removal is drawn as half of one.
    least = min(rate / 2, 0.5 / max(1, first.false_removals.clips))
    widths = np.linspace(4, 1.3, len(results))
    cells = len(shares) + 1  # The legend has one of its own.
    columns = min(COLUMNS, math.ceil(cells / math.ceil(cells / COLUMNS)))
    with chart(path, math.ceil(cells / columns), columns, width=4) as panels:
        for panel, (kind, share) in zip(panels, shares.items(), strict=False):
            lines = []
            for result, dashes, width in zip(results.values(), cycle(DASHES), widths):
                rates, recall = [max(least, r) for r in result.curve.rates], result.curve.recall[kind]
                lines += panel.step([*rates, 1], [*recall, recall[-1]], dashes, where="post", linewidth=width)
            lines.append(panel.axvline(rate, color="black", linewidth=0.6))
            panel.set(xscale="log", xlim=(least, 1), ylim=(-0.03, 1.03))
            panel.set(xlabel="False-removal rate seen", ylabel="Recall")
            panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
            panel.set_title(f"{printable(kind)[:30]} ({share.clips:,})", parse_math=False)
        for panel in panels[len(shares) :]:
            panel.axis("off")
        labels = [*(printable(name)[:40] for name in results), "the rate asked for"]
        for text in panels[len(shares)].legend(lines, labels, loc="center", frameon=False).get_texts():
            text.set_parse_math(False)
