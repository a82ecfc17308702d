"""The command line's contract."""

import csv
import json
import shutil

import pytest
from click.testing import CliRunner

from benchmarks.footage import footage
from lineage_audit import Report, scan
from lineage_audit.cli import main
from tests.scanning.clips import save, small_split


def run(tmp_path, *arguments):
    return CliRunner().invoke(main, ["scan", *map(str, arguments), "--out", str(tmp_path / "out")])


def test_a_clean_split_passes_and_one_copy_fails_it(tmp_path):
    train, test = small_split(tmp_path)
    clean = run(tmp_path, train, test)
    assert (clean.exit_code, clean.stdout.split(":")[0]) == (0, "CLEAN")

    save(test / "deep/=[red]é.MP4", footage(1, frames=24), crf=27)
    result = run(tmp_path, train, test)
    assert result.exit_code == 1
    assert "deep/=[red]é.MP4" in result.stdout
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["schema"], report["verdict"], report["false_removal_rate"]) == (1, "contaminated", 0.01)
    assert [(c["test"], c["flagged"], c["train"]) for c in report["clips"]][2:] == [
        ("102.mp4", False, None),
        ("deep/=[red]é.MP4", True, "1.mp4"),
    ]
    assert (tmp_path / "out/clean-test.txt").read_text() == "100.mp4\n101.mp4\n102.mp4\n"
    (row,) = csv.DictReader((tmp_path / "out/matches.csv").read_text().splitlines())
    assert (row["train"], row["relationship"], round(float(row["train_end"]), 2)) == ("1.mp4", "copy", 1)
    assert Report.load(tmp_path / "out").clips == scan(train, test).clips


def test_what_cannot_be_read_is_never_clean_and_what_can_is_compared(tmp_path):
    train, test = small_split(tmp_path)
    (test / "empty.mp4").touch()
    (train / "text.mp4").write_text("not a video")
    assert run(tmp_path, train, test).exit_code == 3

    from tests.datasets.making import write_video

    whole = write_video(tmp_path / "whole.mkv", footage(1, frames=72), crf="12").read_bytes()
    (test / "cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    assert run(tmp_path, train, test).exit_code == 1
    report = Report.load(tmp_path / "out")
    assert {(item.split, item.clip) for item in report.unchecked} == {
        ("train", "text.mp4"),
        ("test", "cut.mkv"),
        ("test", "empty.mp4"),
    }
    assert [(finding.test, finding.train) for finding in report.flagged] == [("cut.mkv", "1.mp4")]
    assert report.clean() == ["100.mp4", "101.mp4", "102.mp4"]


@pytest.mark.parametrize("side", ["train", "test"])
def test_a_side_of_which_nothing_can_be_read_leaves_no_clip_clean(tmp_path, side):
    train, test = small_split(tmp_path, 1, 1)
    for file in (tmp_path / side).iterdir():
        file.write_text("not a video")
    assert run(tmp_path, train, test).exit_code == 3
    assert (tmp_path / "out/clean-test.txt").read_text() == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["train", "train"], "train and test are both"),
        ([".", "test"], "is inside train"),
        (["train", "nowhere"], "nowhere: no such file"),
        (["train", "test", "--detectors", "magic"], "no detector magic"),
        (["train", "test", "--false-removal-rate", "5"], "such as 0.01"),
        (["train", "test", "--cache", "train/cache"], "never written to"),
        (["train", "test", "--calibration", "train/0.mp4"], "not a calibration"),
    ],
)
def test_an_audit_that_cannot_run_says_why(tmp_path, monkeypatch, arguments, words):
    small_split(tmp_path / "data", 1, 1)
    monkeypatch.chdir(tmp_path / "data")
    result = run(tmp_path, *arguments)
    assert result.exit_code == 2
    assert words in result.stderr


def test_declared_splits_are_checked_against_train_and_each_other(tmp_path):
    _, test = small_split(tmp_path / "data")
    save(tmp_path / "data/val/own.mp4", footage(50, frames=24))
    shutil.copy(test / "100.mp4", tmp_path / "data/val/repeat.mp4")
    assert run(tmp_path, tmp_path / "data").exit_code == 1
    assert {(f.split, f.test, f.train_split, f.train) for f in Report.load(tmp_path / "out").flagged} == {
        ("val", "repeat.mp4", "test", "100.mp4"),
        ("test", "100.mp4", "val", "repeat.mp4"),
    }
    assert (tmp_path / "out/clean-val.txt").read_text() == "own.mp4\n"


def test_several_train_datasets_are_searched_at_once(tmp_path):
    train, test = small_split(tmp_path)
    save(tmp_path / "more/0.mp4", footage(101, frames=24), crf=27)
    result = run(tmp_path, train, tmp_path / "more", test)
    assert (result.exit_code, f"of 0.mp4 in {tmp_path / 'more'}" in result.output) == (1, True)
    (finding,) = Report.load(tmp_path / "out").flagged
    assert finding.train_dataset == str(tmp_path / "more")
    assert (finding.test, finding.train_split, finding.train) == ("101.mp4", "train2", "0.mp4")
