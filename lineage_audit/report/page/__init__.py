"""`report.html`: one file that holds its data, pictures, style and script."""

import base64
import json
import re
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from lineage_audit.report import wording
from lineage_audit.report.lists import cleaned_lists
from lineage_audit.report.model import Report
from lineage_audit.report.page.data import page_data
from lineage_audit.runtime.store import key_of
from lineage_audit.text import printable

SCRIPTS = (
    *("common.js", "pictures.js", "plot.js", "reason.js", "tracks.js", "timeline.js", "viewer.js"),
    *("storage.js", "decisions.js", "list.js", "overview.js", "place.js", "main.js"),
)
# The rest are in report.json.
LINES_SHOWN = 1000
# A list up to this size is inside the page, so that a mailed page still offers it.
LIST_BYTES = 1_000_000


@dataclass
class Previews:
    strips: list[dict[str, Any]] = field(default_factory=list)
    """Frames stacked in one picture, with their times."""
    panes: list[dict[str, Any]] = field(default_factory=list)
    """One side of a pair: its strip's position, its clip's length, and how it moves."""
    pairs: dict[str, tuple[int | None, int | None]] = field(default_factory=dict)
    """The positions of the test and train panes, by "row/link"."""


def render(report: Report, previews: Previews | None, folder: Path, saving_to: Path | None = None) -> str:
    """`folder` holds the scan's other files. Without `previews`, those of the page in it are used again.

    `saving_to` is the file of decisions, if `review` serves the page.
    """
    import jinja2

    def read(name: str) -> str:
        return (files(__name__) / name).read_text(encoding="utf-8")

    data = page_data(report)
    stamp = key_of(json.dumps([data["rows"], data["names"]]))
    data["served"] = saving_to and printable(str(saving_to))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"text": printable, "count": wording.count, "number": "{:,}".format}
    return environment.from_string(read("page.html")).render(
        report=report,
        now=data["rates"][data["rate"]],
        leaks=data["leaks"],
        served=data["served"],
        meanings=wording.meanings(report),
        keep=list(map(_offer, cleaned_lists(report, folder, held_out=True))),
        drop=list(map(_offer, cleaned_lists(report, folder, held_out=False))),
        leaking=wording.is_leaking(report),
        telling=any(finding.tells_label for finding in report.clips),
        scenes=wording.scene_sentences(report),
        blind_spots=wording.BLIND_SPOTS,
        most=LINES_SHOWN,
        style=read("page.css"),
        script="\n".join(map(read, SCRIPTS)),
        data=_inert(data),
        stamp=stamp,
        previews=_inert(vars(previews or _previews_in(folder / "report.html", stamp))),
    )


def _inert(value: Any) -> str:
    """With no "<" in it, no name can end the element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _previews_in(page: Path, stamp: str) -> Previews:
    """Empty unless the page has the rows that `stamp` stands for."""
    try:
        found = re.search(rb'data-rows="%s">([^<]*)' % stamp.encode(), page.read_bytes())
        return msgspec.json.decode(found[1], type=Previews) if found else Previews()
    except (OSError, msgspec.DecodeError):
        return Previews()


def _offer(path: Path) -> tuple[str, str]:
    """A list's name, and its content as a data URL unless it is too large."""
    if path.stat().st_size > LIST_BYTES:
        return path.name, ""
    return path.name, f"data:text/plain;base64,{base64.b64encode(path.read_bytes()).decode()}"
