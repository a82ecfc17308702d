"""Keeps the page's decisions in a file that `scan --decisions` takes."""

import json
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from lineage_audit.errors import AuditError
from lineage_audit.files import require_writable, write_text, writing_to
from lineage_audit.report import Link, Report
from lineage_audit.report.decisions import Review, key_of_name
from lineage_audit.report.page.data import outcome
from lineage_audit.report.page.rows import Row

IDENTITY = ("test", "train", "split", "digest", "train_digest")


class DecisionsFile:
    """Read anew for each change, so that other tabs and editors lose nothing. Rows of other pairs stay."""

    def __init__(self, path: Path, report: Report, rows: Sequence[Row]) -> None:
        self.path, self._report, self._rows = path, report, rows
        self._lock = threading.Lock()
        require_writable(path.parent, "--decisions")
        self._entries()
        self._decided()

    def change(self, words: Mapping[tuple[int, int], str], rate: float) -> dict[str, Any]:
        """Save the word on each (row, link), or forget it if it is "". Returns what the page then shows."""
        changes = [
            self._entry(self._rows[at], self._rows[at].links[n], word) for (at, n), word in words.items()
        ]
        with self._lock:
            if changes:
                self._save(changes)
            report = self._decided()
        said = {
            (finding.split, finding.test, link.train_split, link.train): link.decision
            for finding in report.clips
            for link in finding.matches + finding.others
            if link.decision
        }
        shown = {
            f"{at}/{n}": word
            for at, (finding, links) in enumerate(self._rows)
            for n, link in enumerate(links)
            if (word := said.get((finding.split, finding.test, link.train_split, link.train)))
        }
        return {"words": shown, "outcome": outcome(report.at_rate(rate))}

    def _save(self, changes: list[dict[str, Any]]) -> None:
        entries = self._entries()
        for change in changes:
            entries = [entry for entry in entries if not _is_about(entry, change)]
            entries += [change] * bool(change["decision"])
        # The next scan is given this file alone, so it must hold what this one was given too.
        given = [
            self._entry(row, link, link.decision) for row in self._rows for link in row.links if link.decision
        ]
        held = {_identity(entry) for entry in entries}
        entries += [entry for entry in given if _identity(entry) not in held]
        with writing_to(self.path, "--decisions"):
            write_text(self.path, "[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n")

    def _entries(self) -> list[dict[str, Any]]:
        try:
            content = self.path.read_bytes().strip() if self.path.exists() else b""
            return msgspec.convert(json.loads(content or b"[]"), list[dict[str, Any]])
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise AuditError(
                f"{self.path}: not a JSON list of decisions ({error}); name another file with --decisions"
            ) from error

    def _decided(self) -> Report:
        return Review.read(self.path if self._entries() else None, None).apply(self._report)

    @staticmethod
    def _entry(row: Row, link: Link, word: str) -> dict[str, Any]:
        values = row.finding.test, link.train, row.finding.split, row.finding.digest, link.train_digest
        return dict(zip(IDENTITY, values, strict=True)) | {
            "relationship": link.relationship,
            "decision": word,
        }


def _identity(entry: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(key_of_name(str(entry.get(name) or "")) for name in IDENTITY)


def _is_about(entry: Mapping[str, Any], pair: Mapping[str, Any]) -> bool:
    """An entry must name both clips, and may leave out the rest."""
    ours, theirs = _identity(entry), _identity(pair)
    return ours[:2] == theirs[:2] and all(a in ("", b) for a, b in zip(ours, theirs, strict=True))
