"""What datasets and users declare about which clips belong together."""

import pytest

from lineage_audit.datasets import ReadOptions, open_dataset
from lineage_audit.datasets.episodes import siblings
from lineage_audit.datasets.groups import declare
from lineage_audit.errors import AuditError
from tests.datasets.making import write, write_video


def declared(path, **options):
    dataset = open_dataset(path, options := ReadOptions(**options))
    return declare(dataset.name, dataset.ids(), dataset.clips, options)


@pytest.mark.parametrize(
    ("clip", "group"),
    [
        ("Archery/v_Archery_g07_c03.avi", "Archery_g07"),
        ("v_Archery_g07_c03", "Archery_g07"),
        ("punch/50_FIRST_DATES_punch_u_cm_np2_le_med_22.avi", "50_FIRST_DATES_punch"),
        ("abseiling/-7kbO0v4hag_000107_000117.mp4", "-7kbO0v4hag"),
        ("a_longer_name_000107_000117.mp4", None),
        ("v_Archery.avi", None),
    ],
)
def test_protocols_name_their_source_videos(clip, group):
    found = declare("data", [clip], [], ReadOptions())
    assert (found.groups.get(clip), bool(found.notes)) == (group, bool(group))
    assert not declare("data", [clip], [], ReadOptions(group="none")).groups


def test_a_pattern_or_a_column_names_groups(tmp_path):
    for name in ("run/p1_a", "run/p2_a", "sit/other"):
        write_video(tmp_path / f"{name}.mp4")
    found = declared(tmp_path, group=r"/(p\d+)_")
    assert found.groups == {"run/p1_a.mp4": "p1", "run/p2_a.mp4": "p2"}
    assert found.notes == ["2 of 3 clips are in 2 groups, by --group"]
    assert set(found.classes.values()) == {"run", "sit"}

    rows = ";Person ID\r\nrun/p1_a.mp4;7\r\nrun/p2_a.mp4;\r\nsit/other.mp4;7\r\n"
    for file, named in (
        (write(tmp_path / "list.csv", "path" + rows),) * 2,
        (write(tmp_path / "metadata.csv", "file_name" + rows), tmp_path),
    ):
        assert declared(named, group_column="person id").groups == {
            "run/p1_a.mp4": "7",
            "sit/other.mp4": "7",
        }, file


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group": "("}, "not a regular expression"),
        ({"group": r"p\d"}, "captures nothing"),
        ({"group": "(zebra)"}, "matches no clip; the ids are like a.mp4"),
        ({"group_column": "person"}, "no column is named person"),
        ({"group": "(a)", "group_column": "person"}, "not both"),
    ],
)
def test_groups_that_cannot_be_found_are_an_error(tmp_path, options, cause):
    write_video(tmp_path / "a.mp4")
    with pytest.raises(AuditError, match=cause):
        declared(write(tmp_path / "list.csv", "path,label\na.mp4,x\n"), **options)


def test_ranges_know_their_video_from_any_list(tmp_path):
    write_video(tmp_path / "videos/a.mp4")
    first = declared(write(tmp_path / "one.csv", "path,start,end\nvideos/a.mp4,0,0.5\n"))
    second = declared(write(tmp_path / "videos/two.csv", "path,start,end\na.mp4,0.6,1\n"))
    assert list(first.videos.values()) == list(second.videos.values()) == [str(tmp_path / "videos/a.mp4")]


@pytest.mark.parametrize(
    ("folders", "files", "length", "expected"),
    [
        (5, 3, lambda folder, file: 4 + folder, "certain"),
        (20, 3, lambda folder, file: 4, "likely"),
        (3, 4, lambda folder, file: 4, "ambiguous"),
        (10, 2, lambda folder, file: 4 + folder + file * (folder < 4), "ambiguous"),
        (5, 3, lambda folder, file: 4 + file, "separate"),
        (3, 40, lambda folder, file: 4, "separate"),
    ],
)
def test_sibling_files_are_cameras_if_their_lengths_agree(folders, files, length, expected):
    seconds = {
        f"e{folder}/{file}.mp4": length(folder, file) for folder in range(folders) for file in range(files)
    }
    found = siblings(seconds, lambda clips: seconds)
    said = {"certain": found.certain, "likely": found.likely, "ambiguous": found.episodes, "separate": True}
    assert next(word for word, holds in said.items() if holds) == expected
