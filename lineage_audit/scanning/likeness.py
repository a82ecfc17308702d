"""Finds the views that look most alike, among all the sides of a scan, by the scene detector."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors import scene
from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.registry import signals_of
from lineage_audit.detectors.signals.colour import COLOUR, SIZE
from lineage_audit.fingerprints import arrays
from lineage_audit.fingerprints.catalogue import Catalogue, Entry
from lineage_audit.fingerprints.library import Library
from lineage_audit.fingerprints.packing import served
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of
from lineage_audit.scanning.rounds import code_digest
from lineage_audit.scanning.search.lists import Lists, unit_rows

# One worker holds every vector, at a kilobyte each. Of a larger train set, an even sample is searched.
MOST_TRAIN_VIEWS = 100_000
# Each view keeps this many of its closest pairs, which is enough to hold a scene together.
PAIRS_A_VIEW = 12
READ_AT_ONCE, ASKED_AT_ONCE = 128, 16_384

PAIR = np.dtype([("a", "<i4"), ("b", "<i4"), ("lead", "<f4"), ("similarity", "<f4")])


class Likeness(NamedTuple):
    views: list[list[tuple[str, Entry]]]
    """For each content that was searched, the split and entry of every view that holds it."""
    seconds: NDArray
    pairs: NDArray
    """`PAIR`s of positions in `views` that are nearer than is usual for them, the greatest lead first."""
    whole: bool
    """Whether every side had the signal."""


def find_likeness(sides: Sequence[Catalogue], held_out: Sequence[str], session: Session) -> Likeness | None:
    """None if an index without the signal leaves nothing to compare. The sides get notes of any gaps."""
    able = [side for side in sides if served(scene.SIGNALS, side.signals)]
    for side in sides:
        if not served(scene.SIGNALS, side.signals):
            _note(side, "the index holds no colour, so the scene check was not run against it; make it again")
    if len(able) < min(2, len(sides)):
        return None
    holders: dict[str, list[tuple[str, Entry]]] = {}
    for side in able:
        for entry in side.entries if side.split in held_out else _sample(side):
            holders.setdefault(entry.key, []).append((side.split, entry))
    keys = sorted(holders)
    views = [holders[key] for key in keys]
    across = [
        (
            np.flatnonzero([any(name == split for name, _ in each) for each in views]),
            np.flatnonzero([any(name != split for name, _ in each) for each in views]),
        )
        for split in held_out
    ]
    name = key_of(
        "likeness", code_digest(), "".join(keys), *(part.tobytes().hex() for both in across for part in both)
    )
    if (found := session.cache.get(name)) is None:
        read = partial(_read, [session.cache_file, *(file for side in able for file in side.files)])
        tasks = [keys[start : start + READ_AT_ONCE] for start in range(0, len(keys), READ_AT_ONCE)] or [keys]
        mixes, seconds = map(np.concatenate, zip(*session.run("Finding scenes", read, tasks), strict=True))
        (pairs,) = session.run("Finding scenes", partial(close_pairs, across=across), [mixes])
        found = arrays.join({}, {"seconds": seconds, "pairs": pairs.view(np.uint8)})
        session.cache.put([(name, found)])
    held = arrays.split(found)[1]
    return Likeness(views, held["seconds"], held["pairs"].view(PAIR), len(able) == len(sides))


def _note(side: Catalogue, note: str) -> None:
    if note not in side.notes:
        side.notes.append(note)


def _sample(side: Catalogue) -> list[Entry]:
    if (count := len(side.entries)) <= MOST_TRAIN_VIEWS:
        return side.entries
    _note(side, f"scenes were looked for in only {MOST_TRAIN_VIEWS:,} of its {count:,} views")
    return [side.entries[at * count // MOST_TRAIN_VIEWS] for at in range(MOST_TRAIN_VIEWS)]


def _read(files: Sequence[Path], keys: Sequence[str]) -> tuple[NDArray[np.int8], NDArray]:
    """Each view's vector and duration."""
    mixes, seconds = np.zeros((len(keys), SIZE), np.int8), np.zeros(len(keys))
    with Library.open(files, (*signals_of([]), *scene.SIGNALS)) as library:
        for at, key in enumerate(keys):
            view = library.once(key)
            mixes[at], seconds[at] = view.arrays.get(COLOUR.name, {}).get("mix", 0), view.duration
    return mixes, seconds


def close_pairs(mixes: NDArray[np.int8], across: Sequence[tuple[NDArray, NDArray]]) -> NDArray:
    """The `PAIR`s among all the rows that are not zero, and between the two parts of each of `across`."""
    seen = np.count_nonzero(mixes, axis=1) > 0
    if not len(everyone := np.flatnonzero(seen)):
        return np.empty(0, PAIR)
    similarities, neighbours = _nearest(mixes, everyone, everyone, scene.NEIGHBOURS + 1)
    levels = np.zeros(len(mixes), np.float32)
    levels[everyone] = scene.levels(similarities[:, 1:], neighbours[:, 1:] >= 0)
    searches = [(everyone, similarities, neighbours)]
    # A view's neighbours may all be on its own side, and hide that the other side has its scene too.
    for ours, theirs in ((a[seen[a]], b[seen[b]]) for a, b in across):
        if len(ours) and len(theirs):
            searches.append((ours, *_nearest(mixes, ours, theirs, PAIRS_A_VIEW)))

    parts = []
    for askers, similarities, neighbours in searches:
        pairs = np.empty(neighbours.shape, PAIR)
        pairs["a"], pairs["b"], pairs["similarity"] = askers[:, None], neighbours, similarities
        pairs["lead"] = scene.leads(similarities, levels[askers, None], levels[neighbours])
        pairs = np.take_along_axis(pairs, np.argsort(-pairs["lead"], kind="stable")[:, :PAIRS_A_VIEW], axis=1)
        parts.append(pairs[(pairs["b"] >= 0) & (pairs["lead"] > 0)])
    pairs = np.concatenate(parts)
    return pairs[np.argsort(-pairs["lead"], kind="stable")]


def _nearest(mixes: NDArray, askers: NDArray, members: NDArray, count: int) -> tuple[Floats, NDArray]:
    def read(rows: slice | NDArray) -> Floats:
        return unit_rows(mixes[rows].astype(np.float32))

    lists = Lists.of(read, members)
    parts = np.split(askers, range(ASKED_AT_ONCE, len(askers), ASKED_AT_ONCE))
    similarities, neighbours = zip(*(lists.nearest(read(part), count) for part in parts), strict=True)
    return np.concatenate(similarities), np.concatenate(neighbours)
