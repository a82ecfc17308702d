"""Damaged lists, metadata and containers give clips or a message, never any other error."""

import contextlib
import os
import random
import shutil

import numpy as np
import pytest

from lineage_audit.datasets import declared_splits, open_dataset, write_keep_list
from lineage_audit.errors import AuditError, UnreadableClipError
from tests.datasets.making import footage, picture, write, write_tar, write_video
from tests.datasets.test_episodes import WRITTEN, write_buffer
from tests.datasets.test_lerobot import write_lerobot
from tests.datasets.test_logs import compressed, write_bag, write_mcap

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
PIECES = [bytes([byte]) for byte in b'",;\n\r\t {}[]:/\\-#\xff']
PIECES += [b"..", b"null", b"1e999", b"9" * 20, "²".encode(), b"\\u0000", b"\\ud800"]
LISTS = {
    "plain.txt": "a.mp4 1\nf 1 2 0\nb.mp4\n",
    "spans.csv": "path,start,end,split,label\na.mp4,0,00:01,train,x\nf,0.0,1,test,y\n",
    "kinetics.csv": "label,youtube_id,time_start,time_end,split\nx,a,1,2,train\ny,b,3,4,val\n",
    "ids.json": '[{"id": "a", "label": "x"}, {"id": "f", "start_frame": 1, "end_frame": 2}]',
    "lines.jsonl": '{"path": "a.mp4", "start": 0.2}\n{"path": "a.mp4", "end": 1}\n',
    "x_test_split1.txt": "a.mp4 1\nb.mp4 2\n",
    "anet.json": '{"database": {"a": {"subset": "training", "annotations": [{"label": "x"}]}, "f": {}}}',
    "sta.txt": "a 0.0 0.5##one\nf 0.0 0.1##two\n",
    "metadata.csv": "file_name,label\na.mp4,x\nb.mp4,y\n",
}


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        content[at : at + rng.choice([0, 1, 1, 4])] = rng.choice([*PIECES, b"", rng.randbytes(1)])
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content)


def survivors(path, dataset_path, out, rounds=ROUNDS):
    """How many damaged copies of the file still open."""
    content, rng, opened = path.read_bytes(), random.Random(path.name), 0
    for _ in range(rounds):
        write(path, damaged(content, rng))
        with contextlib.suppress(AuditError):
            dataset = open_dataset(dataset_path)
            opened += 1
            assert len({clip.id for clip in dataset.clips}) == len(dataset.clips)
            write_keep_list(dataset, [dataset.clips[0].id], out / f"out{opened}", "keep")
            clip = dataset.clips[-1]
            with contextlib.suppress(UnreadableClipError):
                clip.views[0].stamp(), clip.views[0].digest(), list(clip.views[0].frames())
                clip.states and clip.states()
            declared_splits(dataset_path)
    return opened


@pytest.mark.parametrize("name", LISTS)
def test_lists(tmp_path, name):
    root = tmp_path / "data"
    write(root / "a_000001_000002.mp4", write_video(root / "a.mp4").read_bytes())
    for number in range(3):
        write(root / f"f/{number}.png", picture(footage()[number]))
    path = write(root / name, LISTS[name])
    assert survivors(path, root if name == "metadata.csv" else path, tmp_path)


@pytest.mark.parametrize(
    ("version", "name"),
    [("v2.1", "info.json"), ("v2.1", "episodes.jsonl"), ("v3.0", "episodes/chunk-000/file-000.parquet")],
)
def test_lerobot_metadata(tmp_path, version, name):
    root = write_lerobot(tmp_path / "data", version)
    assert survivors(root / "meta" / name, root, tmp_path)


@pytest.mark.filterwarnings("ignore:Reading `.npy`", "ignore:invalid escape")
@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.tar", "a.mp4", "a.mkv", "a.gif"])
def test_containers(tmp_path, name):
    root = tmp_path / "data"
    video = write_video(root / "healthy.mp4")
    if name == "a.tar":
        write_tar(root / name, [("a.mp4", video.read_bytes()), ("a.cls", b"1")])
    elif "np" in name:
        (np.save if name == "a.npy" else np.savez_compressed)(root / name, np.zeros((2, 2, 5, 5), np.uint8))
    else:
        write_video(root / name)
    video.rename(root / "0.mp4")
    assert survivors(root / name, root, tmp_path)


ROBOTS = {
    "1.0.0/dataset_info.json": lambda root: shutil.copytree(WRITTEN / "rlds/arm", root),
    "1.0.0/features.json": lambda root: shutil.copytree(WRITTEN / "rlds/arm", root),
    "1.0.0/arm-val.tfrecord-00001-of-00002": lambda root: shutil.copytree(WRITTEN / "rlds/arm", root),
    "data/img/.zarray": write_buffer,
    "a.mcap": lambda root: write_mcap(write(root / "a.mcap", b""), "protobuf"),
    "a.bag": lambda root: (
        root.mkdir() or write_bag(root / "a.bag", {"/c": compressed(map(picture, footage()))})
    ),
}


@pytest.mark.parametrize("name", ROBOTS)
def test_robot_data(tmp_path, name):
    ROBOTS[name](tmp_path / "data")
    write_video(tmp_path / "data/0.mp4")
    assert survivors(tmp_path / "data" / name, tmp_path / "data", tmp_path, ROUNDS // 4)
