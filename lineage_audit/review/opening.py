"""Gathers what a review needs: the report, its datasets and the file of decisions."""

import logging
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import asdict
from pathlib import Path

from lineage_audit.datasets import DEFAULT_OPTIONS, ReadOptions
from lineage_audit.errors import AuditError
from lineage_audit.files import refuse_inside
from lineage_audit.fingerprints.sides import open_sides, protected
from lineage_audit.report import Report, page
from lineage_audit.report.page.rows import rows_of
from lineage_audit.report.sources import NAME, Sources
from lineage_audit.review.clips import Clips
from lineage_audit.review.saving import DecisionsFile
from lineage_audit.review.server import Server
from lineage_audit.text import printable

log = logging.getLogger(__name__)


@contextmanager
def reviewing(
    path: Path,
    train: str | list[str] | None = None,
    test: str | None = None,
    *,
    decisions: Path | None = None,
    port: int = 0,
    read_options: ReadOptions = DEFAULT_OPTIONS,
) -> Iterator[Server]:
    """Yield a server that has yet to be run. Meanwhile the current folder is the one that the scan ran in.

    `train` and `test` are as for `scan`, and are needed only if the datasets have moved.
    """
    report = Report.load(path)
    folder = (path if path.is_dir() else path.parent).resolve()
    decisions = (decisions or folder / "decisions.json").resolve()
    sources = Sources(train, test, asdict(read_options)) if train else _recorded(folder)
    base = folder / sources.folder if sources and not train else Path.cwd()
    with chdir(base if base.is_dir() else Path.cwd()):
        sides = {}
        try:
            if not sources:
                raise AuditError(f"{folder} has no {NAME} that names folders or files")
            options = ReadOptions(
                **{n: sources.read_options.get(n, v) for n, v in vars(read_options).items()}
            )
            sides = dict(open_sides(sources.train, sources.test, options)[0])
        except AuditError as error:
            if train:
                raise
            advice = "name the datasets after the report, as you did for scan"
            log.warning(printable(f"Only the page's own previews will play ({error}). For more, {advice}."))
        refuse_inside(decisions, protected(sides.values(), None, DEFAULT_OPTIONS), "--decisions")
        rows = rows_of(report)
        file, html = DecisionsFile(decisions, report, rows), page.render(report, None, folder, decisions)
        gap = report.settings.get("quick", {}).get("gap", 0)
        with Server(html, Clips(rows, sides, gap), file, port) as server:
            yield server


def _recorded(folder: Path) -> Sources | None:
    """A report may come from a stranger, so it cannot send us to the network."""
    sources = Sources.load(folder) if (folder / NAME).exists() else None
    return None if "://" in repr(sources) else sources
