"""Takes test views through retrieval and verification, unless the cache knows the outcome."""

import hashlib
from collections.abc import Mapping, Sequence, Set
from functools import cache
from pathlib import Path

import numpy as np

import detectors
from lineage_audit.scanning import retrieval, verification
from lineage_audit.scanning.session import Session
from lineage_audit.scanning.store import key_of
from lineage_audit.scanning.verification import Evidence

# Fixed sizes, so that results do not depend on the number of workers.
SHARD_VIEWS = 10_000
ROUND_VIEWS = 10_000
VERIFY_VIEWS = 32


def gather_evidence(
    train_keys: list[str],
    own: Mapping[str, Set[str]],
    names: Sequence[str],
    files: list[Path],
    session: Session,
) -> dict[str, list[Evidence]]:
    """By test key. `own` holds each test key, with the train keys that it must not be compared with."""
    settings = key_of(_code_digest(), *names, *train_keys)
    cache_keys = {key: key_of(settings, key, *sorted(own[key])) for key in sorted(own)}

    evidence = {}
    for key, cache_key in cache_keys.items():
        if (stored := session.cache.get_json(cache_key)) is not None:
            evidence[key] = [Evidence.from_json(item) for item in stored]
    unknown = [key for key in cache_keys if key not in evidence]
    for start in range(0, len(unknown), ROUND_VIEWS):
        tests = unknown[start : start + ROUND_VIEWS]
        hits = _retrieve(files, names, train_keys, tests, session)
        for found in session.run(
            "Verifying", verification.verify, _verifications(files, train_keys, tests, hits, own)
        ):
            session.cache.put_json((cache_keys[key], [e.to_json() for e in found[key]]) for key in found)
            evidence |= found
    return evidence


def _retrieve(
    files: list[Path], names: Sequence[str], train: list[str], tests: list[str], session: Session
) -> retrieval.Hits:
    # The temporal detector's search costs about as much as all the others'.
    halves = [[n for n in names if n == "temporal"], [n for n in names if n != "temporal"]]
    searches = [
        retrieval.Search(files, half, train[first : first + SHARD_VIEWS], first, tests)
        for first in range(0, len(train), SHARD_VIEWS)
        for half in halves
        if half
    ]
    hits: retrieval.Hits = {}
    for found in session.run("Searching", retrieval.search, searches):
        retrieval.merge(hits, found)
    return hits


def _verifications(
    files: list[Path], train: list[str], tests: list[str], hits: retrieval.Hits, own: Mapping[str, Set[str]]
) -> list[verification.Verification]:
    rankings: dict[str, verification.Rankings] = {test: {} for test in tests}
    for query in sorted(hits):
        rankings[query.test].setdefault((query.window, query.detector), []).append(hits[query])
    tasks = []
    for start in range(0, len(tests), VERIFY_VIEWS):
        batch = {test: rankings[test] for test in tests[start : start + VERIFY_VIEWS]}
        found = [
            ranking["train"] for of_test in batch.values() for lists in of_test.values() for ranking in lists
        ]
        keys = {position: train[position] for position in np.unique(np.concatenate([[0], *found])).tolist()}
        tasks.append(
            verification.Verification(files, batch, keys, {test: own[test] for test in batch}, len(train))
        )
    return tasks


@cache
def _code_digest() -> str:
    """Matches are remembered only for the code that found them."""
    folders = (Path(detectors.__file__).parent, Path(__file__).parent)
    sources = sorted(source for folder in folders for source in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
