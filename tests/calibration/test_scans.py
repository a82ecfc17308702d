"""One leak must not hide another, through real video."""

import h5py
import numpy as np

from benchmarks.footage import footage
from lineage_audit import scan
from lineage_audit.simulate import Collision, draw_look, encode, render
from tests.scanning.clips import save


def test_events_that_are_each_rendered_many_times_form_their_families(tmp_path):
    rng = np.random.default_rng(1)
    (clips := tmp_path / "clips").mkdir()
    for number in range(3):
        event = Collision().draw(rng)
        for version in range(12):
            look = draw_look(rng, "recoloured+background+rotated_zoomed")
            encode(render(event, look), clips / f"{number}-{version}.mp4")
    report = scan(clips, workers=1)
    assert len(report.flagged) >= 33 and report.verdict == "contaminated"
    assert sorted({clip[0] for _, clip in family}.pop() for family in report.families) == ["0", "1", "2"]
    assert all(len({clip[0] for _, clip in family}) == 1 for family in report.families)


def test_a_clips_p_value_does_not_depend_on_what_else_has_leaked(tmp_path):
    train = {str(n): save(tmp_path / f"train/{n}.mp4", footage(n, scene=0, frames=24)) for n in range(8)}
    leaks = {str(n): save(tmp_path / f"test/{n}.mp4", footage(n, scene=n + 1, frames=24)) for n in range(8)}
    alone, among = (scan(train, test, workers=1).clips[0] for test in ({"0": leaks["0"]}, leaks))
    assert alone == among and alone.flagged and alone.p_value > 0


def episodes(path, tables):
    with h5py.File(path, "w") as file:
        for number, rows in enumerate(tables):
            # The pictures are noise, so only the states can tell.
            frames = np.random.default_rng([len(tables), number]).integers(0, 255, (len(rows), 16, 16, 3))
            file[f"data/demo_{number}/obs/image"] = frames.astype(np.uint8)
            file[f"data/demo_{number}/states"] = rows
    return path


def test_a_late_excerpt_of_a_long_recording_that_is_in_train_twice_is_found(tmp_path):
    long = np.random.default_rng(0).normal(size=(1500, 4)).cumsum(axis=0)
    train = episodes(tmp_path / "train.hdf5", [long, long[5:]])
    (finding,) = scan(train, episodes(tmp_path / "test.hdf5", [long[1300:1400]]), detectors="states").flagged
    assert len(finding.matches) == 2
    assert finding.train_span[0] > 12 * (finding.train_span[1] - finding.train_span[0])


def test_separate_takes_of_one_task_are_each_others_runners_up(tmp_path):
    rng = np.random.default_rng(0)
    task = np.sin(np.linspace(0, 3, 40)[:, None] * [1, 2, 3, 4])
    takes = task + 0.012 * rng.normal(size=(61, 40, 4)).cumsum(axis=1)
    train, test = episodes(tmp_path / "train.hdf5", takes[:31]), episodes(tmp_path / "test.hdf5", takes[31:])
    assert len(scan(train, test, detectors="states", false_removal_rate=0.05).flagged) <= 3
