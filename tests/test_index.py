import json
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from benchmarks.footage import footage
from lineage_audit import AuditError, index, scan
from lineage_audit.scanning import index_file
from lineage_audit.scanning.store import as_value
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
    assert (report.clips, report.unchecked) == (direct.clips, direct.unchecked)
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
