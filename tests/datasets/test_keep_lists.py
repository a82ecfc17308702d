"""Every keep-list that is written selects the same clips when it is read back."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from lineage_audit.datasets import ReadOptions, open_dataset, write_keep_list
from lineage_audit.errors import AuditError
from tests.datasets.making import footage, ids, write, write_tar, write_video
from tests.datasets.test_containers import write_robomimic
from tests.datasets.test_lerobot import write_lerobot


def lerobot(root):
    write_lerobot(root, "v3.0")
    return root


def array(root):
    np.save(root / "a.npy", np.array([footage(seed) for seed in range(3)]))
    return root / "a.npy"


def phyworld(root):
    with h5py.File(root / "a.hdf5", "w") as file:
        rows = file.create_dataset("video_streams/00000", (3,), h5py.vlen_dtype(np.uint8))
        for row in range(3):
            rows[row] = np.frombuffer(b"video", np.uint8)
    return root / "a.hdf5"


def maniskill(root):
    with h5py.File(root / "a.h5", "w") as file:
        for episode in range(3):
            file[f"traj_{episode}/obs/sensor_data/base/rgb"] = footage(episode)
            file[f"traj_{episode}/actions"] = np.zeros((11, 2))
    write(root / "a.json", json.dumps({"episodes": [{"episode_id": episode} for episode in range(3)]}))
    return root / "a.h5"


def mixed(root):
    """Shards that use the same keys, beside a loose file."""
    video = write_video(root / "loose.mp4").read_bytes()
    for shard in range(2):
        write_tar(root / f"{shard}.tar", [(f"{key}.mp4", video) for key in "abc"])
    return root


def robomimic(root):
    return write_robomimic(root / "lift.hdf5")


def rlds(root):
    return f"{Path(__file__).parent}/written/rlds/arm/1.0.0::train"


@pytest.mark.parametrize("make", [lerobot, array, phyworld, maniskill, mixed, robomimic, rlds])
def test_a_keep_list_is_read_back(tmp_path, make):
    (tmp_path / "data").mkdir()
    dataset = open_dataset(source := make(tmp_path / "data"))
    written = write_keep_list(dataset, kept := ids(dataset)[::2], tmp_path / "out", "keep-test")
    again = open_dataset(written, ReadOptions(root=str(source).removesuffix("::train")))
    assert (ids(again), again.unreadable) == (kept, {})


def test_a_keep_list_of_another_dataset_is_not_passed(tmp_path):
    options = ReadOptions(root=lerobot(tmp_path / "data"))
    found = open_dataset(write(tmp_path / "keep.json", "[0, 77]"), options)
    assert (len(found.clips), len(found.unreadable)) == (1, 1)
    with pytest.raises(AuditError):
        open_dataset(write(tmp_path / "other.json", '{"size": 3}'), options)
