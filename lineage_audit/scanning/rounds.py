"""Takes test views through search and matching in rounds, unless the cache knows the outcome."""

import hashlib
import inspect
import secrets
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import lineage_audit.detectors
from lineage_audit.detectors.interface import Detector
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import Store, key_of
from lineage_audit.scanning.evidence import Evidence, decoded
from lineage_audit.scanning.matching import Matching, match
from lineage_audit.scanning.search import votes
from lineage_audit.scanning.search.neighbours import Nearest, Search
from lineage_audit.scanning.search.piles import Deriver, scratch
from lineage_audit.scanning.search.stored import Searchable, StoredShelf, store_keys

# The neighbours of this many test views are held at once.
ROUND_VIEWS = 12_000
MATCHED_VIEWS = 32


class Train(NamedTuple):
    keys: list[str]
    """Sorted."""
    searchable: Sequence[Searchable]
    """The stored search keys of some of them."""


class _Part(NamedTuple):
    """Some of train, with the detectors to search it by. Its keys are stored, or else must be derived."""

    detectors: Sequence[Detector]
    positions: NDArray
    """Of its views, in train."""
    shelves: list[StoredShelf] | None = None


def gather_evidence(
    train: Train,
    own: Mapping[str, Set[str]],
    detectors: Sequence[Detector],
    files: list[Path],
    session: Session,
) -> dict[str, list[Evidence]]:
    """By test key. `own` holds each test key, with the train keys that it must not be compared with."""
    stored = [shelf.checksum for each in train.searchable for shard in each.shards for shelf in shard.shelves]
    settings = key_of(
        code_digest(), *map(_describe, detectors), str((stored, len(own) > ROUND_VIEWS)), "".join(train.keys)
    )
    cache_keys = {key: key_of(settings, key, *sorted(own[key])) for key in sorted(own)}

    evidence = {}
    for key, cache_key in cache_keys.items():
        if (known := session.cache.get(cache_key)) is not None:
            evidence[key] = decoded(known)
    if not (unknown := [key for key in cache_keys if key not in evidence]):
        return evidence
    keys, deriver = np.array(train.keys, bytes), Deriver(detectors, files, session)
    with _parts(keys, train.searchable, len(own) > ROUND_VIEWS, deriver) as parts:
        for start in range(0, len(unknown), ROUND_VIEWS):
            tests = unknown[start : start + ROUND_VIEWS]
            nearest = _nearest(tests, keys, parts, deriver)
            tasks = _matchings(files, detectors, keys, tests, nearest, own, session.workers.count)
            for found in session.run("Matching", match, tasks):
                session.cache.put((cache_keys[key], value) for key, value in found.items())
                evidence |= {key: decoded(value) for key, value in found.items()}
    return evidence


@contextmanager
def _parts(
    keys: NDArray[np.bytes_], searchable: Sequence[Searchable], several_rounds: bool, deriver: Deriver
) -> Iterator[list[_Part]]:
    """Stored keys serve the detectors that they were made by. The others' keys are derived."""
    parts: list[_Part] = []
    alike: dict[tuple[bool, ...], list[Detector]] = {}
    for detector in deriver.detectors:
        alike.setdefault(tuple(each.serves(detector) for each in searchable), []).append(detector)

    def add(stored: Searchable, some: list[Detector]) -> NDArray:
        positions, names = keys.searchsorted(np.array(stored.views, bytes)), {each.name for each in some}
        for views, shelves in stored.shards:
            parts.append(_Part(some, positions[views], [each for each in shelves if each.detector in names]))
        return positions

    with ExitStack() as stack:
        for serving, some in alike.items():
            left = np.ones(len(keys), bool)
            for each in compress(searchable, serving):
                left[add(each, some)] = False
            if several_rounds and left.any():
                # Deriving all of train's keys for each round would take quadratic time.
                path = stack.enter_context(scratch(deriver.session)) / "keys"
                views = keys[left].astype(str).tolist()
                with Store.open(path, write=True) as store:
                    record = store_keys(views, deriver._replace(detectors=some), store)
                add(Searchable.of(path, views, record), some)
            elif left.any():
                parts.append(_Part(some, np.flatnonzero(left)))
        yield parts


def _nearest(tests: list[str], keys: NDArray[np.bytes_], parts: Sequence[_Part], deriver: Deriver) -> Nearest:
    with deriver.queries(tests) as queries:
        search = Search(deriver.detectors, queries, len(keys), {})
        for detectors, positions, stored in parts:
            derived = deriver._replace(detectors=detectors).keys
            for shelves in derived(keys[positions].astype(str).tolist()) if stored is None else [stored]:
                search.ask(shelves, positions, deriver.session)
    return search.nearest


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
