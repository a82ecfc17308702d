"""Applies what people have said of earlier findings: decisions from the page, and accepted leaks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from lineage_audit.detectors.interface import LEAKS
from lineage_audit.errors import AuditError
from lineage_audit.report.findings import Finding, Link
from lineage_audit.report.model import Report
from lineage_audit.tables import MissingColumnsError, Row, read_lines, read_table, read_text
from lineage_audit.text import spreadsheet_cell

TEST = ("test", "clip")
WORDS = {"confirmed": "confirmed", "confirm": "confirmed", "dismissed": "dismissed", "dismiss": "dismissed"}


class Ruling(NamedTuple):
    """What was said of a test clip. Empty fields apply to any value."""

    word: str
    test: str
    train: str = ""
    split: str = ""
    digest: str = ""
    train_digest: str = ""
    relationship: str = ""
    """What the pair was when this was said, if that is known."""

    def covers(self, finding: Finding, link: Link) -> bool:
        """Whether the content is still what was judged. The names have been compared already."""
        if self.digest not in ("", finding.digest) or self.train_digest not in ("", link.train_digest):
            return False
        # Nothing shows that the train clip is unchanged, and it is hardly the same bytes that were dismissed.
        blind = self.word == "dismissed" and not self.train_digest and self.relationship != "exact"
        return not (blind and link.relationship == "exact")

    def reversed(self) -> "Ruling":
        return self._replace(
            test=self.train, train=self.test, digest=self.train_digest, train_digest=self.digest
        )


@dataclass(frozen=True)
class Review:
    """Read before a scan starts, so that a bad file costs no time."""

    decisions: list[Ruling]
    accepted: list[Ruling]
    either_way: bool = False
    """Whether a ruling applies in any split and from both ends of its pair, as within one dataset."""

    @staticmethod
    def read(decisions: str | Path | None, accept: str | Path | None) -> "Review":
        return Review(
            _read_decisions(decisions) if decisions else [], _read_accepted(accept) if accept else []
        )

    def apply(self, report: Report) -> Report:
        for rulings, mark, what in (
            (self.decisions, _decide, "decisions"),
            (self.accepted, _accept, "accepted findings"),
        ):
            if not rulings:
                continue
            clips, used = _apply(report, rulings, mark, self.either_way or report.is_self_scan)
            note = f"{what} that apply: {len(used):,} of {len(set(rulings)):,}"
            if unused := next((ruling for ruling in rulings if ruling not in used), None):
                note += (
                    f"; the rest, such as {unused.test}, are of clips that have changed or no longer match, "
                    "or dismiss an exact match without giving its train_digest"
                )
            report = replace(report, clips=clips, notes=[*report.notes, note])
        return report


def _apply(
    report: Report, rulings: list[Ruling], mark: Callable[[list[Link], str], list[Link]], either_way: bool
) -> tuple[list[Finding], set[Ruling]]:
    """The findings with their links marked, and the rulings that found a link."""
    named = {(f.split, key_of_name(f.test)): f for f in report.clips if f.matches or f.others}
    splits = {split for split, _ in named}
    about: dict[tuple[str, str], list[tuple[Ruling, Ruling]]] = defaultdict(list)
    for ruling in rulings:
        chosen = splits if either_way or not ruling.split else {ruling.split}
        for end in (ruling, ruling.reversed()) if either_way and ruling.train else (ruling,):
            for split in chosen:
                about[split, key_of_name(end.test)].append((ruling, end))

    changed, used = {}, set()
    for name in about.keys() & named.keys():
        finding = named[name]
        links = finding.links
        trains = [key_of_name(link.train) for link in links]
        for ruling, end in about[name]:
            places = [at for at, found in enumerate(trains) if key_of_name(end.train) in ("", found)]
            if places := [at for at in places if end.covers(finding, links[at])]:
                used.add(ruling)
                for at, link in zip(places, mark([links[at] for at in places], ruling.word), strict=True):
                    links[at] = link
        rate = report.false_removal_rate
        changed[id(finding)] = Finding.of(finding.test, finding.split, links, rate, finding.digest)
    return [changed.get(id(finding), finding) for finding in report.clips], used


def _decide(links: list[Link], word: str) -> list[Link]:
    if word == "dismissed":
        # A declared group is no matter of judgement.
        return [
            link if link.relationship == "same-group" else replace(link, decision="dismissed")
            for link in links
        ]
    # To confirm a mere resemblance is to say that it is the same event in other pixels.
    best = next((link for link in links if link.relationship in LEAKS), None)
    chosen = best or links[0]
    confirmed = replace(chosen, decision="confirmed", relationship=best.relationship if best else "rerender")
    return [confirmed if link is chosen else link for link in links]


def _accept(links: list[Link], _: str) -> list[Link]:
    return [replace(link, accepted=True) for link in links]


def key_of_name(clip: str) -> str:
    """The same for a clip's id and for what the page or a spreadsheet shows of it."""
    return spreadsheet_cell(clip).removeprefix("'").strip()


def _ruling(row: Row, word: str) -> Ruling:
    if not row["test"]:
        raise row.error("the test clip is missing")
    return Ruling(word, *(row[column] for column in Ruling._fields[1:]))


def _read_decisions(path: str | Path) -> list[Ruling]:
    rulings: dict[tuple[str, ...], Ruling] = {}
    for row in read_table(path, [TEST, "decision"]).rows:
        if not (word := row["decision"].lower()):
            continue
        if word not in WORDS:
            raise row.error(f"the decision should be confirmed, dismissed or empty, but is '{word}'")
        ruling = _ruling(row, WORDS[word])
        if rulings.setdefault(ruling[1:-1], ruling).word != ruling.word:
            raise row.error(f"{ruling.test} is both confirmed and dismissed")
    # A word on one pair overrides a word on the whole clip.
    return sorted(rulings.values(), key=lambda ruling: bool(ruling.train))


def _read_accepted(path: str | Path) -> list[Ruling]:
    """From an earlier report, a table with a `test` column, or a list of clips."""
    if Path(path).is_dir() or '"schema"' in (text := read_text(path))[:100]:
        return list(_known_findings(Report.load(path)))
    if not text.strip():
        return []
    try:
        return [_ruling(row, "accepted") for row in read_table(path, [TEST]).rows]
    except MissingColumnsError as error:
        lines = [row["line"] for row in read_lines(path).rows]
        if all(any(mark in line for mark in ",;\t") for line in lines) or text.lstrip()[0] in "[{":
            raise AuditError(f"{error}; give a report, a table of findings or a list of clips") from error
        return [Ruling("accepted", line) for line in lines]


def _known_findings(report: Report) -> Iterable[Ruling]:
    for finding in filter(report.gate.counts, report.clips):
        shown = finding.matches or [link for link in finding.others if link.train == finding.train]
        for link in shown:
            yield Ruling(
                "accepted", finding.test, link.train, finding.split, finding.digest, link.train_digest
            )
