import os
import subprocess
import sys

import click
import numpy as np
import pytest
from click.testing import CliRunner

from lineage_audit.cli._dataset_options import dataset_options
from lineage_audit.datasets import ReadOptions, open_dataset, write_keep_list
from lineage_audit.errors import AuditError
from tests.datasets.making import footage, ids, picture, read, shows, upright, write, write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4").read_bytes()


def test_any_name_works_and_litter_is_ignored(tmp_path, video, monkeypatch):
    names = [
        "a b [1].MP4",
        "clip:1.mp4",
        "猫/%03d.mp4",
        "\udcff.mp4",
        "new\nline.mp4",
        "x.mp4/y.mov",
        "odd.bin",
        "bare",
    ]
    for name in names:
        write(tmp_path / name, video)
    for name in ["._clip:1.mp4", ".DS_Store", "__MACOSX/a.mp4", ".git/lfs/ab12", "README.md"]:
        write(tmp_path / name, video if "lfs" in name else b"litter")
    monkeypatch.chdir(tmp_path)
    dataset = open_dataset(".")
    assert (ids(dataset), dataset.unreadable) == (sorted(names), {})
    assert all(shows(clip.views[0], footage()) for clip in dataset.clips)
    assert dataset.clips[-2].label == "猫"
    assert write_keep_list(dataset, names, tmp_path.parent, "keep") is None


def test_links_are_followed_but_not_round_loops_or_out_to_the_parent(tmp_path, video):
    write(tmp_path / "train/a.mp4", video)
    test = write(tmp_path / "test/b.mp4", video).parent
    for name, target in {
        "loop": ".",
        "up": "..",
        "self": "self",
        "more": "../train",
        "gone.mp4": "x",
        "lost": "x",
    }.items():
        (test / name).symlink_to(target)
    os.mkfifo(test / "pipe.mp4")
    dataset = open_dataset(test)
    causes = {clip.id: read(clip.views[0])[1] for clip in dataset.clips}
    missing = "the file is missing"
    assert causes == {
        "b.mp4": None,
        "more/a.mp4": None,
        "gone.mp4": missing,
        "pipe.mp4": "it is not a regular file",
    }
    assert dataset.unreadable == {"lost": missing}


def test_links_that_multiply_routes_end(tmp_path, video):
    write(tmp_path / "30/a.mp4", video)
    for level in range(30):
        (tmp_path / str(level)).mkdir()
        for name in "ab":
            (tmp_path / str(level) / name).symlink_to(f"../{level + 1}")
    assert "links lead to this folder" in next(iter(open_dataset(tmp_path / "0").unreadable.values()))


def test_an_unreadable_folder_is_reported(tmp_path, video, monkeypatch):
    write(tmp_path / "a.mp4", video)
    write(tmp_path / "locked/b.mp4", video)
    scandir = os.scandir

    def refuse(path):  # Permissions do not bind root, which tests often run as.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert open_dataset(tmp_path).unreadable == {"locked/": "the folder cannot be read: Permission denied"}


def test_no_videos_found_says_what_is_there(tmp_path):
    with pytest.raises(AuditError, match="no such file or folder"):
        open_dataset(tmp_path / "absent")
    with pytest.raises(AuditError, match=r"no videos found \(it is empty\)"):
        open_dataset(tmp_path)
    for name in "ab":
        write(tmp_path / f"{name}.rar", b"Rar!")
    with pytest.raises(AuditError, match=r"a\.rar: the archive is not read.*unpack it"):
        open_dataset(tmp_path)


def test_a_stamp_changes_with_the_content(tmp_path, video):
    write(tmp_path / "a.mp4", video)
    write(tmp_path / "b/1.png", picture(footage()[0]))
    before = [clip.views[0].stamp() for clip in open_dataset(tmp_path).clips]
    write(tmp_path / "a.mp4", video + b" ")
    write(tmp_path / "b/1.png", picture(footage(3)[1]))
    assert not {clip.views[0].stamp() for clip in open_dataset(tmp_path).clips} & set(before)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "WEBP", "TIFF"])
def test_frames_are_read_in_the_order_of_their_numbers(tmp_path, kind):
    for number, frame in enumerate(footage(), 1):
        write(tmp_path / f"jump/7/{number}.{kind}", picture(frame, kind))
    (clip,) = open_dataset(tmp_path, ReadOptions(frame_rate=10)).clips
    assert (clip.id, clip.label) == ("jump/7", "jump")
    assert shows(clip.views[0], footage())
    assert read(clip.views[0])[0][-1].time == 1.1


@pytest.mark.parametrize("pattern", ["{camera}_{number:03d}.png", "{number}_cam{at}.png"])
def test_sequences_in_one_folder_are_views_and_are_not_interleaved(tmp_path, pattern):
    for at, camera in enumerate(["left", "right"]):
        for number, frame in enumerate(footage(at)):
            write(tmp_path / "clip" / pattern.format(camera=camera, number=number, at=at), picture(frame))
    (clip,) = open_dataset(tmp_path).clips
    assert [shows(view, footage(at)) for at, view in enumerate(clip.views)] == [True, True]


def test_sixteen_bit_depth_is_stretched_alike_in_every_frame(tmp_path):
    for number, frame in enumerate(footage()):
        write(tmp_path / f"clip/{number}.png", picture(1000 + frame[..., 0].astype(np.uint16)))
    frames = upright(read(open_dataset(tmp_path).clips[0].views[0])[0])
    assert np.ptp(frames) > 200
    assert not np.ptp(frames[:, -1], axis=0).any()


def test_a_damaged_frame_is_reported_after_the_others(tmp_path):
    for number, frame in enumerate(footage()):
        write(tmp_path / f"clip/{number}.jpg", picture(frame, "JPEG")[: -50 if number == 3 else None])
    frames, cause = read(open_dataset(tmp_path).clips[0].views[0])
    assert (len(frames), cause) == (11, "1 of 12 frames cannot be read (frame 4: the picture is cut off)")


def test_hugging_face_metadata_gives_labels_gaps_and_a_keep_list(tmp_path, video):
    for name in ["a.mp4", "b.mp4", "unlisted.mp4"]:
        write(tmp_path / "data" / name, video)
    write(
        tmp_path / "data/metadata.csv",
        "file_name,label\r\na.mp4,cat\r\nb.mp4,dog\r\nc.mp4,cat\r\n../x.mp4,cat\r\n",
    )
    dataset = open_dataset(tmp_path / "data")
    assert [(clip.id, clip.label) for clip in dataset.clips] == [
        ("a.mp4", "cat"),
        ("b.mp4", "dog"),
        ("unlisted.mp4", None),
    ]
    assert dataset.unreadable.keys() == {"c.mp4", "../x.mp4"}
    assert (
        write_keep_list(dataset, ["b.mp4"], tmp_path, "keep").read_bytes()
        == b"file_name,label\r\nb.mp4,dog\r\n"
    )
    with pytest.raises(AuditError, match="into the dataset"):
        write_keep_list(dataset, [], tmp_path / "data", "metadata")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.jsonl", '{"file_names": ["a.mp4", "b.mp4"], "audio_file_name": "a.wav"}\n'),
        ("metadata.csv", "file_names\n\"['a.mp4', 'b.mp4']\"\n"),
    ],
)
def test_a_file_names_column_lists_the_views_of_one_clip(tmp_path, video, name, text):
    for file, content in {"a.mp4": video, "b.mp4": video, "a.wav": b"RIFF", name: text}.items():
        write(tmp_path / file, content)
    dataset = open_dataset(tmp_path)
    assert ([len(clip.views) for clip in dataset.clips], dataset.unreadable) == ([2], {})


def test_the_command_options_become_one_argument():
    @click.command()
    @click.option("--other")
    @dataset_options
    def command(other, read_options):
        return other, read_options

    result = CliRunner().invoke(command, ["--time-axis", "0", "--other", "x"], standalone_mode=False)
    assert result.return_value == ("x", ReadOptions(time_axis=0))


def test_a_folder_of_videos_needs_no_heavy_library(tmp_path, video):
    write(tmp_path / "a.mp4", video)
    script = (
        "import sys; from lineage_audit.datasets import open_dataset;"
        "list(open_dataset(sys.argv[1]).clips[0].views[0].frames());"
        "print({'h5py', 'pyarrow', 'PIL', 'cv2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set()\n"
