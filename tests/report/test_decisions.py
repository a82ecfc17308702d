import csv
import json
import shutil

import pytest

from benchmarks.footage import footage
from lineage_audit import AuditError, Report, scan
from lineage_audit.report.decisions import Review
from tests.report.making import lines, link, report_of
from tests.scanning.clips import save, small_split

REPORT = report_of(
    {
        "=a.mp4": [link("1.mp4")],
        "b.mp4": [link("2.mp4"), link("3.mp4", 0.001)],
        "c.mp4": [link("4.mp4", 0.05)],
        "d.mp4": [link("5.mp4", 0.9, "same-scene")],
    },
    independent=96,
)


def decided(tmp_path, text, report=REPORT):
    (tmp_path / "decisions").write_text(text, newline="")
    return Review.read(tmp_path / "decisions", None).apply(report)


def flags(report):
    return {finding.test: finding.train for finding in report.flagged}


@pytest.mark.parametrize(
    "text",
    [
        "test,train,decision\n=a.mp4,1.mp4,dismissed\nb.mp4,2.mp4,dismissed\nc.mp4,4.mp4,confirmed\n",
        "\ufeffReview\r\nTest;Train;Decision\r\n'=a.mp4;;Dismiss\r\n;;\r\nb.mp4 ;2.mp4;DISMISSED\r\n"
        "c.mp4;;confirm\r\nd.mp4;;\r\n",
    ],
)
def test_decisions_are_about_pairs_and_hold_at_every_rate(tmp_path, text):
    report = decided(tmp_path, text)
    assert flags(report) == {"b.mp4": "3.mp4", "c.mp4": "4.mp4"}
    assert report.notes == ["decisions that apply: 3 of 3"]
    assert "=a.mp4" in report.clean()
    (tmp_path / "report.json").write_text(report.to_json())
    assert flags(Report.load(tmp_path).at_rate(1e-6)) == {"c.mp4": "4.mp4"}
    assert report.at_rate(0.5).at_rate(0.01).clips == report.clips


def test_one_confirmed_resemblance_fails_a_split(tmp_path):
    text = "clip,decision\n=a.mp4,dismissed\nb.mp4,dismissed\n"
    assert decided(tmp_path, text).verdict == "clean"
    report = decided(tmp_path, text + "d.mp4,confirmed\n")
    assert (report.verdict, report.flagged[0].relationship) == ("contaminated", "rerender")


@pytest.mark.parametrize(
    "change", [{"digest": "other"}, {"train_digest": "other"}, {"train": "9.mp4"}, {"split": "val"}]
)
def test_a_decision_does_not_pass_to_other_clips(tmp_path, change):
    row = {"test": "=a.mp4", "train": "1.mp4", "decision": "dismissed", "split": "test", "digest": "d1"}
    assert "=a.mp4" not in flags(decided(tmp_path, json.dumps([row])))
    report = decided(tmp_path, json.dumps([row | change]))
    assert "=a.mp4" in flags(report)
    assert "0 of 1" in report.notes[0]


def test_within_one_dataset_a_decision_holds_from_both_ends(tmp_path):
    report = report_of({"a": [link("b", split="all")], "b": [link("a", split="all")]}, alone=True)
    assert decided(tmp_path, "test,train,decision\na,b,dismissed", report).clean() == ["a", "b"]


def test_a_dismissal_lapses_when_the_train_clip_becomes_a_copy(tmp_path):
    train, test = small_split(tmp_path, 2, 0)
    save(test / "a.mp4", footage(1, frames=24), crf=30)
    scan(train, test, out=tmp_path / "out", workers=1)
    (row,) = csv.DictReader(lines(tmp_path / "out/matches.csv"))
    row["decision"] = "dismissed"
    as_in_0_2 = {name: row[name] for name in ("test", "train", "decision", "split", "digest")}
    before = Report.load(tmp_path / "out")
    shutil.copy(test / "a.mp4", train / "1.mp4")
    after = scan(train, test, workers=1)
    for each in (row, as_in_0_2):
        assert flags(decided(tmp_path, json.dumps([each]), before)) == {}
        assert flags(decided(tmp_path, json.dumps([each]), after)) == {"a.mp4": "1.mp4"}
    seen = row | {"train_digest": after.flagged[0].matches[0].train_digest}
    assert flags(decided(tmp_path, json.dumps([seen]), after)) == {}


def test_a_stored_report_is_checked_field_by_field(tmp_path):
    report = report_of({"\udcff": [link("1.mp4")]})
    (path := tmp_path / "report.json").write_text(report.to_json().replace('"notes"', '"later": 1, "notes"'))
    assert Report.load(path) == report
    path.write_text(report.to_json().replace('"flagged": true', '"flagged": "no"'))
    with pytest.raises(AuditError, match=r"Expected `bool`.*clips\[0\].flagged"):
        Report.load(path)


def test_an_export_with_no_decisions_changes_nothing(tmp_path):
    assert decided(tmp_path, "[\n\n]\n") == REPORT


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("test,decision\nb.mp4,maybe", "line 2: the decision should be"),
        ("test,decision\nb.mp4,confirmed\nb.mp4,dismissed", "both confirmed and dismissed"),
        ("test,train\nb.mp4,2.mp4", "no column is named decision"),
    ],
)
def test_unclear_decisions_are_refused(tmp_path, text, words):
    with pytest.raises(AuditError, match=words):
        decided(tmp_path, text)
