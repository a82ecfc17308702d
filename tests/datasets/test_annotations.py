"""Annotation files, in the shapes that their benchmarks publish, and options for one dataset of a mix."""

import json
import zipfile

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from lineage_audit.cli._dataset_options import dataset_options
from lineage_audit.datasets import ReadOptions, declared_splits, open_dataset, write_keep_list
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.sides import open_sides
from tests.datasets.making import footage, ids, shows, write, write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4").read_bytes()


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data"


def described(dataset):
    return [(clip.id, clip.label) for clip in dataset.clips]


def kept(dataset, clips, root):
    return write_keep_list(dataset, clips, root.parent, "keep")


DATABASE = {
    "ab": {
        "subset": "training",
        "annotations": [{"segment": [0, 0.5], "label": "Ski"}, {"segment": [0.5, 1]}],
    },
    "cd": {"subset": "validation", "annotations": [{"segment": [0.2, 0.9], "label": "Row"}]},
    "ef": {"subset": "testing", "annotations": []},
}


@pytest.fixture
def activitynet(root, video):
    for name in ["v1-2/train/v_ab.mp4", "v1-3/train_val/v_cd.MKV", "v1-3/test/v_ef.mp4"]:
        write(root / name, video)
    return write(root / "activity_net.v1-3.min.json", json.dumps({"version": "1.3", "database": DATABASE}))


def test_activitynet(root, activitynet):
    splits = declared_splits(root)
    assert {split: described(dataset) for split, dataset in splits.items()} == {
        "train": [("v1-2/train/v_ab.mp4", "Ski")],
        "val": [("v1-3/train_val/v_cd.MKV", "Row")],
        "test": [("v1-3/test/v_ef.mp4", None)],
    }
    assert not splits["train"].unreadable
    text = kept(splits["val"], ids(splits["val"]), root).read_text()
    assert json.loads(text) == {"version": "1.3", "database": {"cd": DATABASE["cd"]}}


def test_nested_records_have_the_fields_around_them(root, activitynet):
    columns = "records=database.*.annotations,start=segment.0,end=segment.1,label=label,group=key"
    dataset = open_dataset(f"{activitynet}::train", ReadOptions(root=root, columns=columns))
    first, second = dataset.clips
    assert (first.id, first.label, first.group) == ("v1-2/train/v_ab.mp4@0-0.5", "Ski", "ab")
    assert shows(second.views[0], footage()[5:10])
    edited = json.loads(kept(dataset, [second.id], root).read_text())
    assert edited["database"]["ab"]["annotations"] == [{"segment": [0.5, 1]}]


def test_msr_vtt(root, video):
    videos = [
        {"category": 9, "url": "u", "video_id": f"video{n}", "start time": 137.7, "end time": 149.4, "id": n}
        | {"split": split}
        for n, split in enumerate(["train", "validate", "validate"])
    ]
    sentences = [{"caption": "a car", "video_id": f"video{n}"} for n in range(3)]
    for n in range(3):
        write(root / f"TrainValVideo/video{n}.mp4", video)
    val = declared_splits(write(root / "info.json", json.dumps({"videos": videos, "sentences": sentences})))[
        "val"
    ]
    assert described(val) == [("video1.mp4", "9"), ("video2.mp4", "9")]
    assert shows(val.clips[0].views[0], footage())
    assert json.loads(kept(val, ["video2.mp4"], root).read_text()) == {
        "videos": videos[2:],
        "sentences": sentences[2:],
    }


@pytest.mark.parametrize("folder", ["P01/videos", "videos/train/P01"])
def test_epic_kitchens(root, video, folder):
    write(root / folder / "P01_01.MP4", video)
    text = "narration_id,participant_id,video_id,start_timestamp,stop_timestamp,start_frame,stop_frame,verb\n"
    text += "P01_01_0,P01,P01_01,00:00:00.20,00:00:00.70,12,42,open\n"
    dataset = open_dataset(write(root / "EPIC_100_validation.csv", text), ReadOptions(root=root))
    assert described(dataset) == [(f"{folder}/P01_01.MP4@0.2-0.7", "open")]
    assert shows(dataset.clips[0].views[0], footage()[2:7])


def test_charades_sta(root, video):
    write(root / "Charades_v1/AO8RW.mp4", video)
    lines = [
        "AO8RW 0.0 0.5##a person sits, and reads.\n",
        "AO8RW 0.5 40.0##they rise, too.\n",
        "AO8RW 9 8##a slip,\n",
    ]
    path = write(root / "charades_sta_test.txt", "".join(lines))
    dataset = open_dataset(path)
    assert (ids(dataset), list(dataset.unreadable)) == (
        ["AO8RW.mp4@0-0.5", "AO8RW.mp4@0.5-40"],
        ["AO8RW.mp4@9-8"],
    )
    assert shows(dataset.clips[1].views[0], footage()[5:])
    assert "preset charades-sta" in dataset.notes[0]
    assert kept(dataset, ids(dataset)[:1], root).read_text() == lines[0]
    assert ids(open_dataset(path, ReadOptions(columns={"start": "", "end": ""}))) == ["AO8RW.mp4"]


def test_video_mme(root, video):
    rows = [
        {
            "video_id": f"00{n // 2}",
            "videoID": name,
            "question_id": str(n),
            "sub_category": "Art",
            "options": ["A"],
        }
        for n, name in enumerate(["fFj", "fFj", "N1c"])
    ]
    for name in ["fFj.mp4", "N1c.MP4"]:
        write(root / "data" / name, video)
    pq.write_table(pa.Table.from_pylist(rows), root / "test-00000-of-00001.parquet")
    dataset = open_dataset(root / "test-00000-of-00001.parquet")
    assert described(dataset) == [("N1c.MP4", "Art"), ("fFj.mp4", "Art")]
    assert pq.read_table(kept(dataset, ["fFj.mp4"], root)).to_pylist() == rows[:2]


def test_kinetics_with_videos_that_are_cut_and_uncut(root, video):
    for name in ["a_000010_000020.mp4", "b.mkv"]:
        write(root / name, video)
    text = "label,youtube_id,time_start,time_end,split\nyoga,a,10,20,val\nyoga,b,1,11,val\n"
    cut, uncut = open_dataset(write(root / "validate.csv", text)).clips
    assert (cut.id, uncut.id, uncut.group) == ("a_000010_000020.mp4", "b.mkv@1-11", "b")
    assert (shows(cut.views[0], footage()), shows(uncut.views[0], footage()[10:])) == (True, True)


def test_a_column_of_paths_comes_before_a_presets(root, video):
    write(root / "renamed.mp4", video)
    text = "path,youtube_id,time_start,time_end\nrenamed.mp4,b,1,11\n"
    assert ids(open_dataset(write(root / "a.csv", text))) == ["renamed.mp4@1-11"]


def test_a_benchmarks_videos_stay_in_their_archives(root, video):
    for number, name in enumerate("ab"):
        with zipfile.ZipFile(write(root / f"videos_chunked_0{number}.zip", b""), "w") as archive:
            archive.writestr(f"data/{name}.mp4", video)
    rows = [{"videoID": name, "question_id": name} for name in "ab"]
    (root / "videomme").mkdir()
    pq.write_table(pa.Table.from_pylist(rows), root / "videomme/test.parquet")
    dataset = open_dataset(root / "videomme/test.parquet", ReadOptions(root=root))
    assert (ids(dataset)[1], dataset.unreadable) == ("videos_chunked_01.zip/data/b.mp4", {})
    assert shows(dataset.clips[1].views[0], footage())


def test_a_json_object_of_splits(root, video):
    for name in "ab":
        write(root / f"{name}.mp4", video)
    write(root / "splits.json", json.dumps({"train": ["a.mp4", "b"], "test": ["b.mp4"]}))
    assert [ids(split) for split in declared_splits(root).values()] == [["a.mp4", "b.mp4"], ["b.mp4"]]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("My clips\r\nNr;From;To;Who\r\n7;0,5;1;x\r\n", "path=clip {nr:03d},start=from,end=To,group=who"),
        ("clip 007.mp4\t0.5\t1\tx\n", "path=1,start=2,end=3,group=4"),
        ('{"clip 007": {"at": [0.5, 1], "who": "x"}}', "path=key,start=at.0,end=at.1,group=who"),
        ('{"f": "clip 007", "at": [0.5, 1], "who": "x"}\n' * 2, "path=f,start=at.0,end=at.1,group=who"),
    ],
)
def test_columns_of_any_name(root, video, text, columns):
    write(root / "clip 007.mp4", video)
    (clip,) = open_dataset(write(root / "list.txt", text), ReadOptions(columns=columns)).clips
    assert (clip.id, clip.group) == ("clip 007.mp4@0.5-1", "x")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("path,a\nx.mp4,1\n", {"columns": "start=b"}, r"no column is named b \(found: path, a\)"),
        ("name\nx.mp4\n", {"columns": "path=file"}, "no column is named file"),
        ('{"a": [{"path": "x"}]}', {"columns": "records=b"}, r"no records at b \(at the top is: a\)"),
        ("x.mp4 1\n", {"columns": "label=b"}, "by position"),
        ("", {"columns": "begin=b"}, "no role begin"),
        ("", {"columns": "path"}, "takes pairs"),
        ("", {"preset": "ucf"}, "no preset ucf"),
    ],
)
def test_columns_that_are_not_there_are_named(root, text, options, cause):
    with pytest.raises(AuditError, match=cause):
        open_dataset(write(root / "list.txt", text), ReadOptions(**options))


def test_each_dataset_of_a_mix_has_its_own_options(tmp_path, monkeypatch):
    @click.command()
    @dataset_options
    def command(read_options):
        return read_options

    def options(*words):
        return CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False).return_value

    monkeypatch.chdir(tmp_path)
    for name in ["slow/a.npy", "mix/fast/a.npy", "mix/usual/a.npy", "test/a.npy"]:
        np.save(write(tmp_path / name, b""), footage())
    given = options(
        "--frame-rate", "10", "--for", "./slow/", "--frame-rate 5", "--for", "mix/fast", "--frame-rate=50"
    )
    sides, _ = open_sides(["slow", "mix"], "test", given)
    assert [[clip.views[0].frame_rate for clip in side.clips] for side in sides.values()] == [
        [5],
        [50, 10],
        [10],
    ]
    with pytest.raises(AuditError, match="slwo, which is none of the datasets"):
        open_sides("slow", "test", options("--for", "slwo", "--fold 2"))
    with pytest.raises(click.UsageError, match="--for slow: No such option"):
        options("--for", "slow", "--out x")
