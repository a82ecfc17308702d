"""Only what is known to be harmless is passed over."""

import io

import av
import numpy as np
import pytest
from PIL import Image

from lineage_audit.datasets import ReadOptions, open_dataset
from lineage_audit.errors import AuditError
from tests.datasets.making import footage, ids, picture, shows, write, write_tar, write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4").read_bytes()


def animation(kind):
    first, *rest = map(Image.fromarray, footage())
    encoded = io.BytesIO()
    first.save(encoded, kind, save_all=True, append_images=rest)
    return encoded.getvalue()


def sound():
    """With the brand that video has, as yt-dlp saves it."""
    encoded = io.BytesIO()
    with av.open(encoded, "w", "mp4") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    return encoded.getvalue()


UNREAD = {
    "b.swf": b"FWS\x09\0\0",
    "b.pkl": b"\x80\x04\0",
    "b.neverseen": b"an unknown format",
    "b.rar": b"Rar!\x1a\x07\0",
    "failed.7z": b"",
    "blob": b"\0\1\2",
    "pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "b.m3u8": b"#EXTM3U\n",
    "a.webp": animation("WEBP"),
    "moving/1.webp": animation("WEBP"),
    "frames/0001.avif": b"\0\0\0\x1cftypavif",
    "stack.tif": animation("TIFF"),
}
HARMLESS = {
    "a.srt": b"1\n",
    "a.m4a": sound(),
    "a.wav": b"RIFF\0\0\0\0WAVE",
    "a.jpg": picture(footage()[0], "JPEG"),
    "a_poster1.webp": picture(footage()[0], "WEBP"),
    "LICENSE": b"MIT",
    "_SUCCESS": b"",
    ".notes/todo.txt": b"none",
}


def test_what_may_hold_video_and_is_not_read_is_unchecked(tmp_path, video):
    for name, content in {"a.mp4": video, ".old/c.mp4": video, **UNREAD, **HARMLESS}.items():
        write(tmp_path / name, content)
    np.save(tmp_path / "odd.npy", np.zeros((2, 2, 3, 16, 16, 3), np.uint8))
    dataset = open_dataset(tmp_path)
    assert ids(dataset) == ["a.mp4"]
    assert dataset.unreadable.keys() == {*UNREAD, ".old/", "odd.npy"}
    assert "--ignore" in dataset.unreadable["b.swf"]
    assert all(f"1 {suffix} file" in dataset.notes[-1] for suffix in (".srt", ".m4a", ".jpg"))


def test_the_rule_holds_inside_a_tar(tmp_path, video):
    members = [
        ("a.mp4", video),
        ("a.m4a", sound()),
        ("b.mp4", video),
        ("b.pkl", b"\x80"),
        ("c.swf", b"FWS\0"),
    ]
    path = write_tar(tmp_path / "s.tar", members)
    dataset = open_dataset(path)
    assert [len(clip.views) for clip in dataset.clips] == [1, 1]
    assert dataset.unreadable.keys() == {"s.tar/b", "s.tar/c"}
    assert not open_dataset(path, ReadOptions(ignore=["*.pkl", "*.swf"])).unreadable


def test_video_under_a_harmless_name_is_read(tmp_path, video):
    for name, content in {
        "a.m4a": video.replace(b"isom", b"M4A ", 1),
        "b.txt": video,
        "c1.png": animation("PNG"),
    }.items():
        write(tmp_path / name, content)
    assert [shows(clip.views[0], footage()) for clip in open_dataset(tmp_path).clips] == [True] * 3


def test_frames_among_many_videos_are_no_thumbnails(tmp_path, video):
    for number, frame in enumerate(footage()):
        write(tmp_path / f"v{number}.mp4", video)
        write(tmp_path / f"v{number}.png", picture(frame))
        write(tmp_path / f"img_{number:03d}.png", picture(frame))
    (clip,) = [clip for clip in open_dataset(tmp_path).clips if not clip.id.endswith(".mp4")]
    assert shows(clip.views[0], footage())


@pytest.mark.parametrize("patterns", [["*.swf", "old"], ["**/*.swf", "old/"], ["b.*", "x/old/**"]])
def test_ignore_leaves_out_files_and_folders_and_says_so(tmp_path, video, patterns):
    for name, content in {"a.mp4": video, "x/b.swf": b"FWS\0", "x/old/c.mp4": video}.items():
        write(tmp_path / name, content)
    dataset = open_dataset(tmp_path, ReadOptions(ignore=patterns))
    assert (ids(dataset), dataset.unreadable) == (["a.mp4"], {})
    assert dataset.notes == ["ignored, as asked: 2 items, such as x/b.swf"]


def test_ignore_reaches_the_entries_of_a_list(tmp_path, video):
    write(tmp_path / "a.mp4", video)
    dataset = open_dataset(write(tmp_path / "list.txt", "a.mp4\ngone/b.mp4"), ReadOptions(ignore="gone"))
    assert (ids(dataset), dataset.unreadable) == (["a.mp4"], {})


def test_an_assumed_frame_rate_is_noted(tmp_path):
    np.save(tmp_path / "a.npy", footage())
    write(tmp_path / "b/1.png", picture(footage()[0]))
    (note,) = open_dataset(tmp_path).notes
    assert "25 frames a second is assumed" in note
    assert open_dataset(tmp_path, ReadOptions(frame_rate=5)).notes == []


@pytest.mark.parametrize(
    ("name", "content", "root", "cause"),
    [
        ("a.swf", b"FWS\0\1", False, "this kind of file is not read"),
        ("a.txt", "version https://git-lfs.github.com/spec/v1\n", False, "LFS"),
        ("a.txt", "/nowhere/a.mp4\n", False, "do not exist"),
        ("a.txt", "b.mp4\n", True, "are nowhere in"),
        ("a.md", "Some words about the data\n", False, "is this a list"),
    ],
)
def test_a_root_is_advised_only_where_it_would_help(tmp_path, name, content, root, cause):
    with pytest.raises(AuditError, match=cause) as error:
        open_dataset(write(tmp_path / name, content), ReadOptions(root=tmp_path if root else None))
    assert "--root" not in str(error.value)
