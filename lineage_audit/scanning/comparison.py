"""Gathers the evidence between each held-out split and the clips that it must not repeat."""

from collections.abc import Callable, Mapping, Sequence, Set
from itertools import groupby

from lineage_audit.datasets import View
from lineage_audit.datasets.names import counted
from lineage_audit.detectors.interface import Detector, Match
from lineage_audit.detectors.registry import reads_frames, signals_of
from lineage_audit.fingerprints.catalogue import Catalogue, Entry
from lineage_audit.fingerprints.library import Library, Source
from lineage_audit.fingerprints.packing import served
from lineage_audit.fingerprints.recordings import recordings
from lineage_audit.runtime.session import Session
from lineage_audit.scanning.caveats import WITHOUT_PIXELS, caveat_of
from lineage_audit.scanning.close_look import look_closely
from lineage_audit.scanning.close_look.crowds import with_whole_crowds
from lineage_audit.scanning.evidence import Comparison, Evidence
from lineage_audit.scanning.pixels import same_pixels
from lineage_audit.scanning.probes import PROBES, choose_probes
from lineage_audit.scanning.rounds import Train, gather_evidence
from lineage_audit.scanning.search.stored import search_keys_of

ByKey = dict[str, list[Evidence]]


def compare_sides(
    sides: Sequence[Catalogue], held_out: Sequence[str], detectors: Sequence[Detector], session: Session
) -> list[Comparison]:
    """Each held-out split against all the other sides or, if there are none, against itself."""
    return [
        compare([other for other in sides if other is not side] or [side], side, detectors, session)
        for side in sides
        if side.split in held_out
    ]


def compare(
    train: Sequence[Catalogue], test: Catalogue, detectors: Sequence[Detector], session: Session
) -> Comparison:
    """If `test` is among `train`, each of its clips is compared with all the others."""
    files = [session.cache_file, *(file for catalogue in (*train, test) for file in catalogue.files)]
    alone = any(catalogue is test for catalogue in train)
    clips, signals = test.clips(), signals_of(detectors)
    comparison = Comparison(test, {detector.name: detector for detector in detectors}, {}, {})
    if not any(catalogue.entries for catalogue in train):
        for clip in clips:
            test.unchecked.setdefault(clip, "no clip that it could be compared with was readable")
        return comparison

    def search(
        entries: Callable[[Catalogue], list[Entry]], tests: list[Entry], some: list[Detector]
    ) -> ByKey:
        views = [(c.split, entry) for c in train for entry in (tests if c is test else entries(c))]
        # A recording that stands for its clip has been entered already, with the views.
        for view in views if some is of_frames else (view for view in views if view[1] not in unfilmed):
            comparison.sources.setdefault(view[1].key, []).append(view)
        keys = sorted({entry.key for _, entry in views})
        own: dict[str, set[str]] = {entry.key: set() for entry in tests}
        for _, group in groupby(tests if alone else (), lambda entry: entry.clip):
            for key in (siblings := {entry.key for entry in group}):
                own[key] |= siblings
        stored = map(search_keys_of, train if some is of_frames else ())
        probes = {} if alone else choose_probes(keys, views)
        found = gather_evidence(Train(keys, list(filter(None, stored))), own | probes, some, files, session)
        # A dataset that is scanned against itself has been searched against itself already.
        sample = [found[key] for key in keys[:PROBES]] if alone else map(found.pop, probes)
        comparison.probes += [[item for item in items if not item.window] for items in sample]
        return found

    of_frames = list(filter(reads_frames, detectors))
    of_tables = [detector for detector in detectors if not reads_frames(detector)]
    for catalogue in (*train, test):
        _note_unserved(catalogue, of_frames)
    unfilmed = set().union(*(catalogue.unfilmed() for catalogue in (*train, test)))
    evidence = search(lambda catalogue: catalogue.entries, test.entries, of_frames)
    with Library.open(files, signals) as library:
        views = {e.key: e.view for catalogue in (*train, test) for e in catalogue.entries if e.view}
        identical = [detector.name for detector in detectors if detector.identical]
        for name in identical:
            repeated = {key for key in evidence if len(comparison.sources.get(key, ())) > alone}
            evidence = _with_pixels_checked(evidence, name, repeated, views, library, session)
        evidence = look_closely(evidence, identical, views, Source(files, signals), session)

        def search_again(tests: list[str], without: Set[str], some: Sequence[Detector]) -> ByKey:
            keys = sorted(views.keys() & comparison.sources.keys() - without)
            own = {key: {key} if alone else set() for key in tests}
            found = (
                gather_evidence(Train(keys, []), own, some, files, session)
                if keys
                else {key: [] for key in tests}
            )
            return look_closely(found, identical, views, Source(files, signals), session, crowded=True)

        evidence = with_whole_crowds(evidence, of_frames, search_again)
        filmed = {clip: entries for clip, entries in clips.items() if entries[0] not in unfilmed}
        caveats = {clip: caveat_of([library[e.key] for e in entries]) for clip, entries in filmed.items()}
        comparison.caveats = {clip: caveat for clip, caveat in caveats.items() if caveat}
        judged = [entry for entries in filmed.values() for entry in _telling(entries, library)]
    if of_tables and _records(test) and any(map(_records, train)):
        recorded = recordings(test, signals, session)
        evidence |= search(lambda catalogue: recordings(catalogue, signals, session), recorded, of_tables)
        judged += recorded
    for catalogue in train:
        _leave_unchecked(test, catalogue, bool(of_tables))
        _leave_unchecked(catalogue, test, bool(of_tables))

    comparison.clips = {clip: [] for clip in clips}
    for entry in judged:
        comparison.clips[entry.clip] += [item._replace(camera=entry.camera) for item in evidence[entry.key]]
    return comparison


def _records(catalogue: Catalogue) -> bool:
    return bool(catalogue.recorded or catalogue.recordings)


def _leave_unchecked(side: Catalogue, other: Catalogue, by_states: bool) -> None:
    """A clip without pictures has not been compared with those that have nothing else."""
    if not (unfilmed := side.unfilmed()):
        return
    compared = {entry.clip for entry in other.recordings or () if by_states}
    if apart := len(other.clips().keys() - compared):
        cause = (
            f"it has no camera images, and {counted(apart, 'clip')} of {other.name} gave no states to compare"
        )
        for entry in unfilmed:
            side.unchecked.setdefault(entry.clip, cause)


def _note_unserved(catalogue: Catalogue, detectors: Sequence[Detector]) -> None:
    """An index has only the signals that its maker knew of."""
    names = [d.name for d in detectors if served(d.signals, catalogue.signals) != list(d.signals)]
    note = f"the index lacks what these checks need, so they were not run: {', '.join(names)}; make it again"
    if names and note not in catalogue.notes:
        catalogue.notes.append(note)
    if catalogue.files and WITHOUT_PIXELS not in catalogue.notes:
        catalogue.notes.append(WITHOUT_PIXELS)


def _with_pixels_checked(
    evidence: ByKey,
    name: str,
    repeated: Set[str],
    views: Mapping[str, View],
    library: Library,
    session: Session,
) -> ByKey:
    """Keep a detector's matches whose pixels are equal, and add the `repeated` keys, whose bytes are."""
    claimed = {
        key: [m for e in found if e.detector == name for m in e.matches] for key, found in evidence.items()
    }
    pairs = {
        (key, match.train) for key, matches in claimed.items() for match in matches if match.train != key
    }
    equal = same_pixels(pairs, views, session)
    checked = {}
    for key, found in evidence.items():
        twins = [match for match in claimed[key] if (key, match.train) in equal]
        if key in repeated:
            span = library[key].span
            twins.insert(0, Match("exact", 1, 1, 1, span, span, train=key))
        checked[key] = [Evidence(name, 0, twins, []), *(item for item in found if item.detector != name)]
    return checked


def _telling(entries: list[Entry], library: Library) -> list[Entry]:
    """A dead or idle camera is the same in every episode, so it counts only if no other camera moves."""
    moving = [entry for entry in entries if len(entries) == 1 or not library[entry.key].is_still]
    return moving or entries
