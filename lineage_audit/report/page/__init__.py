"""`report.html`: one file that holds its data, pictures, style and script."""

import json
from importlib.resources import files

from lineage_audit.report import wording
from lineage_audit.report.model import Report
from lineage_audit.report.page.data import Previews, listed, page_data, shown_link
from lineage_audit.text import printable

__all__ = ["Previews", "listed", "render", "shown_link"]

SCRIPTS = (
    "common.js",
    "plot.js",
    "reason.js",
    "tracks.js",
    "viewer.js",
    "decisions.js",
    "list.js",
    "main.js",
)
# The rest are in report.json.
LINES_SHOWN = 1000


def render(report: Report, previews: Previews) -> str:
    import jinja2

    def read(name: str) -> str:
        return (files(__name__) / name).read_text(encoding="utf-8")

    data = page_data(report, previews)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = printable
    return environment.from_string(read("page.html")).render(
        report=report,
        now=data["rates"][data["rate"]],
        meanings=wording.meanings(report),
        gate=wording.gate_sentence(report),
        blind_spots=wording.BLIND_SPOTS,
        most=LINES_SHOWN,
        style=read("page.css"),
        script="\n".join(map(read, SCRIPTS)),
        # With no "<" in it, no name can end the element that holds it.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
