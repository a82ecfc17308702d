"""Zips, compressed tars and patterns."""

import bz2
import gzip
import io
import lzma
import random
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from lineage_audit.datasets import ReadOptions, declared_splits, open_dataset
from lineage_audit.datasets.places import archives, inflating
from lineage_audit.errors import AuditError
from tests.datasets.making import footage, ids, read, sent, shows, write, write_tar, write_video

PACKERS = {
    "tar.gz": gzip.compress,
    "TGZ": lambda tar: gzip.compress(tar[:999]) + gzip.compress(tar[999:]) + bytes(9),
    "tar.bz2": bz2.compress,
    "tar.xz": lzma.compress,
    "tar.zst": lambda tar: pa.compress(tar, "zstd", asbytes=True),
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return [write_video(folder / f"{seed}.mp4", footage(seed)).read_bytes() for seed in range(3)]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, member in members:
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize("small", [0, archives.SMALL_MEMBER])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_a_zip_is_a_folder(tmp_path, videos, monkeypatch, method, small):
    monkeypatch.setattr(archives, "SMALL_MEMBER", small)
    inner = zipped([("c.mp4", videos[2])], method)
    members = [("pour/", ""), ("pour/a.mp4", videos[0]), ("..\\b.mp4", videos[1]), ("more.zip", inner)]
    write(tmp_path / "all.ZIP", zipped([*members, ("__MACOSX/._a.mp4", "x"), ("notes.txt", "x")], method))
    dataset = open_dataset(tmp_path)
    assert ids(dataset) == ["all.ZIP/b.mp4", "all.ZIP/more.zip/c.mp4", "all.ZIP/pour/a.mp4"]
    assert (dataset.clips[2].label, dataset.unreadable) == ("pour", {})
    for clip, seed in zip(dataset.clips, (1, 2, 0), strict=True):
        assert shows(sent(clip).views[0], footage(seed))
    assert [path.name for path in tmp_path.iterdir()] == ["all.ZIP"]


def test_a_zip_may_be_the_dataset_a_root_or_part_of_a_path(tmp_path, videos):
    path = write(tmp_path / "all.zip", zipped([("train/a.mp4", videos[0]), ("test/b.mp4", videos[1])]))
    assert [ids(split) for split in declared_splits(path).values()] == [["a.mp4"], ["b.mp4"]]
    inside = open_dataset(path / "test")
    assert (ids(inside), inside.roots) == (["b.mp4"], (path,))
    assert ids(open_dataset(write(tmp_path / "a.txt", "test/b 1\n"), ReadOptions(root=path))) == [
        "test/b.mp4"
    ]
    assert shows(
        open_dataset(write(tmp_path / "b.txt", "all.zip/test/b.mp4\n")).clips[0].views[0], footage(1)
    )


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_nothing_in_a_zip_is_lost_in_silence(tmp_path, videos):
    link = zipfile.ZipInfo("link.mp4")
    link.external_attr = 0o120777 << 16
    nested = videos[0]
    for depth in range(4):
        nested = zipped([("a.zip" if depth else "a.mp4", nested)])
    members = [("a.mp4", videos[0]), ("a.mp4", videos[1]), (link, "/etc/hosts"), ("b.pkl", b"\x80")]
    content = zipped(members, zipfile.ZIP_STORED)
    write(tmp_path / "odd.zip", content.replace(videos[0][-99:], bytes(99), 1))
    write(tmp_path / "cut.zip", content[:999])
    write(tmp_path / "deep.zip", nested)
    dataset = open_dataset(tmp_path)
    causes = dataset.unreadable | {clip.id: read(clip.views[0])[1] for clip in dataset.clips}
    expected = {
        "odd.zip/a.mp4": "Bad CRC",
        "odd.zip/1#a.mp4": "another file of this name",
        "odd.zip/link.mp4": "is a link",
        "odd.zip/b.pkl": "may hold video",
        "cut.zip": "damaged",
        "deep.zip/a.zip/a.zip/a.zip": "nested over 3 deep",
    }
    assert causes.keys() == expected.keys()
    assert all(words in causes[id_] for id_, words in expected.items()), causes


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_tar_is_read_as_a_tar_and_a_cut_one_says_so(tmp_path, videos, suffix):
    members = [("a.mp4", videos[0]), ("a.cls", b"7"), ("b.mp4", videos[1])]
    noise = ("c.jpg", random.Random(0).randbytes(300_000))
    packed = PACKERS[suffix](write_tar(tmp_path / "plain.tar", [*members, noise]).read_bytes())
    dataset = open_dataset(write(tmp_path / f"data/a.{suffix}", packed))
    assert (ids(dataset), dataset.unreadable) == ([f"a.{suffix}/a", f"a.{suffix}/b"], {})
    assert dataset.clips[0].label == "7"
    assert shows(sent(dataset.clips[1]).views[0], footage(1))
    write(tmp_path / "data/whole.mp4", videos[2])
    write(tmp_path / f"data/a.{suffix}", packed[:-9999])
    assert list(open_dataset(tmp_path / "data").unreadable) == [f"a.{suffix}"]


def test_any_stretch_of_gzip_is_reached_from_a_bookmark_near_it(monkeypatch):
    monkeypatch.setattr(inflating, "PIECE", 500)
    monkeypatch.setattr(inflating, "INPUT", 64)
    monkeypatch.setattr(inflating, "MAX_BOOKMARKS", 32)
    rng = random.Random(0)
    content = b"".join(rng.choice([rng.randbytes(900), bytes(2000)]) for _ in range(200))
    inflater = inflating.Inflater(io.BytesIO(gzip.compress(content)), inflating.GZIP)
    assert inflater.measure() == len(content)
    pieces, inflate = [], inflater._inflate
    monkeypatch.setattr(inflater, "_inflate", lambda mark: pieces.append(mark) or inflate(mark))
    for _ in range(50):
        start, count = rng.randrange(len(content) - 1500), rng.randint(1, 1500)
        assert inflater.read(start, count) == content[start : start + count]
    assert len(pieces) < 50 * 40 < 50 * len(content) / 500 / 10


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_that_cannot_be_mapped_gives_the_same_frames(tmp_path, order):
    clips = np.stack([footage(seed, size=(96, 128)) for seed in range(20)], 1)
    np.save(tmp_path / "a.npy", np.asarray(clips, order=order))
    path = write(
        tmp_path / "a.zip", zipped([("a.npy", (tmp_path / "a.npy").read_bytes())], zipfile.ZIP_STORED)
    )
    assert shows(open_dataset(path, ReadOptions(time_axis=0)).clips[-1].views[0], clips[:, 9])


def test_patterns_with_lists_ranges_and_folders(tmp_path, videos):
    for name in ("a/x-08.tar", "a/x-09.tar", "b/x-08.tar", "c/x-08.tar"):
        write_tar(write(tmp_path / name, b""), [("k.mp4", videos[0])])
    assert ids(open_dataset(tmp_path / "a/x-{08,09}.tar")) == ["x-08.tar/k", "x-09.tar/k"]
    dataset = open_dataset(tmp_path / "{a,b}/x-{08..09}.tar")
    assert ids(dataset) == ["a/x-08.tar/k", "a/x-09.tar/k", "b/x-08.tar/k"]
    assert dataset.unreadable == {"b/x-09.tar": "the file is missing"}
    assert ids(open_dataset(tmp_path / "{b,c}")) == ["b/x-08.tar/k", "c/x-08.tar/k"]
    with pytest.raises(AuditError, match="no such file"):
        open_dataset(tmp_path / "{a,b/x-08.tar")
