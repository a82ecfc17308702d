"""Takes test views through search and verification, unless the cache knows the outcome."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit import detectors
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import Store, key_of
from lineage_audit.scanning.search import shards, votes
from lineage_audit.scanning.search.neighbours import Nearest, Search, merge, search
from lineage_audit.scanning.search.stored import Searchable, StoredShard, store_shards
from lineage_audit.scanning.verification import Evidence, Verification, verify

# The neighbours of this many test views are held at once.
ROUND_VIEWS = 12_000
VERIFY_VIEWS = 32


class Train(NamedTuple):
    keys: list[str]
    """Sorted."""
    searchable: Sequence[Searchable]
    """The stored search keys of some of them."""


Shards = list[tuple[Sequence[str] | StoredShard, NDArray]]
"""Each with the positions of its views in train."""


def gather_evidence(
    train: Train, own: Mapping[str, Set[str]], names: Sequence[str], files: list[Path], session: Session
) -> dict[str, list[Evidence]]:
    """By test key. `own` holds each test key, with the train keys that it must not be compared with."""
    stored = [shard.parts for each in train.searchable for shard in each.shards]
    settings = key_of(_code_digest(), *names, str((stored, len(own) > ROUND_VIEWS)), "".join(train.keys))
    cache_keys = {key: key_of(settings, key, *sorted(own[key])) for key in sorted(own)}

    evidence = {}
    for key, cache_key in cache_keys.items():
        if (known := session.cache.get_json(cache_key)) is not None:
            evidence[key] = [Evidence.from_json(item) for item in known]
    if not (unknown := [key for key in cache_keys if key not in evidence]):
        return evidence
    keys = np.array(train.keys, bytes)
    with _shards(keys, train.searchable, len(own) > ROUND_VIEWS, names, files, session) as parts:
        for start in range(0, len(unknown), ROUND_VIEWS):
            tests = unknown[start : start + ROUND_VIEWS]
            nearest: Nearest = {}
            for more in session.run("Searching", search, [Search(files, names, *p, tests) for p in parts]):
                merge(nearest, more)
            tasks = _verifications(files, keys, tests, nearest, own, session.workers.count)
            for found in session.run("Verifying", verify, tasks):
                session.cache.put_json((cache_keys[key], [e.to_json() for e in found[key]]) for key in found)
                evidence |= found
    return evidence


@contextmanager
def _shards(
    keys: NDArray[np.bytes_],
    searchable: Sequence[Searchable],
    several_rounds: bool,
    names: Sequence[str],
    files: list[Path],
    session: Session,
) -> Iterator[Shards]:
    parts: Shards = []
    left = np.ones(len(keys), bool)

    def add(stored: Searchable) -> None:
        positions = keys.searchsorted(np.array(stored.views, bytes))
        parts.extend((shard, positions[shard.first : shard.stop]) for shard in stored.shards)
        left[positions] = False

    for each in searchable:
        add(each)
    rest, views = np.flatnonzero(left), [key.decode() for key in keys[left].tolist()]
    if not (several_rounds and views):
        yield parts + [(views[cut], rest[cut]) for cut in shards.cut(len(rest))]
        return
    # Deriving all of train's keys for each round would take quadratic time.
    with TemporaryDirectory(prefix="search-", dir=session.cache_file.parent) as folder:
        with Store.open(path := Path(folder, "keys.sqlite"), write=True) as store:
            add(Searchable.of(path, views, store_shards(views, names, files, store, session)))
        yield parts


def _verifications(
    files: list[Path],
    keys: NDArray[np.bytes_],
    tests: list[str],
    nearest: Nearest,
    own: Mapping[str, Set[str]],
    workers: int,
) -> list[Verification]:
    tasks = []
    size = min(VERIFY_VIEWS, max(1, len(tests) // (6 * workers)))
    for start in range(0, len(tests), size):
        found = [
            (name, votes.of_views(nearest[name, part], range(start, start + size)))
            for name, part in sorted(nearest)
        ]
        named = np.unique(np.concatenate([[-1], *(each.neighbours["train"].ravel() for _, each in found)]))[
            1:
        ]
        barred = {test: own[test] for test in tests[start : start + size]}
        tasks.append(Verification(files, barred, found, named, keys[named], len(keys)))
    return tasks


@cache
def _code_digest() -> str:
    """Matches are remembered only for the code that found them."""
    folders = (Path(detectors.__file__).parent, Path(__file__).parent)
    sources = sorted(source for folder in folders for source in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
