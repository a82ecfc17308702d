"""Clips of one source video, or of one declared group, on both sides."""

import csv
import json
import shutil

import numpy as np
import pytest

from benchmarks.footage import footage
from lineage_audit import AuditError, Report, Split, index, scan, split
from lineage_audit.calibration.scenes import Linked, give_away, scenes_a_class
from lineage_audit.datasets import ReadOptions
from lineage_audit.impact import measure_impact
from tests.report.making import lines, run
from tests.scanning.clips import save

# Looking for events too would take most of these tests' time.
QUICKLY = {"detectors": "scene", "workers": 1}


def name(video, take):
    return f"{('run', 'sit')[video % 2]}/video{video}-take{take}.mp4"


def video_of(clip):
    return clip.partition("/")[2].partition("-")[0]


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Two classes of five source videos, each cut into three separate events."""
    root = tmp_path_factory.mktemp("pool")
    for video in range(10):
        for take in range(3):
            save(root / name(video, take), footage(3 * video + take, scene=video, frames=8 + video))
    return root


def listed(folder, is_test):
    for side in ("train", "test"):
        names = [name(v, t) for v in range(10) for t in range(3) if is_test(v, t) == (side == "test")]
        (folder / f"{side}.txt").write_text("\n".join(names))
    return folder / "train.txt", folder / "test.txt"


@pytest.fixture(scope="module")
def leaky(pool, tmp_path_factory):
    """One take of eight videos is in test, with all of the other two."""
    folder = tmp_path_factory.mktemp("leaky")
    lists = listed(folder, lambda video, take: video > 7 or take == 0)
    return (
        lists,
        folder / "out",
        run("scan", *lists, "--root", pool, "--out", folder / "out", "--detectors", "exact,scene"),
    )


def test_scenes_that_tell_labels_fail_the_split_and_leave_its_clean_list(leaky):
    _, out, result = leaky
    report = Report.load(out)
    assert (result.exit_code, report.verdict, report.flagged) == (1, "contaminated", [])
    linked = {f.test: f.train for f in report.clips if f.relationship == "same-scene"}
    assert {test: video_of(train) for test, train in linked.items()} == {
        name(v, 0): f"video{v}" for v in range(8)
    }
    assert set(map(video_of, lines(out / "clean-test.txt"))) == {"video8", "video9"}
    assert len(lines(out / "drop-train.txt")) == 16
    assert len({row["scene"] for row in csv.DictReader(lines(out / "scenes.csv"))}) == 10
    for text in (result.stdout, (out / "summary.md").read_text(), (out / "report.html").read_text()):
        assert "There are 10 scenes, and 57% of test is in one that train has." in text
        assert "Scenes give the answer away" in text


def test_shared_scenes_pass_if_they_are_allowed_or_there_are_no_classes(leaky, pool, tmp_path):
    lists, options = leaky[0], ReadOptions(root=pool)
    allowed = scan(*lists, allow_shared_scenes=True, read_options=options, **QUICKLY)
    unlabelled = scan(*({clip[4:]: pool / clip for clip in lines(side)} for side in lists), **QUICKLY)
    for report in (allowed, unlabelled):
        assert (report.verdict, len(report.clean()), report.counts["same-scene"]) == ("clean", 14, 8)


def test_a_split_by_source_video_is_clean(pool, tmp_path):
    report = scan(
        *listed(tmp_path, lambda video, _: video > 5), read_options=ReadOptions(root=pool), **QUICKLY
    )
    assert (report.verdict, report.scenes.count, report.scenes.held_out[0].shared) == ("clean", 10, 0)


@pytest.mark.parametrize(
    ("scenes", "right", "p_value", "expected"),
    [(20, 50, 0, True), (2, 50, 0, False), (20, 30, 0, False), (20, 50, 0.005, False)],
)
def test_only_sure_links_in_classes_of_many_scenes_tell_labels(scenes, right, p_value, expected):
    spans = scenes_a_class((label, scene % scenes) for label in "ab" for scene in range(100))
    linked = [Linked("a", "ab"[at >= right], p_value) for at in range(50)]
    assert give_away(linked, 60, ["a", "b"] * 100, spans) == expected


def test_an_index_serves_scenes_and_groups(leaky, pool, tmp_path):
    (train, test), options = leaky[0], ReadOptions(root=pool)
    index(train, tmp_path / "train.lineage", read_options=options, workers=1)
    assert scan(tmp_path / "train.lineage", test, read_options=options, **QUICKLY).verdict == "contaminated"
    options = ReadOptions(root=pool, group=r"(video[01])")
    assert scan(tmp_path / "train.lineage", test, read_options=options, **QUICKLY).counts["same-group"] == 2


def test_a_declared_group_on_both_sides_is_a_leak_whatever_the_pictures_show(pool, tmp_path):
    lists, out = listed(tmp_path, lambda video, _: video > 5), tmp_path / "out"
    # The pattern puts the first takes of the videos 1 and 9 together.
    result = run(
        "scan", *lists, "--root", pool, "--group", r"video[19]-(take0)", "--out", out, "--detectors", "exact"
    )
    report = Report.load(out)
    assert (result.exit_code, report.families) == (1, [])
    assert [(f.test, f.relationship, f.train) for f in report.flagged] == [
        (name(9, 0), "same-group", name(1, 0))
    ]
    assert report.flagged[0].train_dataset == str(lists[0])
    assert lines(out / "drop-train.txt") == [name(1, 0)]
    assert name(9, 0) not in lines(out / "clean-test.txt")


def test_split_keeps_scenes_that_would_tell_labels_and_says_so(pool, tmp_path):
    result = split(pool, 0.4, out=tmp_path, **QUICKLY)
    assert result.passes and not set(map(video_of, result.train)) & set(map(video_of, result.test))
    assert sorted(clip[:3] for clip in result.test) == ["run"] * 6 + ["sit"] * 6
    assert "scenes were kept whole" in result.notes[-2] and "too few scenes" in result.notes[-1]
    assert len(lines(tmp_path / "scenes.csv")) == 31
    assert Split.load(tmp_path).scenes == result.scenes


def test_split_never_parts_a_group(pool):
    result = split(
        pool, 0.33, allow_shared_scenes=True, read_options=ReadOptions(group=r"(take\d)"), **QUICKLY
    )
    assert (len(result.test), len({clip[-5] for clip in result.test})) == (10, 1)


def test_the_ranges_of_one_video_are_one_scene(tmp_path):
    for video in range(3):
        frames = np.concatenate([footage(3 * video + shot, frames=12) for shot in range(3)])
        save(tmp_path / f"data/{video}.mp4", frames)
    rows = [f"data/{video}.mp4,{shot / 2},{shot / 2 + 0.4}" for video in range(3) for shot in range(3)]
    for file, some in (("all", rows), ("a", rows[:4]), ("b", rows[4:])):
        (tmp_path / f"{file}.csv").write_text("\n".join(["path,start,end", *some]))
    assert len({clip.partition("@")[0] for clip in split(tmp_path / "all.csv", 0.3, **QUICKLY).test}) == 1
    report = scan(tmp_path / "a.csv", tmp_path / "b.csv", **QUICKLY)
    assert [f.links[0].p_value for f in report.clips if f.relationship == "same-scene"] == [0, 0]


def test_an_episodes_cameras_stay_together_and_doubt_stops_the_split(pool, tmp_path):
    for video in range(0, 10, 2):
        for take in range(3):
            for copy in (f"episodes/{video}/{take}.mp4", f"doubtful/{video % 4}/{take}.mp4"):
                (tmp_path / copy).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(pool / name(video if "episodes" in copy else 0, take), tmp_path / copy)
    result = split(tmp_path / "episodes", 0.4, allow_shared_scenes=True, **QUICKLY)
    assert (len(result.test), len({clip[0] for clip in result.test})) == (6, 2)
    with pytest.raises(AuditError, match=r"--group '\(\.\*\)/'"):
        split(tmp_path / "doubtful", **QUICKLY)


def test_split_can_leave_out_repeats_and_keeps_the_whole_clip(pool, tmp_path):
    save(tmp_path / "a-fragment.mp4", footage(50, frames=60)[20:44])
    save(tmp_path / "whole.mp4", footage(50, frames=60))
    for video in range(3):
        shutil.copy(pool / name(video, 0), tmp_path / f"{video}.mp4")
    result = split(tmp_path, 0.25, remove_repeats=True, detectors="temporal", workers=1)
    assert (result.repeats, len(result.train + result.test)) == (["a-fragment.mp4"], 4)


def test_impact_gives_the_inflation_from_scenes_and_from_groups(leaky, pool, tmp_path):
    (train, test), out, _ = leaky
    # The model is right on the eight clips whose scene it saw, and the reference on none.
    rows = [
        {"video": clip, "label": "x", "prediction": "Xy"[clip[9] in "89"], "reference_pred": "y"}
        for clip in lines(test)
    ]
    (scores := tmp_path / "scores.json").write_text(json.dumps(rows))
    blind = scan(train, test, read_options=ReadOptions(root=pool), detectors="exact", workers=1)
    for report, options in ((out, {}), (blind, {"group": r"(video\d)", "root": pool})):
        impact = measure_impact(report, scores, reference_column="reference_pred", **options)
        assert impact.causes["scenes or groups"].against_reference.inflation.value == pytest.approx(8 / 14)
        assert (impact.causes["events"].clips, impact.groups["unchecked"].clips) == (0, 0)


def test_real_source_videos_are_found(shared):
    """A part of each class, for time."""
    rows = [
        row
        for row in csv.DictReader(lines(shared / "grouped/truth.csv"))
        if row["group"][-2:] in ("11", "12")
    ]
    group = {row["file"]: row["group"] for row in rows}
    paths = [(clip, shared / "grouped/clips" / clip) for clip in group]
    report = scan(dict(paths[1::2]), dict(paths[::2]), **QUICKLY)
    linked = [f for f in report.clips if f.train]
    assert sum(group[f.test] == group[f.train] for f in linked) >= 0.7 * len(report.clips)
    assert all(f.test.split("/")[0] == f.train.split("/")[0] for f in linked)
