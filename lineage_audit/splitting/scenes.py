"""Finds the clips of one dataset that share a camera and setting.

A scan names only the closest clip of a scene, which would leave a scene of many clips in pieces.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from detectors.frame import SAME_SCENE
from detectors.registry import DETECTORS
from lineage_audit.scanning.fingerprinting import Catalogue
from lineage_audit.scanning.library import Library
from lineage_audit.scanning.retrieval import faiss_index
from lineage_audit.scanning.session import Session

# Hashes that agree this well are of one scene for certain. Below it, plain pictures agree by chance.
CERTAIN = 0.9
HASHES_A_VIEW = 8
NEIGHBOURS = 48
QUERIES = 4096


def scene_links(catalogue: Catalogue, session: Session) -> list[tuple[float, str, str]]:
    """How well two clips' frame hashes agree, and the two clips. The closest come first."""
    keys = [entry.key for entry in catalogue.entries]
    (pairs,) = session.run("Finding scenes", partial(_pairs, [session.cache_file, *catalogue.files]), [keys])
    clips = [entry.clip for entry in catalogue.entries]
    return [(agreement, clips[a], clips[b]) for agreement, a, b in pairs]


def _pairs(files: Sequence[Path], keys: list[str]) -> list[tuple[float, int, int]]:
    hashes, owners = [], []
    with Library.open(files) as library:
        for position, key in enumerate(keys):
            for found in DETECTORS["frame"].keys(library[key]).values():
                chosen = np.unique(np.linspace(0, len(found.vectors) - 1, HASHES_A_VIEW).astype(int))
                hashes.append(np.unique(found.vectors[chosen, 0], axis=0))
                owners += [position] * len(hashes[-1])
    if not hashes:
        return []
    vectors, owner = np.concatenate(hashes), np.array(owners)
    index = faiss_index(vectors)
    best: dict[tuple[int, int], float] = {}
    for start in range(0, len(vectors), QUERIES):
        agreements, neighbours = index.search(vectors[start : start + QUERIES], NEIGHBOURS)
        # The margin allows for rounding in the inner product.
        rows, columns = np.nonzero((agreements >= SAME_SCENE - 1e-4) & (neighbours >= 0))
        ends = np.sort([owner[start + rows], owner[neighbours[rows, columns]]], axis=0).T.tolist()
        for (a, b), agreement in zip(ends, agreements[rows, columns].tolist(), strict=True):
            if a != b:
                best[a, b] = max(round(agreement, 3), best.get((a, b), 0))
    return sorted(((agreement, *pair) for pair, agreement in best.items()), reverse=True)
