"""All the evidence between one held-out split and the clips that it must not repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from detectors.interface import Match
from lineage_audit.scanning.fingerprinting import Catalogue, Entry
from lineage_audit.scanning.library import Library
from lineage_audit.scanning.matching import gather_evidence
from lineage_audit.scanning.pixels import same_pixels
from lineage_audit.scanning.session import Session
from lineage_audit.scanning.verification import Evidence, Scored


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
    sources: dict[str, list[tuple[str, Entry]]] = {}
    for catalogue in train:
        for entry in catalogue.entries:
            sources.setdefault(entry.key, []).append((catalogue.split, entry))
    alone = any(catalogue is test for catalogue in train)
    clips = test.clips()
    own: dict[str, set[str]] = {entry.key: set() for entry in test.entries}
    for entries in clips.values() if alone else ():
        for entry in entries:
            own[entry.key].update(sibling.key for sibling in entries)

    files = [session.cache_file, *(file for catalogue in (*train, test) for file in catalogue.files)]
    evidence = gather_evidence(sorted(sources), own, names, files, session)
    with Library.open(files) as library:
        if "exact" in names:
            views = {e.key: e.view for catalogue in (*train, test) for e in catalogue.entries if e.view}
            pairs = {
                (key, s.train) for key, found in evidence.items() for s in _exact(found) if s.train != key
            }
            equal = same_pixels(pairs, views, session)
            for key, found in evidence.items():
                twins = [s for s in _exact(found) if (key, s.train) in equal]
                if len(sources.get(key, ())) > alone:
                    span = library[key].span
                    twins.insert(0, Scored(key, Match("exact", 1, 1, 1, span, span), 0))
                evidence[key] = [
                    Evidence("exact", 0, twins, []),
                    *(e for e in found if e.detector != "exact"),
                ]
        seen = {
            clip: [Seen(entry.camera, e) for entry in _telling(entries, library) for e in evidence[entry.key]]
            for clip, entries in clips.items()
        }
    return Comparison(test, sources, seen)


def _exact(found: list[Evidence]) -> list[Scored]:
    return [scored for evidence in found if evidence.detector == "exact" for scored in evidence.matches]


def _telling(entries: list[Entry], library: Library) -> list[Entry]:
    """A dead or idle camera is the same in every episode, so it counts only if no other camera moves."""
    moving = [entry for entry in entries if len(entries) == 1 or not library[entry.key].is_still]
    return moving or entries
