"""A split with known lineage, from its folder to the evidence of a search."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lineage_audit.bench.truth import INDEPENDENT, Label, find_families, listed, read_truth, with_twins
from lineage_audit.datasets import Dataset, ReadOptions, open_dataset
from lineage_audit.detectors.interface import Detector, Span
from lineage_audit.detectors.registry import signals_of
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.catalogue import Catalogue, fingerprint
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of
from lineage_audit.scanning.comparison import compare
from lineage_audit.scanning.evidence import Comparison


@dataclass(frozen=True)
class Split:
    folder: Path
    train: Dataset
    test: Dataset
    truth: dict[str, Label]

    @staticmethod
    def open(folder: str | Path, options: ReadOptions) -> "Split":
        folder = Path(folder)
        if missing := [name for name in ("train", "test", "truth.csv") if not (folder / name).exists()]:
            raise AuditError(
                f"{folder}: found no {', '.join(missing)}; a split holds train/, test/ and truth.csv"
            )
        train, test = (open_dataset(folder / side, options) for side in ("train", "test"))
        truth = read_truth(folder / "truth.csv", train.ids(), test.ids())
        if not any(label.relationship in INDEPENDENT for label in truth.values()):
            raise AuditError(
                f"{folder / 'truth.csv'}: no clip is independent, so no false removal can be counted"
            )
        return Split(folder, train, test, truth)

    def family_names(self) -> set[str]:
        return {label.family for label in self.truth.values() if label.family}

    @property
    def roots(self) -> list[Path]:
        return [*self.train.roots, *self.test.roots, self.folder / "truth.csv"]


@dataclass(frozen=True)
class Searched:
    """Some or all of a split's labelled test clips, with the evidence for each."""

    split: Split
    truth: dict[str, Label]
    families: dict[str, int]
    contents: dict[str, set[str]]
    """By test clip: digests of it and of its sources."""
    spans: dict[str, Span]
    """By test clip: all of it, in seconds."""
    comparison: Comparison
    notes: list[str]

    def only(self, clips: Iterable[str]) -> "Searched":
        truth = {clip: self.truth[clip] for clip in clips}
        seen = {clip: self.comparison.clips[clip] for clip in truth if clip in self.comparison.clips}
        return replace(self, truth=truth, comparison=replace(self.comparison, clips=seen))

    def seen_by(self, detectors: Collection[Detector]) -> Comparison:
        """What a search with these detectors alone would have found."""
        names, clips = {detector.name for detector in detectors}, self.comparison.clips.items()
        kept = {clip: [item for item in seen if item.detector in names] for clip, seen in clips}
        return replace(self.comparison, clips=kept)

    def null_clips(self) -> list[str]:
        """One independent clip of each family, since the guarantee counts separate draws."""
        first: dict[int, str] = {}
        for clip, label in self.truth.items():
            if label.relationship in INDEPENDENT:
                first.setdefault(self.families[clip], clip)
        if not first:
            raise AuditError(f"{self.split.folder}: there are too few independent families to calibrate on")
        return list(first.values())

    def halves(self) -> tuple["Searched", "Searched"]:
        """Whole families, dealt out in turn within each relationship, in a fixed but scrambled order."""
        dealt: Counter[str] = Counter()
        half_of: dict[int, int] = {}
        for clip in sorted(self.truth, key=key_of):
            if (family := self.families[clip]) not in half_of:
                relationship = self.truth[clip].relationship
                half_of[family] = dealt[relationship] % 2
                dealt[relationship] += 1
        first, second = (
            self.only(c for c in self.truth if half_of[self.families[c]] == half) for half in (0, 1)
        )
        return first, second


def search(split: Split, detectors: Sequence[Detector], session: Session) -> Searched:
    signals = signals_of(detectors)
    train = fingerprint(split.train, "train", session, signals)
    test = fingerprint(split.test.select(split.truth.keys(), split.test.name), "test", session, signals)
    train_contents, test_contents = _contents(train), _contents(test)
    for side in (train, test):
        if not side.entries:
            raise AuditError(f"{side.name}: no clip could be read ({_causes(side)})")

    # An unread independent clip says nothing of the rate. An unread leak was still not caught.
    truth = {clip: label for clip, label in split.truth.items() if label.leaks or clip not in test.unchecked}
    if not any(label.relationship in INDEPENDENT for label in truth.values()):
        raise AuditError(f"{test.name}: no independent clip could be read ({_causes(test)})")
    truth = with_twins(truth, train_contents)
    contents = {
        clip: {test_contents.get(clip, ""), *(train_contents.get(s, "") for s in label.sources)} - {""}
        for clip, label in truth.items()
    }
    with Library.open([session.cache_file]) as library:
        spans = {entry.clip: library[entry.key].span for entry in test.entries}
    notes = [f"{side.name}: {note}" for side in (train, test) for note in side.notes]
    notes += [f"{side.name}: could not read {_causes(side)}" for side in (train, test) if side.unchecked]
    if unlabelled := sorted(split.test.ids() - split.truth.keys()):
        notes.append(f"{test.name}: left out, for want of a row in truth.csv: {listed(unlabelled)}")
    comparison = compare([train], test, detectors, session)
    families = find_families(truth, test_contents)
    return Searched(split, truth, families, contents, spans, comparison, notes).only(truth)


def _contents(side: Catalogue) -> dict[str, str]:
    return {clip: key_of(*sorted(entry.key for entry in entries)) for clip, entries in side.clips().items()}


def _causes(side: Catalogue) -> str:
    return listed(f"{clip} ({cause})" for clip, cause in sorted(side.unchecked.items()))
