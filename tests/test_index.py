import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.footage import footage
from lineage_audit import AuditError, index, scan, split
from lineage_audit.fingerprints import index_file
from lineage_audit.fingerprints.arrays import join
from lineage_audit.fingerprints.arrays import split as split_arrays
from lineage_audit.runtime.store import Store, as_value
from lineage_audit.scanning.search import stored
from tests.report.making import lines, run
from tests.scanning.clips import save, small_split


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """An index whose videos and cache are gone, a test set, and the report of a scan of the videos."""
    root = tmp_path_factory.mktemp("published")
    train, test = small_split(root, 4, 2)
    shutil.copy(train / "0.mp4", test / "same.mp4")
    save(test / "copy.mp4", footage(1, frames=24), crf=28)
    (train / "broken.mp4").write_text("not a video")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index_file, "PART", 2)
        assert run("index", train, "--out", root / "train.idx", "--cache", root / "cache").exit_code == 3
    direct = scan(train, test, cache=root / "cache", workers=1)
    shutil.rmtree(train)
    return root / "train.idx", test, direct


def test_an_index_stands_in_for_its_videos(published, tmp_path):
    file, test, direct = published
    report = scan(file, test, cache=tmp_path / "cache", out=tmp_path / "out", workers=1)
    assert {f.test: f.relationship for f in report.flagged} == {"same.mp4": "exact", "copy.mp4": "copy"}
    said = [[(f.test, f.relationship, f.train, f.verified) for f in each.clips] for each in (report, direct)]
    assert (said[0], report.unchecked) == (said[1], direct.unchecked)
    assert report.datasets[0].digest == direct.datasets[0].digest
    assert lines(tmp_path / "out/drop-train.txt") == ["0.mp4", "1.mp4"]


def changed(statement, *values):
    def change(path):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(statement, values)

    return change


def fingerprints_are(value):
    return changed("UPDATE items SET value = ? WHERE length(key) = 32", value)


def as_view(path):
    changed("ALTER TABLE items RENAME TO hidden")(path)
    changed("CREATE VIEW items AS SELECT * FROM hidden")(path)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: path.write_bytes(b""), "not an index"),
        (changed("DELETE FROM items WHERE key = 'part 1'"), "damaged"),
        (changed("UPDATE items SET value = ? WHERE key = 'part 1'", as_value([])), "not whole"),
        (changed("UPDATE items SET value = ? WHERE key LIKE 'lin%'", as_value({"format": 99})), "upgrade"),
        (changed("UPDATE items SET value = ? WHERE key = 'part 0'", as_value(" " * 70_000_000)), "too large"),
        (as_view, "not an index"),
        (fingerprints_are(b"rubbish"), "damaged"),
        (fingerprints_are(zlib.compress(json.dumps({"arrays": {"maps": ["O", [1]]}}).encode())), "damaged"),
    ],
)
def test_a_damaged_index_is_named_and_the_cache_is_spared(published, tmp_path, damage, words):
    file, test, _ = published
    (cache,) = (file.parent / "cache").iterdir()
    before = cache.read_bytes()
    damage(shutil.copy(file, tmp_path / "bad.lineage"))
    with pytest.raises(AuditError, match=rf"bad\.lineage: .*{words}"):
        scan(tmp_path / "bad.lineage", test, cache=cache.parent, workers=1)
    assert cache.read_bytes() == before


def test_an_index_replaces_no_other_file(published, tmp_path):
    _, test, _ = published
    (tmp_path / "notes.txt").write_text("mine")
    for out, words in ((tmp_path / "notes.txt", "not an index"), (test / "a.lineage", "never written to")):
        with pytest.raises(AuditError, match=words):
            index(test, out)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def in_two_shards(views, deriver, store, store_keys=stored.store_keys):
    """As 0.2.0 laid an index out. Each shard numbers its views from 0."""
    shards = []
    for first in (0, 4):
        apart = SimpleNamespace(put=lambda items, n=first: store.put((f"{k} of {n}", v) for k, v in items))
        record = store_keys(views[first : first + 4], deriver, apart)
        listed = [[name, f"{key} of {first}", crc] for name, key, crc in record["shards"][0][1][0]]
        shards.append([first + 4, [listed[:3], listed[3:]]])
    return record | {"shards": shards}


@pytest.fixture(scope="module")
def searchable(tmp_path_factory):
    """An index that holds its search keys, as a large one does, and a test set."""
    root = tmp_path_factory.mktemp("searchable")
    train, test = small_split(root, 8, 2)
    save(test / "copy.mp4", footage(6, frames=24)[:, 8:, 12:], crf=28)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index_file, "SEARCHABLE_VIEWS", 1)
        patch.setattr(stored, "store_keys", in_two_shards)
        index(train, root / "train.lineage", workers=1)
    return root / "train.lineage", test


def flagged(report):
    return {finding.test: finding.train for finding in report.flagged}


def test_an_index_that_holds_its_keys_finds_what_its_videos_do(searchable, tmp_path, monkeypatch):
    file, test = searchable
    monkeypatch.setattr(index_file, "SEARCHABLE_VIEWS", 1)
    index(file, tmp_path / "again.lineage", workers=1)
    assert flagged(scan(tmp_path / "again.lineage", test, workers=1)) == {"copy.mp4": "6.mp4"}


def test_stored_keys_are_searched_beside_other_train_sets(searchable, tmp_path):
    file, test = searchable
    save(tmp_path / "more/twin.mp4", footage(101, frames=24), crf=26)
    report = scan([file, tmp_path / "more"], test, cache=tmp_path / "cache", workers=1)
    assert flagged(report) == {"copy.mp4": "6.mp4", "101.mp4": "twin.mp4"}


def test_an_index_with_stored_keys_can_be_split(searchable):
    lists = split(searchable[0], 0.25, workers=1)
    assert (len(lists.train), len(lists.test), lists.passes) == (6, 2, True)


def rewritten(change):
    """Alter the header and the values under it as an author could, checksums and all."""

    def damage(path):
        with Store.open(Path(path), write=True) as store:
            header = store.get_json(index_file.HEADER)
            change(header, store)
            store.put_json([(index_file.HEADER, header)])

    return damage


def shelves_with(**arrays):
    def change(header, store):
        for shelf in header["search"]["shards"][0][1][0]:
            about, held = split_arrays(store.get(shelf[1]))
            value = join(about, held | {name: alter(held[name]) for name, alter in arrays.items()})
            store.put([(shelf[1], value)])
            shelf[2] = zlib.crc32(value)

    return rewritten(change)


def malformed_fingerprints(header, store):
    keys = sorted(key for _, _, key in store.get_json("part 0"))
    store.put((key, zlib.compress(b'{"arrays":{}}\n')) for key in keys)
    header["checksums"] = [[len(keys), zlib.crc32(b"".join(map(store.get, keys)))]]


@pytest.mark.parametrize(
    "damage",
    [
        changed("DELETE FROM items WHERE key = 'search 1 of 0'"),
        changed("UPDATE items SET value = value || 'x' WHERE key LIKE 'search % of 4'"),
        changed("DELETE FROM items WHERE key = (SELECT min(key) FROM items WHERE length(key) = 32)"),
        rewritten(lambda header, _: header["search"]["shards"].pop()),
        rewritten(lambda header, _: header["checksums"].pop()),
        rewritten(malformed_fingerprints),
        shelves_with(views=lambda views: views + 4),
        shelves_with(members=lambda members: members - 1),
        shelves_with(codes=lambda codes: codes[1:]),
        shelves_with(centres=lambda centres: centres * float("nan")),
    ],
)
def test_damage_to_an_index_with_stored_keys_is_named(searchable, tmp_path, damage):
    file, test = searchable
    damage(shutil.copy(file, tmp_path / "bad.lineage"))
    with pytest.raises(AuditError, match=r"bad\.lineage: the index is damaged"):
        scan(tmp_path / "bad.lineage", test, cache=tmp_path / "cache", workers=1)


def test_keys_of_another_version_are_derived_anew(searchable, tmp_path):
    file, test = searchable
    later = rewritten(lambda header, _: header.update(search={"version": 99}))
    later(shutil.copy(file, tmp_path / "later.lineage"))
    assert flagged(scan(tmp_path / "later.lineage", test, workers=1)) == {"copy.mp4": "6.mp4"}
