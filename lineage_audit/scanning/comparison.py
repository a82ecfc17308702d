"""All the evidence between one held-out split and the clips that it must not repeat."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from lineage_audit.datasets import View
from lineage_audit.detectors.interface import Match
from lineage_audit.detectors.registry import group_of
from lineage_audit.fingerprints.catalogue import Catalogue, Entry
from lineage_audit.fingerprints.library import Library
from lineage_audit.fingerprints.recordings import recordings
from lineage_audit.runtime.session import Session
from lineage_audit.scanning.contest import Scored
from lineage_audit.scanning.matching import Train, gather_evidence
from lineage_audit.scanning.pixels import same_pixels
from lineage_audit.scanning.verification import Evidence

ByKey = dict[str, list[Evidence]]


class Seen(NamedTuple):
    """One detector's evidence for one window of one camera of a test clip."""

    camera: str
    evidence: Evidence


@dataclass
class Comparison:
    """Uncalibrated: it can be judged under any calibration, and for any subset of its detectors."""

    test: Catalogue
    sources: dict[str, list[tuple[str, Entry]]]
    """For each train key, the split and entry of every view that holds those bytes."""
    clips: dict[str, list[Seen]]
    """By test clip."""


def compare_sides(
    sides: Sequence[Catalogue], held_out: Sequence[str], names: Sequence[str], session: Session
) -> list[Comparison]:
    """Each held-out split against all the other sides or, if there are none, against itself."""
    return [
        compare([other for other in sides if other is not side] or [side], side, names, session)
        for side in sides
        if side.split in held_out
    ]


def compare(
    train: Sequence[Catalogue], test: Catalogue, names: Sequence[str], session: Session
) -> Comparison:
    """If `test` is among `train`, each of its clips is compared with all the others."""
    files = [session.cache_file, *(file for catalogue in (*train, test) for file in catalogue.files)]
    alone = any(catalogue is test for catalogue in train)
    clips = test.clips()
    if not any(catalogue.entries for catalogue in train):
        for clip in clips:
            test.unchecked.setdefault(clip, "no clip that it could be compared with was readable")
        return Comparison(test, {}, {})
    sources: dict[str, list[tuple[str, Entry]]] = {}

    def search(entries: Callable[[Catalogue], list[Entry]], tests: list[Entry], names: list[str]) -> ByKey:
        keys = set()
        for catalogue in train:
            for entry in tests if catalogue is test else entries(catalogue):
                sources.setdefault(entry.key, []).append((catalogue.split, entry))
                keys.add(entry.key)
        own: dict[str, set[str]] = {entry.key: set() for entry in tests}
        for _, group in groupby(tests if alone else (), lambda entry: entry.clip):
            for key in (siblings := {entry.key for entry in group}):
                own[key] |= siblings
        searchable = [each.searchable for each in train if each.searchable and names != of_tables]
        return gather_evidence(Train(sorted(keys), searchable), own, names, files, session)

    of_tables = [name for name in names if group_of(name) == "states"]
    of_pictures = [name for name in names if name not in of_tables]
    evidence = search(lambda catalogue: catalogue.entries, test.entries, of_pictures)
    with Library.open(files) as library:
        if "exact" in names:
            views = {e.key: e.view for catalogue in (*train, test) for e in catalogue.entries if e.view}
            repeated = {key for key in evidence if len(sources.get(key, ())) > alone}
            evidence = _with_exact_confirmed(evidence, repeated, views, library, session)
        judged = [entry for entries in clips.values() for entry in _telling(entries, library)]
    if of_tables and test.recorded and any(catalogue.recorded for catalogue in train):
        recorded = recordings(test, session)
        evidence |= search(lambda catalogue: recordings(catalogue, session), recorded, of_tables)
        judged += recorded

    seen: dict[str, list[Seen]] = {clip: [] for clip in clips}
    for entry in judged:
        seen[entry.clip] += [Seen(entry.camera, item) for item in evidence[entry.key]]
    return Comparison(test, sources, seen)


def _with_exact_confirmed(
    evidence: ByKey, repeated: Set[str], views: Mapping[str, View], library: Library, session: Session
) -> ByKey:
    """Keep the exact candidates whose pixels are equal, and add the `repeated` keys, whose bytes are."""
    pairs = {(key, s.train) for key, found in evidence.items() for s in _exact(found) if s.train != key}
    equal = same_pixels(pairs, views, session)
    confirmed = {}
    for key, found in evidence.items():
        twins = [scored for scored in _exact(found) if (key, scored.train) in equal]
        if key in repeated:
            span = library[key].span
            twins.insert(0, Scored(key, Match("exact", 1, 1, 1, span, span), 0))
        confirmed[key] = [Evidence("exact", 0, twins, []), *(e for e in found if e.detector != "exact")]
    return confirmed


def _exact(found: list[Evidence]) -> list[Scored]:
    return [scored for evidence in found if evidence.detector == "exact" for scored in evidence.matches]


def _telling(entries: list[Entry], library: Library) -> list[Entry]:
    """A dead or idle camera is the same in every episode, so it counts only if no other camera moves."""
    moving = [entry for entry in entries if len(entries) == 1 or not library[entry.key].is_still]
    return moving or entries
