"""The search for candidates, in memory and through stored keys."""

import numpy as np
import pytest

from benchmarks.exhaustive import InThisProcess
from benchmarks.footage import footage
from lineage_audit import scan
from lineage_audit.detectors.interface import Lookup
from lineage_audit.detectors.registry import DETECTORS
from lineage_audit.runtime import session
from lineage_audit.scanning import rounds
from lineage_audit.scanning.search import coding, piles, shelves
from lineage_audit.scanning.search.lists import Lists
from lineage_audit.scanning.search.rows import Moments
from tests.scanning.clips import save, small_split


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def crowd(rng, count, spread, scenes=20):
    """Keys that differ by `spread` within each of a few scenes, and a noisy copy of some of them."""
    keys = unit(
        unit(rng.normal(size=(scenes, 98)))[rng.integers(scenes, size=count)]
        + spread * unit(rng.normal(size=(count, 98)))
    )
    sources = rng.choice(count, 300, replace=False)
    return keys, unit(keys[sources] + 0.3 * spread * unit(rng.normal(size=(300, 98)))), sources


LOOKUP = DETECTORS["temporal"].lookups["moments"]


def shelf_of(keys, lookup=LOOKUP):
    rows = np.arange(len(keys), dtype=np.int32)
    moments = Moments(rows, rows * 0, rows.astype(np.float32), np.arange(len(keys) + 1, dtype=np.int32))
    return shelves.shelf_of(
        shelves.Name("temporal", "moments"), lookup, moments, (keys * 32000).astype(np.int16)
    )


@pytest.mark.parametrize("count", [1, 7, 1500])
def test_few_keys_are_all_compared(count):
    keys, queries = (unit(np.random.default_rng(n).normal(size=(n, 16))) for n in (count, 600))
    products, found = Lists.of(keys.__getitem__, np.arange(count)).nearest(queries, 5)
    expected = np.argsort(-queries @ keys.T)[:, :5]
    assert (found[:, :count] == expected).all() and (found[:, count:] == -1).all()
    np.testing.assert_allclose(products[:, 0], (queries * keys[expected[:, 0]]).sum(1), atol=1e-5)


@pytest.mark.parametrize("spread", [0.03, 1.0])
@pytest.mark.parametrize("count", [1000, 80_000])
def test_a_copy_is_found_among_many_keys_however_alike_and_also_once_they_are_stored(count, spread):
    keys, queries, sources = crowd(np.random.default_rng(0), count, spread)
    shelf = shelf_of(keys)
    stored = coding.decode(encoded := coding.encode(shelf, LOOKUP), count, [DETECTORS["temporal"]])
    for found in (shelf.lists.nearest(queries, 5), stored.lists.nearest(queries @ stored.rotation, 5)):
        assert (found[1] == sources[:, None]).any(1).mean() >= 0.98
    assert len(encoded) < 50_000 + 75 * count


@pytest.mark.parametrize("exhaustive", [False, True])
def test_ten_times_as_many_shelves_are_asked_far_less_than_ten_times_as_much(exhaustive):
    shelf, lookup = shelf_of(crowd(np.random.default_rng(2), 400, 1.0)[0]), Lookup(8, exhaustive, probes=24)
    few, many = (count * shelves.probes_of(shelf, lookup, 400 * count) for count in (4, 40))
    assert few < many < 3.5 * few


def test_faint_matches_are_found_although_not_all_keys_are_compared():
    rng = np.random.default_rng(3)
    keys, _, sources = crowd(rng, 40_000, 1.0)
    queries = unit(keys[sources] + 1.3 * unit(rng.normal(size=(300, 98))))
    shelf = shelf_of(keys, lookup := Lookup(32, exhaustive=True))
    probes = shelves.probes_of(shelf, lookup, len(keys))
    assert probes < len(shelf.lists.centres) / 3
    assert (shelf.lists.nearest(queries, 32, probes)[1] == sources[:, None]).any(1).mean() >= 0.98


def test_thousands_of_equal_keys_make_no_long_list_and_hide_no_other():
    keys, queries, sources = crowd(np.random.default_rng(1), 6000, 0.1)
    lists = shelf_of(np.vstack([keys, np.repeat(keys[:1], 50_000, axis=0)])).lists
    assert np.diff(lists.bounds).max() < 1000
    assert (lists.nearest(queries, 5)[1] == sources[:, None]).any(1).mean() >= 0.98


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(rounds, "ROUND_VIEWS", 2), (piles, "TRAIN_NUMBERS", 1), (piles, "QUERY_NUMBERS", 1)],
)
def test_a_scan_too_large_to_search_at_once_finds_the_same(tmp_path, monkeypatch, module, limit, value):
    train, test = small_split(tmp_path, 6, 3)
    for event in (0, 5):
        save(test / f"copy{event}.mp4", footage(event, frames=24)[3:, :, ::-1], crf=28)
    scan(train, test, detectors="exact", cache=tmp_path / "cache")
    monkeypatch.setattr(module, limit, value)
    for name in ("AT_ONCE", "PIECE_NUMBERS", "WAITING_NUMBERS"):
        monkeypatch.setattr(piles, name, 1)
    monkeypatch.setattr(session, "start_workers", lambda *_: InThisProcess(1))
    flagged = scan(train, test, cache=tmp_path / "cache").flagged
    assert {(f.test, f.train) for f in flagged} == {("copy0.mp4", "0.mp4"), ("copy5.mp4", "5.mp4")}
    assert [path.suffix for path in (tmp_path / "cache").iterdir()] == [".sqlite"]
