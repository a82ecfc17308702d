import io
import json
import tarfile

import h5py
import numpy as np
import pytest

from lineage_audit.datasets import ReadOptions, declared_splits, open_dataset, write_keep_list
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.errors import AuditError
from tests.datasets.making import (
    footage,
    ids,
    picture,
    read,
    sent,
    shows,
    upright,
    write,
    write_tar,
    write_video,
)

CLIPS = np.array([footage(seed) for seed in range(6)])


def write_robomimic(path):
    with h5py.File(path, "w") as file:
        for demo in range(3):
            for group in ["obs", "next_obs"]:
                file.create_dataset(
                    f"data/demo_{demo}/{group}/agentview", data=CLIPS[demo], compression="gzip"
                )
                file[f"data/demo_{demo}/{group}/wrist"] = CLIPS[demo + 3]
                file[f"data/demo_{demo}/{group}/eef_pos"] = np.zeros((12, 3))
            file[f"data/demo_{demo}/actions"] = np.full((12, 7), demo, np.float32)
        file["mask/train"], file["mask/valid"] = np.array([b"demo_0", b"demo_2"]), np.array([b"demo_1"])
        file["mask/half_train"] = np.array([b"demo_2"])
    return path


@pytest.mark.parametrize("batch", ["/00000", ""])
def test_phyworld(tmp_path, batch):
    videos = [write_video(tmp_path / f"{row}.mp4", CLIPS[row]) for row in range(2)]
    positions = np.random.default_rng(0).random((2, 12, 2, 2))
    with h5py.File(tmp_path / "any.name", "w") as file:
        rows = file.create_dataset(f"video_streams{batch}", (2,), h5py.vlen_dtype(np.uint8))
        for row, video in enumerate(videos):
            rows[row] = np.frombuffer(video.read_bytes(), np.uint8)
        file[f"position_streams{batch}"] = positions
    dataset = open_dataset(tmp_path / "any.name")
    assert ids(dataset) == [f"any.name{batch}/0", f"any.name{batch}/1"]
    clip = sent(dataset.clips[1])
    assert shows(clip.views[0], CLIPS[1])
    assert clip.views[0].digest() == VideoFile(videos[1]).digest()
    assert np.array_equal(clip.states(), positions[1].reshape(12, 4))
    kept = json.loads(write_keep_list(dataset, [clip.id], tmp_path, "keep").read_text())
    assert kept == ({"00000": [1]} if batch else [1])


def test_robomimic(tmp_path):
    path = write_robomimic(tmp_path / "lift.hdf5")
    splits = declared_splits(path)
    assert {split: ids(dataset) for split, dataset in splits.items()} == {
        "train": ["lift.hdf5/demo_0", "lift.hdf5/demo_2"],
        "val": ["lift.hdf5/demo_1"],
    }
    clip = sent(open_dataset(f"{path}::valid").clips[0])
    assert [view.name for view in clip.views] == ["agentview", "wrist"]
    assert shows(clip.views[1], CLIPS[4])
    assert np.array_equal(clip.states(), np.ones((12, 7)))
    assert ids(open_dataset(f"{path}::half_train")) == ["lift.hdf5/demo_2"]
    assert write_keep_list(splits["train"], ["lift.hdf5/demo_2"], tmp_path, "keep").read_text() == "demo_2\n"


def test_robomimic_has_the_rate_that_it_was_controlled_at(tmp_path):
    path = write_robomimic(tmp_path / "lift.hdf5")
    assert "20 frames a second is assumed" in open_dataset(path).notes[0]
    with h5py.File(path, "a") as file:
        file["data"].attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 5}})
    dataset = open_dataset(path)
    assert (read(dataset.clips[0].views[0])[0][5].time, dataset.notes) == (1, [])


def test_a_list_of_clip_ids_selects_from_any_dataset(tmp_path):
    options = ReadOptions(root=write_robomimic(tmp_path / "lift.hdf5"))
    dataset = open_dataset(write(tmp_path / "a.txt", "lift.hdf5/demo_1\nlift.hdf5/demo_9\n"), options)
    assert (ids(dataset), list(dataset.unreadable)) == (["lift.hdf5/demo_1"], ["lift.hdf5/demo_9"])


def test_a_file_that_was_read_can_be_rewritten_and_is_read_afresh(tmp_path):
    path = write_robomimic(tmp_path / "lift.hdf5")
    assert shows(open_dataset(path).clips[0].views[0], CLIPS[0])
    with h5py.File(path, "w") as file:
        file["data/demo_0/obs/agentview"] = CLIPS[5]
    assert shows(open_dataset(path).clips[0].views[0], CLIPS[5])


@pytest.mark.parametrize("compressed", [False, True])
def test_aloha(tmp_path, compressed):
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        for camera, frames in zip(["top", "wrist"], CLIPS, strict=False):
            rows = [list(picture(frame, "JPEG").ljust(3000, b"\0")) for frame in frames]
            file[f"observations/images/{camera}"] = np.array(rows, np.uint8) if compressed else frames
        file["observations/qpos"], file["action"] = np.ones((12, 14)), np.zeros((12, 14))
    (clip,) = map(sent, open_dataset(tmp_path).clips)
    assert clip.id == "episode_0.hdf5"
    assert [shows(view, frames) for view, frames in zip(clip.views, CLIPS, strict=False)] == [True, True]
    assert clip.views[0].digest() != clip.views[1].digest()
    assert (clip.states().mean(), clip.actions().mean()) == (1, 0)


def test_an_aloha_episode_without_images_is_its_recording(tmp_path):
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["observations/qpos"] = np.ones((12, 14))
    (clip,) = open_dataset(tmp_path).clips
    assert (clip.views, clip.states().shape, clip.step_rate) == ((), (12, 14), 50)


@pytest.mark.parametrize("way", ["link", "soft link to a link", "virtual", "raw", "loop"])
def test_hdf5_never_leads_into_another_file(tmp_path, way):
    other = str(write_robomimic(tmp_path / "other.hdf5"))
    camera = "data/demo_0/obs/wrist"
    with h5py.File(write_robomimic(tmp_path / "a.hdf5"), "a") as file:
        del file[camera]
        file["outside"] = h5py.ExternalLink(other, "/")
        if way == "virtual":
            layout = h5py.VirtualLayout(CLIPS[0].shape, np.uint8)
            layout[:] = h5py.VirtualSource(other, camera, CLIPS[0].shape)
            file.create_virtual_dataset(camera, layout)
        elif way == "raw":
            file.create_dataset(camera, CLIPS[0].shape, np.uint8, external=[(other, 0, CLIPS[0].size)])
        elif way == "link":
            file[camera] = h5py.ExternalLink(other, camera)
        else:
            file[camera] = h5py.SoftLink(f"/{camera}" if way == "loop" else f"/outside/{camera}")
    dataset = open_dataset(tmp_path / "a.hdf5")
    assert ids(dataset) == ["a.hdf5/demo_1", "a.hdf5/demo_2"]
    assert "other file" in dataset.unreadable["a.hdf5/demo_0"]


@pytest.mark.parametrize("shape", [(2, 40_000, 40_000, 3), (10**9, 8, 8, 3), (10**6, 1080, 1920, 3)])
def test_a_small_file_that_declares_a_vast_array_is_refused(tmp_path, shape):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.create_dataset("observations/images/top", shape, np.uint8, chunks=(1, 8, 8, 3))
    frames, cause = read(open_dataset(tmp_path).clips[0].views[0])
    assert not frames
    assert "over the limit" in cause


def test_webdataset(tmp_path):
    left, right = (write_video(tmp_path / f"{n}.mp4", CLIPS[n]).read_bytes() for n in range(2))
    array = io.BytesIO()
    np.save(array, CLIPS[2])
    members = [
        ("a/b.left.mp4", left),
        ("a/b.right.mp4", right),
        ("a/b.cls", b"7"),
        ("../up.mp4", left),
        ("hard.mp4", (tarfile.LNKTYPE, "a/b.right.mp4")),
        ("soft.mp4", (tarfile.SYMTYPE, str(tmp_path / "0.mp4"))),
        ("raw.npy", array.getvalue()),
        *((f"still.{number}.png", picture(frame)) for number, frame in enumerate(CLIPS[3])),
    ]
    write_tar(tmp_path / "s-08.tar", members)
    dataset = open_dataset(f"{tmp_path}/s-{{08..09}}.tar")
    expected = {"../up": [0], "a/b": [0, 1], "hard": [1], "raw": [2], "still": [3]}
    assert ids(dataset) == [f"s-08.tar/{key}" for key in expected]
    for clip, seeds in zip(map(sent, dataset.clips), expected.values(), strict=True):
        assert all(shows(view, CLIPS[seed]) for view, seed in zip(clip.views, seeds, strict=True))
    assert dataset.clips[1].label == "7"
    assert dataset.unreadable.keys() == {"s-08.tar/soft", "s-09.tar"}
    assert write_keep_list(dataset, ["s-08.tar/a/b"], tmp_path, "keep").read_text() == "a/b\n"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["x.1.mp4", "x.2.mp4", "y.1.mp4"], {"x.1": 1, "x.2": 1, "y.1": 1}),
        (["Mr.Hill.mp4", "Mr.Dale.mp4", "y.mp4"], {"Mr.Dale": 1, "Mr.Hill": 1, "y": 1}),
        (["x.1.mp4", "x.2.mp4", "x.json"], {"x": 2}),
        (["x.cam1.mp4", "x.cam2.mp4"], {"x": 2}),
        ([f"{clip}/{number}.png" for clip in "xy" for number in range(5)], {"x": 1, "y": 1}),
    ],
)
def test_a_plain_tar_is_told_from_a_shard(tmp_path, names, expected):
    dataset = open_dataset(write_tar(tmp_path / "s.tar", [(name, b"x") for name in names]))
    assert {clip.id.removeprefix("s.tar/"): len(clip.views) for clip in dataset.clips} == expected


@pytest.mark.parametrize("extra", [0, 100, 700])
def test_a_cut_off_shard_keeps_the_samples_before_the_cut(tmp_path, extra):
    video = write_video(tmp_path / "v.mp4").read_bytes()
    path = write_tar(tmp_path / "s.tar", [(f"{key}.mp4", video) for key in "abc"])
    with tarfile.open(path) as shard:
        cut = shard.getmembers()[1].offset + extra
    dataset = open_dataset(write(path, path.read_bytes()[:cut]))
    assert shows(dataset.clips[0].views[0], footage())
    assert "cut off" in dataset.unreadable["s.tar"]


FORMS = {
    "NTHWC": CLIPS,
    "NTHW": CLIPS[..., 0],
    "TNHW": CLIPS[..., 0].swapaxes(0, 1).copy(),
    "NTCHW": CLIPS.transpose(0, 1, 4, 2, 3).copy(),
    "NCTHW": CLIPS.transpose(0, 4, 1, 2, 3).copy(),
    "fortran": np.asfortranarray(CLIPS),
    "zero to one": (CLIPS / 255).astype(np.float16),
    "signed": CLIPS / 127.5 - 1,
    "wide integers": CLIPS.astype(">i4"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_arrays_of_every_order_and_type(tmp_path, form, save):
    save(tmp_path / "a", FORMS[form])
    dataset = open_dataset(tmp_path)
    assert [clip.id.rpartition("/")[2] for clip in dataset.clips] == list("012345")
    assert np.array_equal(upright(read(sent(dataset.clips[4]).views[0])[0]), CLIPS[4])
    assert "--time-axis" in dataset.notes[-1]
    assert write_keep_list(dataset, ids(dataset)[4:], tmp_path.parent, "rows").read_text() == "[4, 5]\n"


@pytest.mark.parametrize(("channels", "stacked"), [(3, 3), (1, 4)])
@pytest.mark.parametrize("axis", [1, 3])
def test_a_frame_stack_is_one_clip(tmp_path, channels, stacked, axis):
    frames = footage(length=11 + stacked)
    stack = np.concatenate([frames[at : at + 12, ..., :channels] for at in range(stacked)], 3)
    np.savez(tmp_path / "a.npz", observation=np.moveaxis(stack, 3, axis), action=np.zeros((12, 4)))
    (clip,) = open_dataset(tmp_path).clips
    assert np.array_equal(upright(read(sent(clip).views[0])[0]), frames[-12:])


def test_a_published_frame_stack(shared):
    (clip,) = open_dataset(shared / "cases/frame-stack").clips
    assert upright(read(clip.views[0])[0]).shape == (101, 64, 64, 3)


def test_an_unclear_time_axis_is_asked_for(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).integers(0, 255, (20, 7, 16, 16), np.uint8))
    with pytest.raises(AuditError, match=r"20 clips of 7 frames \(--time-axis 1\) or 7 clips of 20 frames"):
        open_dataset(tmp_path)
    assert len(open_dataset(tmp_path, ReadOptions(time_axis=0)).clips) == 7


def test_a_folder_of_arrays_with_pickles_tables_and_a_cut_file(tmp_path):
    np.save(tmp_path / "one.npy", CLIPS[0])
    np.savez(tmp_path / "two.npz", front=CLIPS[1], side=CLIPS[2], actions=np.zeros((12, 7)))
    np.save(tmp_path / "states.npy", np.zeros((6, 12, 7)))
    np.save(tmp_path / "pickled.npy", np.array([CLIPS[0], CLIPS[1][:3]], object))
    np.save(tmp_path / "cut.npy", CLIPS)
    write(tmp_path / "cut.npy", (tmp_path / "cut.npy").read_bytes()[: CLIPS.nbytes // 2])
    dataset = open_dataset(tmp_path)
    assert {clip.id: len(clip.views) for clip in dataset.clips} == {
        "cut.npy/0": 1,
        "cut.npy/1": 1,
        "one.npy": 1,
        "two.npz": 2,
    }
    assert dataset.unreadable["cut.npy/2:"] == "the file ends after 2 of 6 rows"
    assert "pickled" in dataset.unreadable["pickled.npy"]


def test_another_frame_rate_is_never_taken_for_the_same_content(tmp_path):
    np.save(tmp_path / "a.npy", CLIPS[0])
    write(tmp_path / "b/1.png", picture(CLIPS[0, 0]))
    views = [
        c.views[0] for rate in (10, 30) for c in open_dataset(tmp_path, ReadOptions(frame_rate=rate)).clips
    ]
    assert len({view.stamp() for view in views}) == len({view.digest() for view in views}) == 4


def test_arrays_named_for_splits(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=CLIPS[:4], x_test=CLIPS[4:], y_train=np.arange(4))
    splits = declared_splits(tmp_path / "a.npz")
    assert ids(splits["test"]) == ["a.npz/x_test/0", "a.npz/x_test/1"]
    assert write_keep_list(splits["test"], ["a.npz/x_test/1"], tmp_path, "keep").read_text() == "[1]\n"


def test_clips_in_memory(tmp_path):
    assert shows(sent(open_dataset(CLIPS).clips[2]).views[0], CLIPS[2])
    assert shows(open_dataset(FORMS["TNHW"], ReadOptions(time_axis=0)).clips[2].views[0], CLIPS[2])
    clips = {"a": FORMS["NCTHW"][2], "b": write_video(tmp_path / "v.mp4", CLIPS[2]), "bad": np.zeros(3)}
    dataset = open_dataset(clips)
    assert [shows(clip.views[0], CLIPS[2]) for clip in dataset.clips] == [True, True]
    assert list(dataset.unreadable) == ["bad"]
    assert len({clip.views[0].stamp() for clip in open_dataset(CLIPS).clips}) == 6


def test_a_mixed_folder_gets_a_keep_list_for_each_part(tmp_path):
    write_video(tmp_path / "data/a.mp4")
    write_robomimic(tmp_path / "data/lift.hdf5")
    kept = write_keep_list(open_dataset(tmp_path / "data"), ["a.mp4", "lift.hdf5/demo_1"], tmp_path, "keep")
    assert {path.name: path.read_text() for path in kept.iterdir()} == {
        "files.txt": "a.mp4\n",
        "lift.hdf5.txt": "demo_1\n",
    }
