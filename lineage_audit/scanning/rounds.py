"""Takes test views through search and matching in rounds, unless the cache knows the outcome."""

import hashlib
import inspect
import secrets
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import lineage_audit.detectors
from lineage_audit.detectors.interface import Detector
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import Store, key_of
from lineage_audit.scanning.evidence import Evidence
from lineage_audit.scanning.matching import Matching, match
from lineage_audit.scanning.search import shards, votes
from lineage_audit.scanning.search.neighbours import Nearest, Search, merge, search
from lineage_audit.scanning.search.stored import Searchable, StoredShard, store_shards

# The neighbours of this many test views are held at once.
ROUND_VIEWS = 12_000
MATCHED_VIEWS = 32


class Train(NamedTuple):
    keys: list[str]
    """Sorted."""
    searchable: Sequence[Searchable]
    """The stored search keys of some of them."""


Shards = list[tuple[Sequence[Detector], Sequence[str] | StoredShard, NDArray]]
"""Each with the detectors to search it by, and the positions of its views in train."""


def gather_evidence(
    train: Train,
    own: Mapping[str, Set[str]],
    detectors: Sequence[Detector],
    files: list[Path],
    session: Session,
) -> dict[str, list[Evidence]]:
    """By test key. `own` holds each test key, with the train keys that it must not be compared with."""
    stored = [shard.parts for each in train.searchable for shard in each.shards]
    settings = key_of(
        code_digest(), *map(_describe, detectors), str((stored, len(own) > ROUND_VIEWS)), "".join(train.keys)
    )
    cache_keys = {key: key_of(settings, key, *sorted(own[key])) for key in sorted(own)}

    evidence = {}
    for key, cache_key in cache_keys.items():
        if (known := session.cache.get_json(cache_key)) is not None:
            evidence[key] = [Evidence.from_json(item) for item in known]
    if not (unknown := [key for key in cache_keys if key not in evidence]):
        return evidence
    keys = np.array(train.keys, bytes)
    with _shards(keys, train.searchable, len(own) > ROUND_VIEWS, detectors, files, session) as parts:
        for start in range(0, len(unknown), ROUND_VIEWS):
            tests = unknown[start : start + ROUND_VIEWS]
            nearest: Nearest = {}
            for more in session.run("Searching", search, [Search(files, *part, tests) for part in parts]):
                merge(nearest, more)
            tasks = _matchings(files, detectors, keys, tests, nearest, own, session.workers.count)
            for found in session.run("Matching", match, tasks):
                session.cache.put_json((cache_keys[key], [e.to_json() for e in found[key]]) for key in found)
                evidence |= found
    return evidence


@contextmanager
def _shards(
    keys: NDArray[np.bytes_],
    searchable: Sequence[Searchable],
    several_rounds: bool,
    detectors: Sequence[Detector],
    files: list[Path],
    session: Session,
) -> Iterator[Shards]:
    """Stored keys serve the detectors that they were made by. The others' keys are derived."""
    parts: Shards = []
    alike: dict[tuple[bool, ...], list[Detector]] = {}
    for detector in detectors:
        alike.setdefault(tuple(each.serves(detector) for each in searchable), []).append(detector)

    def add(stored: Searchable, some: list[Detector]) -> NDArray:
        positions = keys.searchsorted(np.array(stored.views, bytes))
        parts.extend((some, shard, positions[shard.first : shard.stop]) for shard in stored.shards)
        return positions

    with ExitStack() as stack:
        for serving, some in alike.items():
            left = np.ones(len(keys), bool)
            for each in compress(searchable, serving):
                left[add(each, some)] = False
            rest, views = np.flatnonzero(left), [key.decode() for key in keys[left].tolist()]
            if not (several_rounds and views):
                parts += [(some, views[cut], rest[cut]) for cut in shards.cut(len(rest))]
                continue
            # Deriving all of train's keys for each round would take quadratic time.
            folder = stack.enter_context(TemporaryDirectory(prefix="search-", dir=session.cache_file.parent))
            with Store.open(path := Path(folder, "keys.sqlite"), write=True) as store:
                add(Searchable.of(path, views, store_shards(views, some, files, store, session)), some)
        if len(parts) < session.workers.count:
            parts = [([detector], shard, at) for some, shard, at in parts for detector in some]
        yield parts


def _matchings(
    files: list[Path],
    detectors: Sequence[Detector],
    keys: NDArray[np.bytes_],
    tests: list[str],
    nearest: Nearest,
    own: Mapping[str, Set[str]],
    workers: int,
) -> list[Matching]:
    tasks = []
    size = min(MATCHED_VIEWS, max(1, len(tests) // (6 * workers)))
    for start in range(0, len(tests), size):
        found = [
            (name, votes.of_views(nearest[name, part], range(start, start + size)))
            for name, part in sorted(nearest)
        ]
        named = np.unique(np.concatenate([[-1], *(each.neighbours["train"].ravel() for _, each in found)]))[
            1:
        ]
        barred = {test: own[test] for test in tests[start : start + size]}
        tasks.append(Matching(files, detectors, barred, found, named, keys[named], len(keys)))
    return tasks


def _describe(detector: Detector) -> str:
    """A user's own detector lies outside the code that is digested, so its module's source is added."""
    module = inspect.getmodule(type(detector))
    source = Path(getattr(module, "__file__", None) or "")
    # One that was typed into a notebook has no file, and its matches are not remembered.
    code = hashlib.sha256(source.read_bytes()).hexdigest() if source.is_file() else secrets.token_hex()
    return f"{detector.name} {type(detector).__name__} {detector.version} {code}"


@cache
def code_digest() -> str:
    """Matches are remembered only for the code that found them."""
    folders = (Path(lineage_audit.detectors.__file__).parent, Path(__file__).parent)
    sources = sorted(source for folder in folders for source in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
