"""Finds the clips of one dataset that share a camera and setting.

A scan names only the closest clip of a scene, which would leave a scene of many clips in pieces.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.change import Floats, unit
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.frame.keys import moments
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.session import Session
from lineage_audit.scanning.search.lists import Lists

HASH_SIDE = 10
# Frames whose hashes agree this well, from -1 to 1, may show one scene.
SAME_SCENE = 0.55
# Hashes that agree this well are of one scene for certain. Below it, plain pictures agree by chance.
CERTAIN = 0.9
# Looks that agree this well are often one setting, seen through a crowd or by a camera that has moved.
ALIKE = 0.7
# Brightness and edge strength, each in eight steps.
BINS = (np.linspace(0, 256, 9), np.linspace(0, 160, 9))
HASHES_A_VIEW = 8
NEIGHBOURS = 48
QUERIES = 16_384
# Up to this many vectors are each compared with all the others.
EXHAUSTIVE = 10_000

Pairs = list[tuple[float, str, str]]
"""How well two clips agree, and the two clips. The closest come first."""


class Scenes(NamedTuple):
    same: Pairs
    """By the hashes of their frames."""
    alike: Pairs


def find_scenes(catalogue: Catalogue, session: Session) -> Scenes:
    views = [(entry.clip, entry.key) for entry in catalogue.entries]
    (scenes,) = session.run("Finding scenes", partial(_find, [session.cache_file, *catalogue.files]), [views])
    return scenes


def _find(files: Sequence[Path], views: list[tuple[str, str]]) -> Scenes:
    hashes, looks = [], []
    with Library.open(files) as library:
        for clip, key in views:
            # Blank views have no hashes, and no scene.
            if len(samples := moments(library[key], asking=False)):
                chosen = samples[np.linspace(0, len(samples) - 1, HASHES_A_VIEW).astype(int)]
                hashes += [(clip, bits) for bits in np.unique(_hashes(library[key].grey[chosen]), axis=0)]
                looks.append((clip, _look(library[key])))
    return Scenes(_close_pairs(hashes, SAME_SCENE), _close_pairs(looks, ALIKE))


def _hashes(maps: np.ndarray) -> Floats:
    """As unit vectors: the inner product of two falls with their Hamming distance."""
    import imagehash
    from PIL import Image

    bits = [imagehash.dhash(Image.fromarray(grey), HASH_SIDE).hash.ravel() for grey in maps]
    return np.where(bits, np.float32(1 / HASH_SIDE), np.float32(-1 / HASH_SIDE))


def _look(view: Fingerprint) -> Floats:
    """A unit vector: half the mean picture and its edges, and half their mix wherever it lies."""
    mix = np.sqrt(np.histogram2d(view.grey.ravel(), view.edges.ravel(), BINS)[0])
    grey, edges, mix = (
        unit(part[None])[0] for part in (view.grey.mean(axis=0), view.edges.mean(axis=0), mix)
    )
    return np.concatenate([grey, edges, mix, mix]) / 2


def _close_pairs(items: list[tuple[str, Floats]], least: float) -> Pairs:
    """`items` are clips with unit vectors."""
    if not items:
        return []
    vectors = np.array([vector for _, vector in items], np.float32)
    index = Lists.of(vectors.__getitem__, np.arange(len(vectors)), EXHAUSTIVE)
    best: dict[tuple[str, str], float] = {}
    for start in range(0, len(vectors), QUERIES):
        agreements, neighbours = index.nearest(vectors[start : start + QUERIES], NEIGHBOURS)
        agreements = agreements.clip(-1).astype(float).round(3)
        for row, column in np.argwhere(agreements >= least).tolist():
            a, b = sorted((items[start + row][0], items[neighbours[row, column]][0]))
            if a != b:
                best[a, b] = max(agreements[row, column], best.get((a, b), 0))
    return sorted(((agreement, *pair) for pair, agreement in best.items()), reverse=True)
