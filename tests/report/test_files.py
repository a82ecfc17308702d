"""What a scan leaves in its folder, and prints."""

import csv
import io
import json
import shutil

import h5py
import pytest
from rich.console import Console

from benchmarks.footage import footage
from lineage_audit import scan
from lineage_audit.report import terminal
from lineage_audit.report.output import write_report
from lineage_audit.report.page import Previews
from lineage_audit.runtime.outputs import OutputFolder
from tests.report.making import lines, link, report_of, run
from tests.scanning.clips import small_split


def test_either_list_removes_the_leak_in_the_users_own_form(tmp_path):
    train, test = small_split(tmp_path)
    shutil.copy(train / "0.mp4", train / "twin.mp4")
    shutil.copy(train / "0.mp4", test / "leak.mp4")
    (tmp_path / "test.csv").write_text("path,label\ntest/leak.mp4,a\ntest/100.mp4,b\n")
    out = tmp_path / "out"
    scan(train, tmp_path / "test.csv", out=out, workers=1)
    assert lines(out / "keep-test.csv") == ["path,label", "test/100.mp4,b"]
    assert lines(out / "drop-train.txt") == ["0.mp4", "twin.mp4"]
    assert lines(out / "keep-train.txt") == ["1.mp4", "2.mp4"]
    assert (
        run("scan", out / "keep-train.txt", test, "--root", train, "--out", tmp_path / "again").exit_code == 0
    )

    (out / "mine.txt").write_text("mine")
    result = run("scan", train, "--out", out)
    assert "2 clips: 0.mp4, twin.mp4" in result.stdout
    assert lines(out / "clean-all.txt") == ["0.mp4", "1.mp4", "2.mp4"]
    assert {path.name for path in out.glob("*.txt")} == {"clean-all.txt", "keep-all.txt", "mine.txt"}
    assert not (out / "keep-test.csv").exists()


def test_robomimic_gets_demo_names(tmp_path):
    with h5py.File(tmp_path / "lift.hdf5", "w") as file:
        for demo, event in enumerate([0, 1, 1, 2]):
            file[f"data/demo_{demo}/obs/agentview"] = footage(event, frames=16)
        file["mask/train"], file["mask/valid"] = [b"demo_0", b"demo_1"], [b"demo_2", b"demo_3"]
    scan(tmp_path / "lift.hdf5", out=tmp_path / "out", workers=1)
    assert [lines(tmp_path / f"out/keep-{split}.txt") for split in ("train", "val")] == [
        ["demo_0"],
        ["demo_3"],
    ]


@pytest.mark.parametrize("place", ["data", "data/train"])
def test_the_default_folder_is_not_put_in_the_dataset(tmp_path, monkeypatch, place):
    small_split(tmp_path / "data", 1, 1)
    monkeypatch.chdir(tmp_path / place)
    result = run("scan", ".")
    assert result.exit_code == 2
    assert f"such as --out {(tmp_path / place).parent / 'lineage-report'}" in result.stderr
    assert not list(tmp_path.rglob("lineage-report"))


def test_names_stay_text_in_tables_and_the_terminal(tmp_path):
    name = "=cmd|[red]\x1b[2J\udcff"
    report = report_of({name: [link("@SUM(1)")]})
    write_report(report, OutputFolder(tmp_path, "scan"), {}, Previews())
    (row,) = csv.DictReader(lines(tmp_path / "matches.csv"))
    assert (row["test"], row["train"]) == ("'=cmd|[red]\\x1b[2J\\udcff", "'@SUM(1)")
    assert json.loads((tmp_path / "report.json").read_text())["clips"][0]["test"] == name

    def printed(**environment):
        text = io.StringIO()
        terminal.show(
            report, Console(file=text, force_terminal=True, _environ={"TERM": "xterm"} | environment)
        )
        return text.getvalue()

    assert "=cmd|[red]\\x1b[2J" in printed()
    assert ("31m" in printed(), "31m" in printed(NO_COLOR="1")) == (True, False)
