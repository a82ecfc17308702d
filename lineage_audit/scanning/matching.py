"""Takes test views through search and verification, unless the cache knows the outcome."""

import hashlib
from collections.abc import Mapping, Sequence, Set
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import detectors
from lineage_audit.scanning.fingerprinting import Catalogue
from lineage_audit.scanning.search import shards, votes
from lineage_audit.scanning.search.neighbours import Nearest, Search, merge, search
from lineage_audit.scanning.session import Session
from lineage_audit.scanning.store import key_of
from lineage_audit.scanning.verification import Evidence, Verification, verify

# Train's keys are derived once for each round of test views.
ROUND_VIEWS = 12_000
VERIFY_VIEWS = 32


class Train(NamedTuple):
    keys: list[str]
    """Sorted."""
    searchable: Sequence[Catalogue]
    """The indexes that hold search keys for some of them."""


def gather_evidence(
    train: Train, own: Mapping[str, Set[str]], names: Sequence[str], files: list[Path], session: Session
) -> dict[str, list[Evidence]]:
    """By test key. `own` holds each test key, with the train keys that it must not be compared with."""
    stored = [shard.parts for catalogue in train.searchable for shard in catalogue.shards]
    settings = key_of(_code_digest(), *names, str(stored), "".join(train.keys))
    cache_keys = {key: key_of(settings, key, *sorted(own[key])) for key in sorted(own)}

    evidence = {}
    for key, cache_key in cache_keys.items():
        if (known := session.cache.get_json(cache_key)) is not None:
            evidence[key] = [Evidence.from_json(item) for item in known]
    unknown = [key for key in cache_keys if key not in evidence]
    for start in range(0, len(unknown), ROUND_VIEWS):
        tests = unknown[start : start + ROUND_VIEWS]
        nearest: Nearest = {}
        for found_in_shard in session.run("Searching", search, _searches(files, names, train, tests)):
            merge(nearest, found_in_shard)
        tasks = _verifications(files, train.keys, tests, nearest, own, session.workers.count)
        for found in session.run("Verifying", verify, tasks):
            session.cache.put_json((cache_keys[key], [e.to_json() for e in found[key]]) for key in found)
            evidence |= found
    return evidence


def _searches(files: list[Path], names: Sequence[str], train: Train, tests: list[str]) -> list[Search]:
    searches, keys = [], np.array(train.keys, bytes)
    left = np.ones(len(keys), bool)
    for catalogue in train.searchable:
        positions = keys.searchsorted(np.array(catalogue.keys(), bytes))
        searches += [Search(files, names, s, positions[s.first : s.stop], tests) for s in catalogue.shards]
        left[positions] = False
    rest = np.flatnonzero(left)
    for cut in shards.cut(len(rest)):
        searches.append(Search(files, names, [train.keys[at] for at in rest[cut]], rest[cut], tests))
    return searches


def _verifications(
    files: list[Path],
    train: list[str],
    tests: list[str],
    nearest: Nearest,
    own: Mapping[str, Set[str]],
    workers: int,
) -> list[Verification]:
    tasks, keys = [], np.array(train, bytes)
    size = min(VERIFY_VIEWS, max(1, len(tests) // (6 * workers)))
    for start in range(0, len(tests), size):
        found = [
            (name, votes.of_views(nearest[name, part], range(start, start + size)))
            for name, part in sorted(nearest)
        ]
        named = np.unique(np.concatenate([[0], *(each.neighbours["train"].ravel() for _, each in found)]))
        barred = {test: own[test] for test in tests[start : start + size]}
        tasks.append(Verification(files, barred, found, named, keys[named], len(train)))
    return tasks


@cache
def _code_digest() -> str:
    """Matches are remembered only for the code that found them."""
    folders = (Path(detectors.__file__).parent, Path(__file__).parent)
    sources = sorted(source for folder in folders for source in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
