"""No command loses a file that is the user's, or leaves an old result looking current."""

import json
import sqlite3
from contextlib import closing

import pytest

from lineage_audit import AuditError, index, scan
from lineage_audit.files import is_sealed, seal
from lineage_audit.runtime.outputs import MANIFEST, OutputFile, OutputFolder
from tests.scanning.clips import small_split


def write(out, command="scan", **files):
    folder = OutputFolder(out, command)
    folder.prepare([])
    with folder.writing() as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def held(out):
    found = (path for path in out.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(out).as_posix(): path.read_text() for path in found}


def test_only_unchanged_files_of_the_same_command_are_replaced(tmp_path, caplog):
    (tmp_path / "summary").write_text("mine")
    write(tmp_path, "bench", curves="bench")
    write(tmp_path, summary="1", matches="1", **{"keep/stale": "1"})
    (tmp_path / "matches").write_text("edited")
    write(tmp_path, summary="2", matches="2")
    assert held(tmp_path) == {
        **{"summary": "2", "matches": "2", "curves": "bench"},
        **{"summary.kept-1": "mine", "matches.kept-1": "edited"},
    }
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
    assert "kept as matches.kept-1" in caplog.text


def test_the_files_of_an_earlier_release_are_set_aside(tmp_path):
    for name in ("report.json", "clean-val.txt"):
        (tmp_path / name).write_text("old")
    (tmp_path / MANIFEST).write_text('["clean-val.txt", "report.json"]')
    write(tmp_path, **{"report.json": "new"})
    assert held(tmp_path) == {
        "report.json": "new",
        "report.kept-1.json": "old",
        "clean-val.kept-1.txt": "old",
    }


@pytest.mark.parametrize("earlier_release", [False, True])
def test_a_scan_keeps_out_of_the_folder_of_a_split(tmp_path, earlier_release):
    write(tmp_path, "split", **(files := {"split.json": "{}", "train.txt": "a"}))
    if earlier_release:
        (tmp_path / MANIFEST).write_text(json.dumps(list(files)))
    with pytest.raises(AuditError, match="holds the files of `split`"):
        scan("train", "test", out=tmp_path)
    assert held(tmp_path) == files


def test_a_failed_run_leaves_the_earlier_result_whole_but_not_current(tmp_path):
    write(out := tmp_path / "out", **{"report.json": "clean"})
    for _ in range(2):
        with pytest.raises(AuditError):
            scan(tmp_path / "missing", out=out)
        assert held(out) == {"outdated/report.json": "clean"}
    with pytest.raises(AuditError, match=r"No space left.*--out"), OutputFolder(out, "scan").writing():
        raise OSError(28, "No space left on device")
    write(out, **{"report.json": "new"})
    assert held(out) == {"report.json": "new"}


def test_an_input_is_refused_before_anything_moves(tmp_path):
    write(tmp_path, **{"matches.csv": "test,decision"})
    with pytest.raises(AuditError, match="is an input"):
        scan("train", "test", decisions=tmp_path / "matches.csv", out=tmp_path)
    assert held(tmp_path) == {"matches.csv": "test,decision"}


def test_neither_a_manifest_nor_a_link_reaches_outside_the_folder(tmp_path):
    write(theirs := tmp_path / "theirs", a="theirs")
    digest = json.loads((theirs / MANIFEST).read_text())["files"]["scan"]["a"]
    (out := tmp_path / "out").mkdir()
    (out / "keep").symlink_to(theirs)
    listed = dict.fromkeys(["../theirs/a", str(theirs / "a"), "keep/a", "..", ""], digest)
    (out / MANIFEST).write_text(json.dumps({"files": {"scan": listed}}))
    write(out, **{"keep/a": "new"})
    assert (held(theirs), (out / "keep/a").read_text()) == ({"a": "theirs"}, "new")


def test_a_single_file_is_replaced_only_while_its_seal_holds(tmp_path):
    def save(number):
        with OutputFile(path, [], is_sealed).writing() as scratch:
            scratch.write_text(json.dumps({"scale": number}))
            seal(scratch)

    (path := tmp_path / "a.json").write_text("[]")
    save(0.125)
    save(0.25)
    path.write_text(path.read_text().replace("0.25", "0.75"))
    save(0.5)
    files = held(tmp_path)
    assert files.pop("a.kept-1.json") == "[]"
    assert {name: json.loads(text)["scale"] for name, text in files.items()} == {
        "a.json": 0.5,
        "a.kept-2.json": 0.75,
    }


def test_an_index_does_not_replace_a_database(tmp_path):
    train, _ = small_split(tmp_path, 1, 0)
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("CREATE TABLE labels (clip)")
    mine = (tmp_path / "a.db").read_bytes()
    for _ in range(2):
        index(train, tmp_path / "a.db", workers=1)
    assert [path.read_bytes() for path in tmp_path.glob("*kept*")] == [mine]
