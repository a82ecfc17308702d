"""What a study hands back, and the folder in which it is kept."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lineage_audit.errors import AuditError
from lineage_audit.files import write_text
from lineage_audit.measures.results import SCHEMA, Table, plain, write_json
from lineage_audit.runtime.outputs import OutputFolder
from lineage_audit.version import __version__

Progress = Callable[[Sequence[Any], str], Iterable[Any]]
"""Wraps a long loop, given its items and a description."""


def silently(items: Sequence[Any], description: str) -> Iterable[Any]:
    return items


@dataclass
class Outcome:
    results: dict[str, Any]
    """Every figure at full precision."""
    tables: list[Table]
    findings: list[str] = field(default_factory=list)
    """What the tables say, a sentence or two each."""
    passed: bool = True
    """False where a study has a pass rule and fails it."""


def require_within(settings: object, **limits: tuple[int, int]) -> None:
    """Check whole-number settings. One that is a tuple must also rise."""
    for name, (least, most) in limits.items():
        setting = getattr(settings, name)
        values = setting if isinstance(setting, tuple) else (setting,)
        if not values or list(values) != sorted(set(values)):
            raise AuditError(f"{name} must be one or more numbers, each larger than the last")
        for value in values:
            if not least <= value <= most:
                raise AuditError(f"{name} must be from {least:,} to {most:,}, not {value:,}")


class StudyFolder:
    """Opening one saves the settings and rules, so that they are on disk before any result is."""

    def __init__(
        self, path: Path, study: str, settings: object, rules: object, may_change: Sequence[str] = ()
    ) -> None:
        """`may_change` names the settings on which finished steps do not depend."""
        self.path = path
        self._plan = plain({"study": study, "version": __version__, "settings": settings, "rules": rules})
        if (path / "settings.json").exists():
            self._check_same_run(_read(path / "settings.json"), may_change)
        # Earlier results must not sit beside settings that did not produce them.
        self._out = OutputFolder(path, "study")
        self._out.prepare([])
        with self.writing() as scratch:
            write_json(scratch / "settings.json", self._plan)

    def writing(self) -> AbstractContextManager[Path]:
        """Gives a scratch folder, whose files then join the study's."""
        return self._out.writing()

    def step(self, name: str, compute: Callable[[], Mapping[str, Any]]) -> dict[str, Any]:
        """The result of one long step, computed only if no earlier run finished it."""
        file = self.path / "steps" / f"{name}.json"
        if not file.exists():
            write_json(file, {"result": compute()}, indent=None)
        return _read(file)["result"]

    def finish(self, outcome: Outcome) -> Outcome:
        summary = {"passed": outcome.passed, "findings": outcome.findings, "results": outcome.results}
        parts = [table.markdown() for table in outcome.tables] + outcome.findings
        with self.writing() as scratch:
            write_json(scratch / "results.json", self._plan | summary)
            write_text(scratch / "results.md", "\n\n".join(parts) + "\n")
        return outcome

    def _check_same_run(self, earlier: dict[str, Any], may_change: Sequence[str]) -> None:
        if earlier.get("study") != self._plan["study"]:
            raise AuditError(f"{self.path} holds another study; choose another --out")
        before, now = earlier["settings"], self._plan["settings"]
        changed = [name for name in now if name not in may_change and before.get(name) != now[name]]
        changed += [name for name in ("version", "rules") if earlier[name] != self._plan[name]]
        if changed and (self.path / "steps").exists():
            raise AuditError(
                f"{self.path} holds a run with other {', '.join(changed).replace('_', '-')}; "
                "repeat its settings.json to resume it, or choose another --out"
            )


def _read(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except ValueError as error:
        raise AuditError(f"{file} is not valid JSON; delete it or choose another --out") from error
    if not isinstance(content, dict) or content.get("schema") != SCHEMA:
        raise AuditError(f"{file} was not written by this version's studies; choose another --out")
    return content
