"""RLDS, Zarr, and the HDF5 layouts of simulators."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

from lineage_audit.datasets import declared_splits, open_dataset, write_keep_list
from lineage_audit.datasets.zarr_arrays import OLD_LIBRARY
from lineage_audit.errors import AuditError
from tests.datasets.making import footage, ids, picture, read, sent, shows, write, write_video
from tests.datasets.written.make import frames

WRITTEN = Path(__file__).parent / "written"


def kept(dataset, clips, folder):
    return write_keep_list(dataset, clips, folder, "keep").read_text()


def test_rlds_as_tensorflow_datasets_writes_it(tmp_path):
    splits = declared_splits(WRITTEN / "rlds/arm/1.0.0")
    assert (ids(splits["train"]), ids(splits["val"])) == (
        [f"train/{n}" for n in range(4)],
        ["val/0", "val/1"],
    )
    assert not splits["train"].unreadable
    clip = sent(splits["train"].clips[3])
    assert {view.name: shows(view, frames(3)) for view in clip.views} == dict.fromkeys(
        ["depth", "image", "packed", "plain"], True
    )
    assert clip.label == "task 3"
    assert clip.states().tolist() == [[3, time] for time in range(4)]
    assert clip.actions().tolist() == [[-900, 0.5, time] for time in range(4)]
    assert kept(splits["train"], ["train/0", "train/2", "train/3"], tmp_path) == "train[0:1]+train[2:4]\n"


def test_rlds_shards_that_are_cut_off_or_missing(tmp_path):
    root = Path(shutil.copytree(WRITTEN / "rlds/arm/1.0.0", tmp_path / "arm"))
    first, second, *val = sorted(root.glob("*.tfrecord-*"))
    write(first, first.read_bytes()[:-100])
    for shard in [second, *val]:
        shard.unlink()
    dataset = open_dataset(root)
    assert (ids(dataset), list(dataset.unreadable)) == (["train/0"], ["train/1", "train/2", "train/3"])
    assert "cut off" in dataset.unreadable["train/1"]
    assert "the split val is declared, but has no files" in dataset.notes[1]


def test_an_rlds_feature_that_may_hold_frames_and_is_not_read(tmp_path):
    described = Path(shutil.copytree(WRITTEN / "rlds/arm/1.0.0", tmp_path / "arm")) / "features.json"
    steps = json.loads(described.read_text())["featuresDict"]["features"]["steps"]
    ragged = {
        "pythonClassName": "Sequence",
        "sequence": {"feature": {"pythonClassName": "Video", "video": {}}},
    }
    write(
        described,
        json.dumps({"type": "FeaturesDict", "content": {"features": {"steps": steps, "takes": ragged}}}),
    )
    dataset = open_dataset(described.parent)
    assert (len(dataset.clips), dataset.unreadable.keys()) == (6, {"train/takes", "val/takes"})


@pytest.mark.parametrize(("storage", "prefix"), [("hdf5", "main_data.hdf5/"), ("arrow", ""), ("parquet", "")])
def test_minari_as_it_writes_itself(tmp_path, storage, prefix):
    dataset = open_dataset(WRITTEN / f"minari/{storage}-v0")
    assert (ids(dataset), dataset.unreadable) == ([f"data/{prefix}episode_{n}" for n in range(2)], {})
    clip = sent(dataset.clips[1])
    assert [(view.name, shows(view, frames(1))) for view in clip.views] == [("pixels", True)]
    assert (clip.states().tolist(), clip.actions().tolist()) == ([[1, 1]] * 4, [[0], [1], [2]])
    assert (clip.label, kept(dataset, [clip.id], tmp_path)) == (f"{storage}-v0", "[1]\n")


LENGTHS = [9, 14]


def write_buffer(store, version=2, cameras=True, **frame_options):
    """With whichever release of the library is installed. Diffusion Policy and UMI use release 2."""
    if OLD_LIBRARY and version == 3:
        pytest.skip("this release of zarr has no format 3")
    group = zarr.open_group(str(store), mode="w", **({} if OLD_LIBRARY else {"zarr_format": version}))
    add = group.create_dataset if OLD_LIBRARY else group.create_array
    steps = np.arange(sum(LENGTHS))
    add("meta/episode_ends", data=np.cumsum(LENGTHS))
    add("data/action", data=np.stack([steps, -steps], 1))
    add("data/timestamp", data=1e9 + steps / 4)
    if cameras:
        joined = np.concatenate([footage(seed, length) for seed, length in enumerate(LENGTHS)])
        add("data/img", data=joined, **({"chunks": (4, 48, 32, 3)} | frame_options))
    return store


@pytest.mark.parametrize(("version", "options"), [(2, {}), (3, {"shards": (8, 48, 64, 3)})])
def test_a_zarr_replay_buffer(tmp_path, version, options):
    dataset = open_dataset(write_buffer(tmp_path / "a.zarr", version, **options))
    assert (ids(dataset), dataset.unreadable) == (["episode_0", "episode_1"], {})
    clip = sent(dataset.clips[1])
    assert shows(clip.views[0], footage(1, 14))
    assert [frame.time for frame in clip.views[0].frames(span=(0.5, 1))] == [0.5, 0.75, 1]
    assert clip.actions()[:, 0].tolist() == list(range(9, 23))
    assert kept(dataset, [clip.id], tmp_path) == "[1]\n"


def test_a_zipped_replay_buffer(tmp_path):
    zipped = shutil.make_archive(tmp_path / "dataset.zarr", "zip", write_buffer(tmp_path / "a"))
    dataset = open_dataset(zipped)
    assert (len(dataset.clips), dataset.unreadable) == (2, {})
    assert shows(sent(dataset.clips[1]).views[0], footage(1, 14))
    assert kept(dataset, ids(dataset)[:1], tmp_path) == "[0]\n"


def test_umis_jpeg_xl_frames(tmp_path, monkeypatch):
    codecs = pytest.importorskip("imagecodecs.numcodecs")
    codecs.register_codecs(verbose=False)
    packing = {"compressor" if OLD_LIBRARY else "compressors": codecs.Jpegxl(level=99, effort=1)}
    store = write_buffer(tmp_path / "a.zarr", chunks=(1, 48, 64, 3), **packing)
    with monkeypatch.context() as patch:
        patch.setattr("lineage_audit.datasets.zarr_arrays.find_spec", lambda name: None)
        with pytest.raises(AuditError, match="`codecs` extra"):
            open_dataset(store)
    assert shows(open_dataset(store).clips[0].views[0], footage(0, 9))


def test_a_changed_or_missing_chunk_is_noticed(tmp_path):
    first, second = (clip.views[0] for clip in open_dataset(write_buffer(tmp_path / "a.zarr")).clips)
    stamps = first.stamp(), second.stamp()
    (tmp_path / "a.zarr/data/img/4.0.1.0").unlink()
    assert (first.stamp() == stamps[0], second.stamp() == stamps[1]) == (True, False)
    assert read(second)[1] == "the chunk 4.0.1.0 is missing"


def test_zarr_that_is_not_read_is_unchecked(tmp_path):
    write_video(write_buffer(tmp_path / "a.zarr") / "stray.mp4")
    zarr.save_array(str(tmp_path / "b.zarr"), footage())
    described = write_buffer(tmp_path / "c.zarr") / "data/img/.zarray"
    write(described, json.dumps(json.loads(described.read_text()) | {"filters": [{"id": "pickle"}]}))
    dataset = open_dataset(tmp_path)
    assert ids(dataset) == ["a.zarr/episode_0", "a.zarr/episode_1", "a.zarr/stray.mp4"]
    assert dataset.unreadable.keys() == {"b.zarr/", "c.zarr/"}
    assert "pickled" in dataset.unreadable["c.zarr/"]


def test_a_replay_buffer_beside_its_videos(tmp_path):
    write_buffer(tmp_path / "replay_buffer.zarr", cameras=False)
    for episode in range(2):
        for camera in range(2):
            write(tmp_path / f"videos/{episode}/{camera}.mp4", b"x")
    dataset = open_dataset(tmp_path)
    assert ([len(clip.views) for clip in dataset.clips], dataset.unreadable) == ([2, 2], {})


def test_maniskill(tmp_path):
    with h5py.File(tmp_path / "trajectory.rgbd.h5", "w") as file:
        for n in range(2):
            file[f"traj_{n}/obs/sensor_data/base_camera/rgb"] = footage(n)
            file[f"traj_{n}/obs/sensor_data/base_camera/depth"] = footage(n)[..., :1].astype(np.int16)
            file[f"traj_{n}/obs/sensor_param/base_camera/intrinsic_cv"] = np.zeros((12, 3, 3))
            file[f"traj_{n}/env_states/actors/cube"] = np.full((12, 13), n)
            file[f"traj_{n}/env_states/articulations/panda"] = np.full((12, 31), n)
            file[f"traj_{n}/actions"] = np.zeros((11, 7))
    described = {"env_info": {"env_id": "PickCube-v1", "env_kwargs": {"sim_config": {"control_freq": 5}}}}
    write(
        tmp_path / "trajectory.rgbd.json",
        json.dumps(described | {"episodes": [{"episode_id": n} for n in range(3)]}),
    )
    dataset = open_dataset(tmp_path / "trajectory.rgbd.h5")
    clip = sent(dataset.clips[1])
    assert [shows(view, footage(1)) for view in clip.views] == [True, True]
    assert (clip.label, read(clip.views[1])[0][5].time, clip.states().sum()) == ("PickCube-v1", 1, 12 * 44)
    assert list(dataset.unreadable) == ["trajectory.rgbd.h5/traj_2"]
    assert json.loads(kept(dataset, [clip.id], tmp_path)) == described | {"episodes": [{"episode_id": 1}]}


def test_robomimic_with_nested_stacked_and_encoded_cameras(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["data/demo_0/obs/camera/image/left"] = footage(0)
        file["data/demo_0/obs/jpeg"] = np.array([picture(frame, "JPEG") for frame in footage(1)])
        file["data/demo_0/obs/pair"] = np.stack([footage(2), footage(3)], 1)
        file["data/demo_1/obs/flow"] = np.zeros((12, 2, 2, 32, 32, 2))
        file["data/demo_2/obs/loop"] = file.create_group("data/demo_2/obs")
    dataset = open_dataset(tmp_path)
    (clip,) = dataset.clips
    assert [view.name for view in clip.views] == ["camera/image/left", "jpeg", "pair/0", "pair/1"]
    assert all(shows(view, footage(seed)) for seed, view in enumerate(clip.views))
    assert "may hold frames" in dataset.unreadable["a.hdf5/demo_1"]
    assert "over the limit" in dataset.unreadable["a.hdf5/demo_2"]


@pytest.mark.parametrize("cameras", [["_img"], ["_img_cam0", "_img_cam1"]])
def test_physion(tmp_path, cameras):
    (tmp_path / "Drop").mkdir()
    with h5py.File(tmp_path / "Drop/0000.hdf5", "w") as file:
        for time in range(12):
            for seed, camera in enumerate([*cameras, "_id"]):
                file[f"frames/{time:04d}/images/{camera}"] = np.frombuffer(
                    picture(footage(seed)[time]), np.uint8
                )
            file[f"frames/{time:04d}/objects/positions"] = np.full((2, 3), time)
    (clip,) = map(sent, open_dataset(tmp_path).clips)
    assert [shows(view, footage(seed)) for seed, view in enumerate(clip.views)] == [True] * len(cameras)
    assert (clip.label, clip.states().tolist()) == ("Drop", [[time] * 6 for time in range(12)])


def test_a_mix_of_published_formats_is_read_whole(shared):
    dataset = open_dataset(shared / "cases/robot-formats/train")
    assert (len(dataset.clips), dataset.unreadable) == (31, {})
    lengths = {
        clip.id: len(read(clip.views[0])[0]) for clip in dataset.clips if not clip.id.startswith("droid")
    }
    assert [lengths[id_] for id_ in ("dp/replay.zarr/episode_0", "mcap/ep4.mcap", "rosbag/ep5.bag")] == [
        143,
        132,
        150,
    ]
