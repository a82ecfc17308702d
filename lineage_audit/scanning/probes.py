"""Chooses the train views that are searched against the rest of train, to show what chance can do."""

from collections.abc import Iterable, Sequence

from lineage_audit.fingerprints.catalogue import Entry
from lineage_audit.fingerprints.library import MIDDLE

# This many place the threshold for a rate of 1% to within about a third of that rate.
PROBES = 400


def choose_probes(keys: Sequence[str], train: Iterable[tuple[str, Entry]]) -> dict[str, set[str]]:
    """One window of each, with the keys of its own clip, which it must not be compared with.

    `keys` are sorted. They are hashes, so the first are a fair sample, and one that depends on train alone.
    `train` holds each view with its split.
    """
    chosen, views = set(keys[:PROBES]), list(train)
    clips: dict[tuple[str, str], set[str]] = {(split, e.clip): set() for split, e in views if e.key in chosen}
    for split, entry in views:
        if (split, entry.clip) in clips:
            clips[split, entry.clip].add(entry.key)
    probes: dict[str, set[str]] = {key + MIDDLE: set() for key in keys[:PROBES]}
    for siblings in clips.values():
        for key in siblings & chosen:
            probes[key + MIDDLE] |= siblings
    return probes
