"""A quick scan: reads only train's key frames, and says how much that left unseen."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any

import numpy as np

from lineage_audit.datasets import Dataset
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.index_file import IndexFile
from lineage_audit.fingerprints.lengths import seconds_of
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.session import Session

# The gaps between key frames that may be allowed, in seconds. They are few, so that scans share fingerprints.
GAPS = (1, 2, 3, 4, 5, 6, 8, 11, 20, 30)
# Without test clips to go by. x264 and x265 leave at most 250 frames between key frames.
INDEX_GAP = 11
# A clip of 149 frames at 30 a second is as long as a gap of 5 seconds.
SLACK = 1.02


def is_quick_index(side: Dataset | IndexFile) -> bool:
    return isinstance(side, IndexFile) and side.gap() > 0


def refuse_misuse(
    opened: Mapping[str, Dataset | IndexFile], held_out: Sequence[str], detectors: bool, real: bool
) -> None:
    """The last two say whether those options were given."""
    if len(opened) == 1 or any(is_quick_index(opened[split]) for split in held_out):
        raise AuditError("key frames can stand only for train; name a test set too, which is read in full")
    if detectors:
        raise AuditError("a quick scan has one detector of its own; leave out --detectors")
    if real:
        raise AuditError("a quick scan finds no replays; leave out --real")


def read_sides(
    splits: Sequence[str], held_out: Sequence[str], read: Callable[[str, float], Catalogue], session: Session
) -> tuple[list[Catalogue], dict[str, Any]]:
    """The sides, and settings that record the gaps that were left. `read` takes a split and a gap."""
    tests = {split: read(split, 0) for split in held_out}
    lengths = [s for side in tests.values() for s in seconds_of(side.clips(), side, session).values()]
    gap = max((gap for gap in GAPS if gap <= SLACK * median(lengths or [0])), default=GAPS[0])
    sides = [tests.get(split) or read(split, gap) for split in splits]
    longest = max(_longest_gap(side, session) for side in sides if side.split not in held_out)
    shorter = sum(SLACK * length < longest for length in lengths)
    longest = math.ceil(round(10 * longest, 2)) / 10
    return sides, {"quick": {"longest_gap": longest, "shorter_clips": shorter, "gap": sides[0].gap}}


def _longest_gap(side: Catalogue, session: Session) -> float:
    with Library.open([session.cache_file, *side.files], [MAPS]) as library:
        gaps = (np.diff(view.times, prepend=0).max() for view in map(library.once, side.keys()))
        return float(max(gaps, default=0))
