"""Finds the rest of a crowd of copies. A search names only the nearest few, however many train holds."""

from collections.abc import Callable, Mapping, Sequence, Set

from lineage_audit.detectors.interface import Detector
from lineage_audit.scanning.evidence import Evidence

# A test view with this many verified copies in train may have more than one search gives.
CROWD = 4
# Each further search costs about a tenth of a scan, and has so far found at least half of what was left.
MOST_SEARCHES = 6

ByKey = dict[str, list[Evidence]]
Search = Callable[[list[str], Set[str], Sequence[Detector]], ByKey]
"""Searches for some test keys, in train without some keys, by some detectors, and looks closely."""


def with_whole_crowds(evidence: ByKey, detectors: Sequence[Detector], search: Search) -> ByKey:
    """Searches again without the copies that are known, for as long as that verifies more."""
    thorough = [wider for detector in detectors if (wider := detector.thorough())]
    crowded = [key for key in evidence if len(_copies(evidence, [key])) >= CROWD]
    known = _copies(evidence, crowded)
    for _ in range(MOST_SEARCHES):
        if not (crowded and thorough):
            break
        more = search(crowded, known, thorough)
        crowded = [key for key in crowded if _copies(more, [key])]
        known |= _copies(more, crowded)
        evidence = evidence | {key: _merged(evidence[key], more[key]) for key in crowded}
    return evidence


def _copies(evidence: Mapping[str, Sequence[Evidence]], keys: Sequence[str]) -> set[str]:
    return {match.train for key in keys for item in evidence[key] for match in item.matches if match.verified}


def _merged(first: Sequence[Evidence], more: Sequence[Evidence]) -> list[Evidence]:
    """Only what is verified is added, so that the further search is no further try at a chance match."""
    merged = {(item.detector, item.window): item for item in first}
    for item in more:
        if copies := [match for match in item.matches if match.verified]:
            known = merged.get((item.detector, item.window), item._replace(matches=[]))
            merged[item.detector, item.window] = known._replace(matches=known.matches + copies)
    return list(merged.values())
