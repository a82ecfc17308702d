"""Recorded states at other rates, without pictures, and in an index."""

import h5py
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from lineage_audit import AuditError, index, scan
from tests.scanning.clips import small_split


def take(seed, steps=160):
    """One task, with a pause, and an operator's wobble on top."""
    task, wobble = (np.random.default_rng(each).normal(size=(steps, 7)) for each in (0, [1, seed]))
    speeds = gaussian_filter1d(task + 0.3 * wobble, 4, axis=0)
    speeds[60:90] *= 0.01
    return speeds.cumsum(axis=0)


def without_idle(rows):
    moves = np.linalg.norm(np.diff(rows, axis=0), axis=1)
    return rows[1:][moves > np.quantile(moves, 0.35)]


def resampled(rows):
    return np.column_stack([np.interp(np.arange(0, len(rows) - 1, 0.7), range(len(rows)), q) for q in rows.T])


EDITS = [
    lambda rows: rows,
    lambda rows: rows[::2],
    lambda rows: rows[3::5],
    lambda rows: rows[35:140:3],
    without_idle,
    lambda rows: without_idle(rows)[::2],
    resampled,
]


def episodes(path, recordings):
    with h5py.File(path, "w") as file:
        for number, rows in enumerate(recordings):
            file[f"data/demo_{number}/states"] = np.column_stack([np.arange(len(rows)) / 20, rows])
    return path


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    root = tmp_path_factory.mktemp("states")
    tests = [edit(take(first + number)) for first in (0, 100) for number, edit in enumerate(EDITS)]
    return episodes(root / "train.hdf5", map(take, range(40))), episodes(root / "test.hdf5", tests)


def test_states_match_at_any_rate_with_no_images_and_from_an_index(split, tmp_path):
    train, test = split
    index(train, tmp_path / "train.lineage", states=True, workers=1)
    for source, out in ((train, tmp_path / "report"), (tmp_path / "train.lineage", None)):
        report = scan(source, test, workers=1, out=out)
        assert {f.test: f.train for f in report.flagged} == {
            f"test.hdf5/demo_{number}": f"train.hdf5/demo_{number}" for number in range(len(EDITS))
        }
        assert (len(report.clips), report.unchecked) == (2 * len(EDITS), [])
    excerpt = next(f for f in report.flagged if f.test.endswith("_3"))
    assert excerpt.train_span == pytest.approx((35 / 20, 138 / 20), abs=0.1)


def test_clips_with_nothing_in_common_to_compare_are_not_clean(split, tmp_path):
    videos, _ = small_split(tmp_path, train=1, test=0)
    for sides in ((videos, split[1]), (split[1], videos)):
        report = scan(*sides, workers=1)
        assert (report.verdict, len(report.unchecked)) == ("incomplete", 2 * len(EDITS))
    with pytest.raises(AuditError, match="--states"):
        index(split[0], tmp_path / "train.lineage", workers=1)
