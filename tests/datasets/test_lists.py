import json

import pytest

from lineage_audit.datasets import ReadOptions, declared_splits, open_dataset, write_keep_list
from lineage_audit.errors import AuditError
from tests.datasets.making import footage, ids, picture, read, shows, write, write_video


@pytest.fixture
def root(tmp_path):
    video = write_video(tmp_path / "data/Run/a b.mp4").read_bytes()
    write(tmp_path / "data/Jump/c.avi", video)
    return tmp_path / "data"


@pytest.mark.parametrize(
    "text",
    [
        "Run/a b.mp4\nJump/c.avi",
        "\ufeffRun/a b.mp4 1\r\n\r\nJump/c.avi 2\r\n",
        "Test clips\n# made in May\n./Run/a b.mp4\nJump\\c.avi\n",
        '"Run/a b.mp4",video\nJump/c.avi,2\n',
        "Clips\nLabel;Path\nx;Run/a b.mp4\ny;Jump/c.avi\nz;Jump/c.avi\n",
        "video_id,label\na b,Run\nc,Jump\n",
        '{"video": "Run/a b.mp4"}\n{"video": "Jump/c.avi", "start": null}\n',
        '["Run/a b.mp4", "Jump/c.avi"]',
    ],
)
def test_every_form_of_list_names_the_same_clips(root, text):
    dataset = open_dataset(write(root / "list.txt", text))
    assert (ids(dataset), dataset.unreadable) == (["Jump/c.avi", "Run/a b.mp4"], {})


def test_paths_are_absolute_or_relative_to_a_root(root, tmp_path):
    listed = write(tmp_path / "lists/a.txt", "Jump/c.avi\n")
    with pytest.raises(AuditError, match=r"such as Jump/c\.avi.*pass --root"):
        open_dataset(listed)
    assert ids(open_dataset(listed, ReadOptions(root=root))) == ["Jump/c.avi"]
    assert ids(open_dataset(write(listed, f"{root}/Jump/c.avi"))) == [f"{root}/Jump/c.avi"]


def test_a_missing_entry_is_reported_and_no_namesake_stands_in(root):
    dataset = open_dataset(write(root / "list.txt", "Run/a b.mp4\nc.avi\n"))
    assert dataset.unreadable == {"c.avi": "the file is missing (line 2 of list.txt)"}


def test_a_stray_line_does_not_bring_in_the_folders_around_the_list(root):
    dataset = open_dataset(write(root / "list.txt", f"Jump/c.avi\n..\n{root.parent}\n"))
    assert (ids(dataset), dataset.unreadable.keys()) == (["Jump/c.avi"], {"..", str(root.parent)})


def test_accents_match_however_they_are_composed(tmp_path):
    write(tmp_path / "caf\xe9.mp4", b"x")
    assert ids(open_dataset(write(tmp_path / "list.txt", "cafe\u0301.mp4"))) == ["caf\xe9.mp4"]


def test_a_test_list_is_never_read_from_the_train_folder(tmp_path):
    write_video(tmp_path / "train/1.mp4")
    with pytest.raises(AuditError, match="pass --root"):
        open_dataset(write(tmp_path / "test.txt", "1.mp4\n"))


def test_spans_are_clips_of_their_own(root, tmp_path):
    text = "path;start;end\r\nJump/c.avi;0;0,5\r\nJump/c.avi;00:00.5;\r\n"
    dataset = open_dataset(write(root / "list.csv", text))
    assert ids(dataset) == ["Jump/c.avi@0-0.5", "Jump/c.avi@0.5-"]
    assert shows(dataset.clips[0].views[0], footage()[:5])
    assert shows(dataset.clips[1].views[0], footage()[5:])
    kept = write_keep_list(dataset, ids(dataset)[1:], tmp_path, "keep")
    assert (kept.name, kept.read_bytes()) == ("keep.csv", b"path;start;end\r\nJump/c.avi;00:00.5;\r\n")
    with pytest.raises(AuditError, match="line 2: the clip starts at 3 s and ends at 1 s"):
        open_dataset(write(root / "list.csv", "path,start,end\nJump/c.avi,3,1\n"))


def test_ucf101_folds(root):
    for fold, (train, test) in enumerate([("Jump/c.avi", "Run/a b.mp4"), ("Run/a b.mp4", "Jump/c.avi")], 1):
        write(root.parent / f"ucfTrainTestlist/trainlist0{fold}.txt", f"{train} 1\r\n")
        write(root.parent / f"ucfTrainTestlist/testlist0{fold}.txt", f"{test}\r\n")
    splits = declared_splits(root.parent, ReadOptions(fold=2))
    assert {split: ids(dataset) for split, dataset in splits.items()} == {
        "train": ["Run/a b.mp4"],
        "test": ["Jump/c.avi"],
    }
    assert splits["test"].clips[0].label == "Jump"


def test_hmdb51_codes_are_splits(root):
    for name in ["d.avi", "e.avi"]:
        write(root / "Jump" / name, b"x")
    one = write(root.parent / "splits/Jump_test_split1.txt", "c.avi 1 \nd.avi 2 \ne.avi 0 \n")
    write(root.parent / "splits/Run_test_split1.txt", "a b.mp4 2 \n")
    splits = declared_splits(root.parent)
    assert (ids(splits["train"]), ids(splits["test"])) == (["Jump/c.avi"], ["Jump/d.avi", "Run/a b.mp4"])
    assert ids(open_dataset(f"{one}::test", ReadOptions(root=root))) == ["Jump/d.avi"]
    kept = write_keep_list(splits["test"], ["Jump/d.avi"], root.parent.parent / "hmdb-out", "keep")
    assert (kept / one.name).read_text() == "d.avi 2 \n"


def test_kinetics_files_are_already_cut(tmp_path):
    write_video(tmp_path / "-abc_000010_000020.mp4")
    write_video(tmp_path / "air drumming/d.e_000000_000010.mp4")
    text = "label,youtube_id,time_start,time_end,split\nyoga,-abc,10,20,train\n"
    text += "air drumming,d.e,0,10,val\nyoga,f,1,11,val\n"
    splits = declared_splits(write(tmp_path / "k.csv", text))
    assert shows(splits["train"].clips[0].views[0], footage())
    assert (ids(splits["val"]), list(splits["val"].unreadable)) == (
        ["air drumming/d.e_000000_000010.mp4"],
        ["f_000001_000011"],
    )


def test_something_something(tmp_path):
    for name in "12":
        write(tmp_path / f"videos/{name}.webm", b"x")
    entries = [{"id": name, "label": "moving a cup", "template": "Moving [something]"} for name in "12"]
    dataset = open_dataset(write(tmp_path / "train.json", json.dumps(entries)))
    assert [(clip.id, clip.label) for clip in dataset.clips] == [
        (f"{n}.webm", "Moving [something]") for n in "12"
    ]
    assert json.loads(write_keep_list(dataset, ["2.webm"], tmp_path, "keep").read_text()) == entries[1:]


def test_a_list_of_frame_folders_with_frame_ranges(tmp_path):
    for number, frame in enumerate(footage(), 1):
        write(tmp_path / f"a/img_{number:05d}.png", picture(frame))
    dataset = open_dataset(write(tmp_path / "list.txt", "a 1 12 0\na 3 5 1\n"))
    assert ids(dataset) == ["a", "a@3-5"]
    assert shows(dataset.clips[1].views[0], footage()[2:5])


@pytest.fixture
def frame_folder(tmp_path):
    for number, frame in enumerate(footage(), 1):
        write(tmp_path / f"a/img_{number:05d}.png", picture(frame))
    return tmp_path


@pytest.mark.parametrize(
    ("line", "form", "frames"),
    [
        ("a 12 7", None, slice(0, 12)),
        ("a 12 61 200", None, slice(0, 12)),
        ("a 8 3 7", None, slice(8, 11)),
        ("a 0 12 7", None, slice(0, 12)),
        ("a 8 11 7", None, slice(7, 11)),
        ("a 3 5 7", "offset-count", slice(3, 8)),
        ("a 3 5 7", "first-last", slice(2, 5)),
    ],
)
def test_the_folders_or_the_user_say_what_the_numbers_mean(frame_folder, line, form, frames):
    (clip,) = open_dataset(write(frame_folder / "list.txt", line), ReadOptions(list_form=form)).clips
    assert shows(clip.views[0], footage()[frames])


@pytest.mark.parametrize("line", ["a 3 5 7", "a 40 50 7"])
def test_numbers_that_the_folders_do_not_settle_stop_the_scan(frame_folder, line):
    with pytest.raises(AuditError, match=r"line 1: .*--list-form first-last.*--list-form offset-count"):
        open_dataset(write(frame_folder / "list.txt", line))


@pytest.mark.parametrize("times", [None, [0, 40, 80, 300, 340, 380, 900, 950, 1000, 1400, 1500, 1600]])
def test_frame_numbers_cut_videos(tmp_path, times):
    write_video(tmp_path / "a.mp4", times=times, g="4")
    text = "path,start_frame,end_frame\na.mp4,0,4\na.mp4,7,12\na.mp4,40,50\n"
    early, past, late = open_dataset(write(tmp_path / "list.csv", text)).clips
    assert (early.id, late.id) == ("a.mp4@0-4", "a.mp4@7-12")
    assert shows(early.views[0], footage()[:5])
    assert shows(late.views[0], footage()[7:])
    assert early.views[0].digest() != late.views[0].digest()
    assert "before the clip starts" in read(past.views[0])[1]
