import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from lineage_audit.cli import main
from lineage_audit.impact import measure_impact
from lineage_audit.impact.estimates import Sample, contrast
from lineage_audit.report import Finding, Gate, Link, Report, Side, Unchecked


def finding(test, train, split="test"):
    link = Link(train, "train", "rerender", "motion", "motion.field", 0.001, 0.9, (0, 1), (0, 1))
    return Finding.of(test, split, [link] if train else [], 0.01)


def write_report(folder, sources, unchecked=(), others=()):
    """`sources` gives each test clip's train clip, or None if it is independent."""
    clips = [*(finding(*pair) for pair in sources.items()), *others]
    sides = [Side(split, split, 0, "", held_out=True) for split in sorted({clip.split for clip in clips})]
    report = Report(
        0.01, clips, [Unchecked("test", clip, "cut off") for clip in unchecked], sides, [], {}, {}, {}
    )
    (folder / "report.json").write_text(report.to_json())
    return folder / "report.json"


def write_scores(path, values, header="clip,error"):
    path.write_text("\n".join([header, *(f"{clip},{value}" for clip, value in values.items())]))
    return path


def impact(*arguments):
    return CliRunner().invoke(main, ["impact", *map(str, arguments)])


@pytest.fixture
def report(tmp_path):
    return write_report(
        tmp_path, {"x/a.mp4": "1", "x/b.mp4": "2", "x/c.mp4": None, "y/d.mp4": None, "y/e.mp4": None}
    )


ERRORS = {"x/a.mp4": 1, "x/b.mp4": 2, "x/c.mp4": 3, "y/d.mp4": 4, "y/e.mp4": 5}


def test_scores_and_inflation_without_a_reference(report, tmp_path):
    scores = write_scores(tmp_path / "s.csv", ERRORS)
    found = measure_impact(report, scores)
    assert [found.groups[name].score.value for name in ("all", "flagged", "clean")] == [3, 1.5, 4]
    assert {name: group.clips for name, group in found.relationships.items()} == {
        "independent": 3,
        "rerender": 2,
    }
    assert found.against_clean.inflation.value == pytest.approx(4 - 3)
    printed = impact(report, scores)
    assert printed.exit_code == 0
    assert "+25.0% of the clean error" in printed.stdout
    assert "may simply be easier" in printed.stdout
    assert json.loads(impact(report, scores, "--json").stdout)["groups"]["clean"]["score"]["value"] == 4


@pytest.mark.parametrize(("column", "sign"), [("error", 1), ("val_accuracy", -1)])
def test_a_reference_tells_easy_clips_from_remembered_ones(tmp_path, column, sign):
    rng = np.random.default_rng(0)
    leaked = np.arange(400) < 100
    clips = [f"{index}.mp4" for index in range(400)]
    report = write_report(
        tmp_path, {clip: clip if leak else None for clip, leak in zip(clips, leaked, strict=True)}
    )
    difficulty = rng.normal(10, 1, 400) - 2 * leaked

    def scores(name, errors):
        values = dict(zip(clips, sign * (errors + rng.normal(0, 0.1, 400)), strict=True))
        return write_scores(tmp_path / name, values, f"clip,{column}")

    reference = scores("reference.csv", difficulty)
    easy = measure_impact(report, scores("easy.csv", difficulty - 1), reference)
    assert easy.against_clean.inflation.low > 0
    assert easy.against_reference.gap.low < 0 < easy.against_reference.gap.high
    remembered = measure_impact(report, scores("memory.csv", difficulty - 1 - 0.8 * leaked), reference)
    assert remembered.groups["clean"].gain.value == pytest.approx(1, abs=0.03)
    assert remembered.against_reference.inflation.value == pytest.approx(0.25 * 0.8, abs=0.01)
    assert "easier" not in impact(report, tmp_path / "memory.csv", "--reference", reference).stdout


def test_more_renderings_of_the_same_events_add_no_certainty(tmp_path):
    def width(renderings):
        rng = np.random.default_rng(0)
        events = {f"{event}-{n}": str(event) for event in range(20) for n in range(renderings)}
        errors = dict(zip(events, np.repeat(rng.normal(size=20), renderings), strict=True))
        clean = dict.fromkeys(f"clean-{n}" for n in range(50))
        scores = write_scores(tmp_path / "s.csv", errors | dict.fromkeys(clean, 1))
        gap = measure_impact(write_report(tmp_path, events | clean), scores).against_clean.gap
        return gap.high - gap.low

    assert width(25) == pytest.approx(width(1))


def test_the_interval_holds_with_few_flagged_families(monkeypatch):
    monkeypatch.setattr("lineage_audit.measures.estimates.RESAMPLES", 100)
    rng, flagged = np.random.default_rng(0), np.arange(44) < 4
    sample = Sample(np.zeros(44), None, np.arange(44), higher_is_better=False, questions=np.ones(44))
    gaps = [
        contrast(sample, rng.normal(size=44), flagged, ~flagged, flagged | ~flagged).gap for _ in range(150)
    ]
    assert np.mean([gap.low < 0 < gap.high for gap in gaps]) > 0.92


def test_one_flagged_family_gives_no_interval(tmp_path):
    report = write_report(tmp_path, dict(zip(ERRORS, ["1", "1", None, None, None], strict=True)))
    printed = impact(report, write_scores(tmp_path / "s.csv", ERRORS)).stdout
    assert "+1.000 [no interval]" in printed
    assert "flattered" not in printed


@pytest.mark.parametrize(
    ("source", "said"), [(None, "No scored clip was flagged"), ("1", "No scored clip is clean")]
)
def test_nothing_to_compare(tmp_path, source, said):
    scores = write_scores(tmp_path / "s.csv", ERRORS)
    printed = impact(write_report(tmp_path, dict.fromkeys(ERRORS, source)), scores, "--reference", scores)
    assert printed.exit_code == 0
    assert said in printed.stdout


def test_unchecked_clips_are_never_clean(tmp_path):
    sources = {"x/a.mp4": "1", "x/b.mp4": "2", "x/c.mp4": None, "y/d.mp4": None}
    report = write_report(tmp_path, sources, unchecked=["x/b.mp4", "y/d.mp4", "y/e.mp4"])
    found = measure_impact(report, write_scores(tmp_path / "s.csv", ERRORS))
    scores = {name: group.score.value for name, group in found.groups.items()}
    assert scores == {"all": 3, "flagged": 1.5, "clean": 3, "unchecked": 4.5}
    assert found.relationships["independent"].clips == 1


def test_clips_that_the_gate_fails_on_were_checked_all_the_same(tmp_path):
    near = Link("1", "train", "nearby", "motion", "motion.field", 0.05, 0.9, (0, 1), (0, 1))
    path = write_report(tmp_path, {"x/c.mp4": None}, others=[Finding.of("x/a.mp4", "test", [near], 0.01)])
    found = measure_impact(
        replace(Report.load(path), gate=Gate(fail_on="nearby")), write_scores(tmp_path / "s.csv", ERRORS)
    )
    assert {name: group.clips for name, group in found.groups.items() if group.clips} == {
        "all": 2,
        "counted": 1,
        "clean": 1,
    }
    assert found.against_clean.inflation.value == 1


@pytest.mark.parametrize(
    "rows",
    [
        "clip,correct a,True a,TRUE a,false c,False",
        "clip,label,prediction a,3,3.0 a,Cat,cat a,1,2 c,dog,",
        "video_id,videoID,question,answer,response 1,a,q1,A,A 1,a,q2,B,B 1,a,q3,C,A 2,c,q1,D,A",
    ],
)
def test_results_are_taken_as_they_come_and_each_question_counts_once(report, tmp_path, rows):
    (scores := tmp_path / "s.csv").write_text(rows.replace(" ", "\n"))
    found = measure_impact(report, scores)
    assert (found.groups["all"].score.value, found.higher_is_better) == (0.5, True)
    assert found.against_clean.inflation.value == pytest.approx(0.5)


def test_scenes_that_leave_no_clean_clips_are_set_against_the_reference_alone(tmp_path):
    scene = Link("1", "train", "same-scene", "scene", "scene", 1e-6, 0.9, (0, 1), (0, 1))
    path = write_report(
        tmp_path, {"a": "1"}, others=[Finding.of(f"{n}", "test", [scene], 0.01) for n in range(3)]
    )
    scores = write_scores(
        tmp_path / "s.csv", {"a": "1,0", "0": "1,0", "1": "1,0", "2": "1,1"}, "clip,correct,before"
    )
    found = measure_impact(
        replace(Report.load(path), gate=Gate(fail_on="same-scene")), scores, reference_column="before"
    )
    parts = {name: cause.against_reference.inflation.value for name, cause in found.causes.items()}
    assert (parts, found.against_reference.inflation.value) == (
        {"events": 0.25, "scenes or groups": 0.5},
        0.75,
    )


def test_splits_that_share_ids_are_kept_apart(tmp_path):
    report = write_report(tmp_path, dict.fromkeys(ERRORS), others=[finding("x/a.mp4", "1", "validation")])
    scores = write_scores(tmp_path / "s.csv", ERRORS)
    assert "--split; the report has test, validation" in impact(report, scores).stderr
    assert measure_impact(report, scores, split="test").groups["clean"].clips == 5
    assert measure_impact(report, scores, split="validation").groups["flagged"].clips == 1


def test_ids_that_do_not_match_are_named(tmp_path):
    report = write_report(tmp_path, {"x/a.mp4": "1", "y/a.mp4": None, "x/b.mp4": None, "x/c.mp4": None})
    scores = write_scores(tmp_path / "s.csv", {"a.mp4": 1, "x/b.mp4": 2, "z/c.mp4": 3, "\x1b[31mred": 4})
    printed = impact(report, scores)
    assert printed.exit_code == 0
    assert "or several (3): a.mp4, z/c.mp4, \\x1b[31mred" in printed.stderr
    assert "not scored (3): x/a.mp4, x/c.mp4, y/a.mp4" in printed.stderr


@pytest.mark.parametrize(
    "text",
    [
        "Run 7\r\n\r\nClip;Error\r\nx/a.mp4;1,0\r\nx/b.mp4;2,0\r\n;\r\nx/c.mp4;3\r\ny/d.mp4;4\r\ny/e.mp4;5",
        "\n".join(
            json.dumps({"video": clip, "label": "cat", "mse": value}) for clip, value in ERRORS.items()
        ),
        json.dumps({clip: {"error": value} for clip, value in ERRORS.items()}),
        ",file,loss\n0,./x/a.mp4,1\n1,C:\\data\\test\\x\\b.mp4,2\n2,x/c,3\n3,d.mp4,4\n4,e,5",
    ],
    ids=["spreadsheet", "json lines", "json object", "other spellings of the ids"],
)
def test_files_as_they_are_really_saved(report, tmp_path, text):
    (tmp_path / "s").write_text(text, newline="")
    clean = measure_impact(report, write_scores(tmp_path / "s.csv", ERRORS))
    assert repr(measure_impact(report, tmp_path / "s").groups) == repr(clean.groups)


def test_both_models_in_one_file(report, tmp_path):
    values = {clip: f"{value},5" for clip, value in ERRORS.items()}
    scores = write_scores(tmp_path / "s.csv", values, "clip,ours,baseline")
    found = measure_impact(report, scores, column="Ours", reference_column="baseline", higher_is_better=False)
    assert found.against_reference.gap.value == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clip,error\n", "there are no rows"),
        ("clip,error\nx/a.mp4,nan", "line 2: error should be a number"),
        ("clip,error\nx/a.mp4,1\na,2", "line 3: a is the same clip as an earlier x/a.mp4"),
        ("clip,error\nq.mp4,1", "this file has q.mp4, the report has x/a.mp4"),
        ("clip,error,psnr\nx/a.mp4,1,2", "--column (found: error, psnr)"),
        ("clip,quality\nx/a.mp4,1", "--higher-is-better or --lower-is-better"),
        ("clip,error_score\nx/a.mp4,1", "--higher-is-better or --lower-is-better"),
    ],
)
def test_a_bad_file_gets_its_cause(report, tmp_path, text, cause):
    (tmp_path / "s.csv").write_text(text)
    printed = impact(report, tmp_path / "s.csv")
    assert printed.exit_code == 2
    assert cause in printed.stderr


@pytest.mark.parametrize(
    ("values", "header", "cause"),
    [
        ({"x/a.mp4": 1}, "clip,error", "no result for 4 of the scored clips"),
        (ERRORS, "clip,psnr", "different measures"),
    ],
)
def test_a_reference_must_be_comparable(report, tmp_path, values, header, cause):
    reference = write_scores(tmp_path / "r.csv", values, header)
    printed = impact(report, write_scores(tmp_path / "s.csv", ERRORS), "--reference", reference)
    assert printed.exit_code == 2
    assert cause in printed.stderr
