"""Videos in Parquet cells, and Parquet that names video files."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lineage_audit.datasets import declared_splits, open_dataset, write_keep_list
from tests.datasets.making import footage, ids, read, shows, write, write_video
from tests.datasets.written.make import HERE, frames


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return [write_video(folder / f"{seed}.mp4", footage(seed)).read_bytes() for seed in range(3)]


def test_what_hugging_face_wrote(tmp_path):
    dataset = open_dataset(HERE / "hugging-face.parquet")
    assert ([clip.label for clip in dataset.clips], dataset.unreadable) == (["pour", "stir", "pour"], {})
    for row in (2, 0, 1, 1):
        (view,) = dataset.clips[row].views
        assert shows(view, frames(row))
    assert json.loads(write_keep_list(dataset, ids(dataset)[::2], tmp_path, "keep").read_text()) == [0, 2]


def test_shards_named_for_splits_with_bare_bytes_and_lists_of_cameras(tmp_path, videos):
    cells = [{"bytes": video, "path": None} for video in videos]
    pq.write_table(pa.table({"mp4": [None, *videos * 4]}), tmp_path / "train-00000-of-00001.parquet", 5)
    pq.write_table(
        pa.table({"cameras": [cells[:2], cells[2:], []]}), tmp_path / "test-00000-of-00001.parquet"
    )
    train, test = declared_splits(tmp_path).values()
    assert ids(train)[9:11] == [f"train-00000-of-00001.parquet/{row}" for row in ("09", "10")]
    assert "the cell is empty" in read(train.clips[0].views[0])[1]
    assert shows(train.clips[11].views[0], footage(1))
    assert [len(clip.views) for clip in test.clips] == [2, 1]
    assert shows(test.clips[0].views[1], footage(1))
    assert test.clips[1].views[0].digest() == train.clips[3].views[0].digest()
    assert test.unreadable == {"test-00000-of-00001.parquet/2": "the row has no video"}


def test_what_is_not_read_is_unchecked_and_a_plain_table_is_not(tmp_path, videos):
    outside = write(tmp_path / "outside.mp4", videos[1])
    cells = [{"bytes": videos[0], "path": "a.mp4"}, {"bytes": None, "path": str(outside)}]
    (root := tmp_path / "data").mkdir()
    pq.write_table(pa.table({"video": cells, "blob": [b"?", b"?"]}), root / "a.parquet")
    pq.write_table(pa.table({"caption": ["one"], "width": [64]}), root / "captions.parquet")
    pq.write_table(pa.table({"frames": [[b"1", b"2"]]}), root / "frames.parquet")
    write(root / "cut.parquet", (root / "a.parquet").read_bytes()[:900])
    dataset = open_dataset(root)
    assert dataset.unreadable.keys() == {"a.parquet/blob", "cut.parquet", "frames.parquet"}
    assert read(dataset.clips[1].views[0]) == (
        [],
        "the cell is empty, or only names a file, which is never opened",
    )


@pytest.mark.parametrize(
    "named", [{"file_name": ["0.mp4", "2.mp4"]}, {"file_names": [["0.mp4", "1.mp4"], ["2.mp4"]]}]
)
def test_metadata_in_parquet(tmp_path, videos, named):
    for number in (0, 2) if "file_name" in named else (0, 1, 2):
        write(tmp_path / f"data/{number}.mp4", videos[number])
    pq.write_table(pa.table(named | {"label": ["pour", "stir"]}), tmp_path / "data/metadata.parquet")
    dataset = open_dataset(tmp_path / "data")
    assert [(clip.id, clip.label) for clip in dataset.clips] == [("0.mp4", "pour"), ("2.mp4", "stir")]
    assert not dataset.unreadable
    kept = pq.read_table(write_keep_list(dataset, ["2.mp4"], tmp_path, "keep"))
    assert kept.to_pylist() == pq.read_table(tmp_path / "data/metadata.parquet").to_pylist()[1:]
