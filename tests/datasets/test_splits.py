import pytest

from lineage_audit.datasets import ReadOptions, declared_splits, open_dataset
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.sides import open_sides
from tests.datasets.making import ids, write


def lay_out(root, files):
    """Listing reads no video, so any bytes will do."""
    for name in files:
        write(root / name, files[name] if isinstance(files, dict) and files[name] else b"x")
    return root


def found(root, **options):
    return {split: ids(dataset) for split, dataset in declared_splits(root, ReadOptions(**options)).items()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            ["Training/c/a.mp4", "dev/b.mp4", "test/a.mp4"],
            {"train": ["c/a.mp4"], "val": ["b.mp4"], "test": ["a.mp4"]},
        ),
        (
            ["v/train_256/a.mp4", "v/val_256/b.mp4"],
            {"train": ["v/train_256/a.mp4"], "val": ["v/val_256/b.mp4"]},
        ),
        (
            ["train/a.mp4", "test/b.mp4", "eval/b.mp4"],
            {"train": ["train/a.mp4"], "test": ["eval/b.mp4", "test/b.mp4"]},
        ),
        (
            ["train/a.mp4", "train_extra/a.mp4", "test/a.mp4", "test_ood/a.mp4", "test_notes/a.txt"],
            {"train": ["a.mp4"], "train_extra": ["a.mp4"], "test_ood": ["a.mp4"], "test": ["a.mp4"]},
        ),
        (["train/a.mp4", "Held-Out/b.mp4"], {"train": ["train/a.mp4"], "held_out": ["Held-Out/b.mp4"]}),
        (
            ["split=train/a.mp4", "split=holdout/b.mp4"],
            {"train": ["split=train/a.mp4"], "holdout": ["split=holdout/b.mp4"]},
        ),
        (["train_1.mp4", "test_1.mp4"], {"train": ["train_1.mp4"], "test": ["test_1.mp4"]}),
        (["training dog/a.mp4", "eye test/b.mp4"], {}),
        (["train/a.mp4", "car/b.mp4"], {}),
    ],
)
def test_splits_are_declared_by_folder_names(tmp_path, files, expected):
    assert list(found(lay_out(tmp_path, files)).items()) == list(expected.items())


def test_every_split_but_the_kinds_of_train_is_held_out(tmp_path):
    lay_out(
        tmp_path, [f"{split}/a.mp4" for split in ["train", "train_extra", "test", "test_ood", "validate"]]
    )
    assert open_sides(tmp_path, None, ReadOptions())[1] == ["val", "test_ood", "test"]


def test_clips_in_no_split_are_unchecked_unless_a_split_is_named(tmp_path):
    lay_out(tmp_path, ["train/a.mp4", "test/b.mp4", "extra/c.mp4", "d.swf", "README.md"])
    unreadable = declared_splits(tmp_path)["train"].unreadable
    assert unreadable.keys() == {"../extra/c.mp4", "../d.swf"}
    assert "in no split" in unreadable["../extra/c.mp4"]
    assert not declared_splits(tmp_path, ReadOptions(ignore=["extra", "*.swf"]))["train"].unreadable
    assert ids(open_dataset(f"{tmp_path}::testing")) == ["b.mp4"]
    assert not open_dataset(f"{tmp_path}::train").unreadable
    with pytest.raises(AuditError, match="it declares train, test"):
        open_dataset(f"{tmp_path}::val")


VIDEOS = {f"videos/{name}.mp4": "" for name in "abcd"}


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (
            {"train.csv": "a", "validate.csv": "b", "test.csv": "c", "test_ood.csv": "d"},
            {"train": "a", "val": "b", "test_ood": "d", "test": "c"},
        ),
        (
            {"train.txt": "ab", "val.txt": "c", "trainval.txt": "abc", "test.txt": "d", "test_mini.txt": "d"},
            {"train": "ab", "val": "c", "test": "d"},
        ),
        ({"train.txt": "abc", "holdout.txt": "cd"}, {"train": "abc", "holdout": "cd"}),
        (
            {"train.txt": "ab", "test1.txt": "c", "test2.txt": "d"},
            {"train": "ab", "test1": "c", "test2": "d"},
        ),
    ],
)
def test_lists_with_other_names(tmp_path, lists, expected):
    lay_out(tmp_path, VIDEOS | {name: "\n".join(f"{c}.mp4" for c in clips) for name, clips in lists.items()})
    assert found(tmp_path) == {split: [f"{c}.mp4" for c in clips] for split, clips in expected.items()}
    assert not any(split.unreadable for split in declared_splits(tmp_path).values())


def test_a_split_column_with_subsets_other_names_and_gaps(tmp_path):
    rows = "a,train\na,20_percent_train\nb,20_percent_train\nb,holdout\nc,mystery\n"
    splits = declared_splits(lay_out(tmp_path, VIDEOS | {"annotations/clips.csv": f"path,split\n{rows}"}))
    assert {split: ids(dataset) for split, dataset in splits.items()} == {
        "train": ["a.mp4", "b.mp4"],
        "holdout": ["b.mp4"],
    }
    assert splits["train"].unreadable.keys() == {"c.mp4", "videos/d.mp4"}
    assert "mystery" in splits["train"].unreadable["c.mp4"]


def test_a_clip_in_train_and_in_a_split_of_no_known_role_stops_the_scan(tmp_path):
    lay_out(tmp_path, VIDEOS | {"clips.csv": "path,split\na,train\nb,train\na,query\nc,query\n"})
    with pytest.raises(AuditError, match=r"::train and .*::query share 1 clip"):
        declared_splits(tmp_path)


@pytest.mark.parametrize("folder", ["protocol", "annotations/v1.0", "ImageSets"])
def test_lists_are_found_in_any_folder_of_text(tmp_path, folder):
    lay_out(tmp_path, VIDEOS | {f"{folder}/train.txt": "a\nb\nc\nd", f"{folder}/test.txt": "a"})
    assert found(tmp_path)["test"] == ["a.mp4"]


def test_captions_that_are_named_after_their_videos_are_no_lists(tmp_path):
    names = ["train_1", "test_1"]
    lay_out(tmp_path, [f"videos/{name}.mp4" for name in names] + [f"captions/{name}.txt" for name in names])
    assert found(tmp_path) == {"train": ["videos/train_1.mp4"], "test": ["videos/test_1.mp4"]}


def test_lists_find_their_videos_at_any_depth(tmp_path):
    lay_out(tmp_path, {"v/x/a.MP4": "", "v/y/b.mp4": "", "train.txt": "a\nb", "test.txt": "b.mp4"})
    assert found(tmp_path) == {"train": ["v/x/a.MP4", "v/y/b.mp4"], "test": ["v/y/b.mp4"]}


@pytest.mark.parametrize(("name", "line"), [("{}.txt", "17 4"), ("k400_{}.txt", "/old/disk/a.mp4")])
def test_lists_that_cannot_be_resolved_stop_the_scan(tmp_path, name, line):
    lay_out(tmp_path, VIDEOS | {name.format(split): line for split in ["train", "test"]})
    with pytest.raises(AuditError, match=r"its entries, such as .*pass --ignore"):
        declared_splits(tmp_path)
    assert found(tmp_path, ignore="*.txt") == {}


def test_files_named_like_split_lists_need_not_be_lists(tmp_path):
    lay_out(tmp_path, VIDEOS | {f"{split}_stats.json": '{"mean": 0.4}' for split in ["train", "test"]})
    assert declared_splits(tmp_path) == {}
