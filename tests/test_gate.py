import io
import json
import shutil
from dataclasses import replace

import pytest
from rich.console import Console

from lineage_audit import AuditError, Gate, Report
from lineage_audit.report import terminal
from lineage_audit.report.decisions import Review
from lineage_audit.report.summary import markdown
from tests.report.making import link, report_of, run
from tests.scanning.clips import small_split

TWO_LEAKS = report_of({"a.mp4": [link("1.mp4")], "b.mp4": [link("2.mp4")]}, independent=98)


def status(report, **gate):
    return replace(report, gate=Gate(**gate)).exit_status


def test_a_tolerated_share_passes_but_the_verdict_stands():
    assert [status(TWO_LEAKS, max_leaked=share) for share in (0, 0.019, 0.02)] == [1, 1, 0]
    report = replace(TWO_LEAKS, gate=Gate(0.02))
    assert (report.verdict, report.clean()) == ("contaminated", TWO_LEAKS.clean())
    assert "in train. The gate passes, since it allows up to 2% leaked clips." in markdown(report)


def test_no_headline_says_clean_above_a_failing_gate():
    report = replace(report_of({"near": [link("2", 0.05)]}, independent=9), gate=Gate(fail_on=["nearby"]))
    terminal.show(report, Console(file=(printed := io.StringIO())))
    first = printed.getvalue().splitlines()[0]
    assert first.startswith("FAILED") and "exit status 1: 1 of 10 clips (10.0%) leak (1 nearby)" in first
    assert markdown(report).startswith("### Lineage audit: failed")
    assert "near matches" not in markdown(report)


def test_the_summary_shows_what_was_skipped_or_assumed():
    report = report_of({}, independent=1, unchecked=[("train", f"{n}.mp4") for n in range(103)])
    text = markdown(replace(report, notes=["data: assumed 25 frames a second <b>"]))
    for fact in ("- `data: assumed 25 frames a second <b>`", "- train `0.mp4`: `cut off`", "and 3 more"):
        assert fact in text


def test_flags_that_chance_explains_pass():
    assert status(report_of({f"{n}": [link("1", n / 1000)] for n in range(1, 9)}, independent=992)) == 0


def test_unchecked_clips_are_a_share_of_their_own_split():
    report = report_of({}, independent=10, unchecked=[("test", "x"), ("train", "y")])
    assert [status(report, max_unchecked=share) for share in (0, 0.05, 0.1)] == [3, 3, 0]
    assert status(replace(TWO_LEAKS, unchecked=report.unchecked), max_leaked=0.5) == 3


def test_resemblances_fail_only_on_request_and_then_leave_the_clean_list():
    scene = link("1", 0.9, "same-scene")
    report = report_of({"near": [link("2", 0.05), scene], "scene": [scene]}, independent=1)
    assert (status(report), status(report, fail_on="Nearby")) == (0, 1)
    assert replace(report, gate=Gate(fail_on=["nearby"])).clean() == ["scene", "own/0.mp4"]
    assert replace(report, gate=Gate(fail_on=["same_scene"])).clean() == ["own/0.mp4"]


@pytest.mark.parametrize(
    "text", ["a.mp4\r\n\r\nb.mp4\r\n", "Test;Train\na.mp4;1.mp4\nb.mp4;", TWO_LEAKS.to_json()]
)
def test_accepted_findings_pass_and_new_ones_do_not(tmp_path, text):
    (tmp_path / "known").write_text(text)
    review = Review.read(None, tmp_path / "known")
    report = review.apply(TWO_LEAKS)
    assert (report.exit_status, len(report.flagged), report.clean()) == (0, 2, TWO_LEAKS.clean())
    worse = report_of({"a.mp4": [link("1.mp4")], "new.mp4": [link("1.mp4")]}, independent=98)
    assert "new.mp4" in review.apply(worse).failures[0]


def test_the_assertion_names_a_leak():
    TWO_LEAKS.assert_clean(max_leaked=0.02)
    with pytest.raises(AssertionError, match=r"2 of 100 clips .* a\.mp4 matches 1\.mp4"):
        TWO_LEAKS.assert_clean()


@pytest.mark.parametrize("gate", [{"max_leaked": 5}, {"max_unchecked": float("nan")}, {"fail_on": ["copy"]}])
def test_a_gate_that_makes_no_sense_is_refused(gate):
    with pytest.raises(AuditError):
        Gate(**gate)


def test_the_summary_cites_the_scan_and_keeps_names_inert():
    sides = [replace(TWO_LEAKS.datasets[0], name="a|`<img>\n"), TWO_LEAKS.datasets[1]]
    text = markdown(replace(TWO_LEAKS, datasets=sides))
    for fact in ("contaminated", "rate of 1%", "lineage-audit 1.0", "`aaaa`", "`bbbb`", "cannot see"):
        assert fact in text
    assert "| train | `` a\\|`<img>\\n `` | 100 |" in text


def test_a_release_check_from_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, test = small_split(tmp_path)
    shutil.copy(train / "0.mp4", test / "leak.mp4")
    first = run("scan", train, test, "--quiet")
    assert (first.exit_code, first.output) == (1, "")
    assert run("scan", train, test, "--max-leaked", "25%").exit_code == 0
    assert Report.load("lineage-report").gate == Gate(0.25)

    # A baseline that the scan rewrote would accept every new leak on the next run.
    refused = run("scan", train, test, "--accept", "lineage-report/matches.csv")
    assert (refused.exit_code, "is an input" in refused.stderr) == (2, True)
    shutil.copy("lineage-report/matches.csv", "known.csv")
    printed = json.loads(run("scan", train, test, "--accept", "known.csv", "--json").stdout)
    assert (printed["verdict"], printed["gate"]["exit_status"]) == ("contaminated", 0)
