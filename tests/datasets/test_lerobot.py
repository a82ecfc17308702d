import json
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lineage_audit.datasets import declared_splits, open_dataset, write_keep_list
from tests.datasets.making import footage, ids, picture, read, shows, write, write_video

SAMPLE = Path(__file__).parents[3] / "shared" / "samples" / "lerobot-v2"
LENGTHS = [9, 14, 11]
CAMERAS = ["front", "observation.images.top"]


def frames(episode, camera):
    return footage(10 * episode + camera, LENGTHS[episode])


def write_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=10)


def write_lerobot(root, version, **changes):
    features = {key: {"dtype": "video"} for key in CAMERAS}
    features |= {"wrist": {"dtype": "image"}, "action": {"dtype": "float32"}}
    info = {
        "codebase_version": version,
        "fps": 10,
        "chunks_size": 2,
        "total_episodes": 3,
        "features": features,
    }
    info["splits"] = {"train": "0:2", "validation": "2:3"}
    steps = [
        [
            {"episode_index": e, "action": [e, t], "wrist": {"bytes": picture(f)}}
            for t, f in enumerate(frames(e, 2))
        ]
        for e in range(3)
    ]
    episodes = [{"episode_index": e, "length": LENGTHS[e], "tasks": [f"task {e}"]} for e in range(3)]
    if version == "v2.1":
        info["video_path"] = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
        info["data_path"] = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
        write(root / "meta/episodes.jsonl", "\n".join(map(json.dumps, episodes)))
        for e in range(3):
            write_table(root / info["data_path"].format(episode_chunk=e // 2, episode_index=e), steps[e])
            for camera, key in enumerate(CAMERAS):
                path = info["video_path"].format(episode_chunk=e // 2, episode_index=e, video_key=key)
                write_video(root / path, frames(e, camera))
    else:
        info["video_path"] = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        info["data_path"] = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
        write_table(root / "data/chunk-000/file-000.parquet", [step for rows in steps for step in rows])
        for camera, key in enumerate(CAMERAS):
            joined = np.concatenate([frames(e, camera) for e in range(3)])
            write_video(root / f"videos/{key}/chunk-000/file-000.mp4", joined, g="4")
        for e, episode in enumerate(episodes):
            for prefix in ["data", *(f"videos/{key}" for key in CAMERAS)]:
                start = float(np.float32(sum(LENGTHS[:e]) / 10))
                episode |= {
                    f"{prefix}/chunk_index": 0,
                    f"{prefix}/file_index": 0,
                    f"{prefix}/from_timestamp": start,
                }
        write_table(root / "meta/episodes/chunk-000/file-000.parquet", episodes)
    write(root / "meta/info.json", json.dumps(info | changes))
    return root


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_each_episode_has_its_own_frames_and_actions(tmp_path, version):
    dataset = open_dataset(write_lerobot(tmp_path / "data", version))
    assert (ids(dataset), dataset.notes, dataset.unreadable) == (
        [f"episode_00000{e}" for e in range(3)],
        [],
        {},
    )
    for episode, clip in enumerate(pickle.loads(pickle.dumps(dataset.clips))):
        assert [shows(view, frames(episode, camera)) for camera, view in enumerate(clip.views)] == [True] * 3
        assert clip.states().tolist() == [[episode, step] for step in range(LENGTHS[episode])]
        assert clip.label == f"task {episode}"
    assert len({view.digest() for clip in dataset.clips for view in clip.views}) == 9
    assert ids(declared_splits(tmp_path / "data")["val"]) == ["episode_000002"]
    assert write_keep_list(dataset, ids(dataset)[::2], tmp_path, "keep").read_text() == "[0, 2]\n"


@pytest.mark.parametrize(
    "template", ["../outside.mp4", "{video_key.__class__}", "{episode_index:0999999999d}"]
)
def test_a_faulty_template_is_not_followed(tmp_path, template):
    write_video(tmp_path / "outside.mp4")
    dataset = open_dataset(write_lerobot(tmp_path / "data", "v2.1", video_path=template))
    assert shows(dataset.clips[1].views[0], frames(1, 0))
    assert "video_path does not lead" in dataset.notes[0]


def test_a_missing_video_and_missing_episodes_are_reported(tmp_path):
    write_lerobot(tmp_path, "v2.1", total_episodes=5)
    (tmp_path / "videos/chunk-000/front/episode_000001.mp4").unlink()
    dataset = open_dataset(tmp_path)
    assert [read(view)[1] for view in dataset.clips[1].views] == ["the file is missing", None, None]
    assert dataset.unreadable == {"meta/episodes": "info.json declares 2 episodes more than are listed"}


def test_videos_that_the_metadata_leaves_out_are_not_passed(tmp_path):
    write_video(write_lerobot(tmp_path, "v2.1") / "videos/chunk-001/front/episode_000003.mp4")
    write_video(tmp_path / "extra/a.mp4")
    dataset = open_dataset(tmp_path)
    assert list(dataset.unreadable) == ["videos/chunk-001/front/episode_000003.mp4"]
    assert ids(dataset)[-1] == "extra/a.mp4"


def test_a_stale_file_index_does_not_hide_an_episodes_table(tmp_path):
    table = write_lerobot(tmp_path, "v3.0") / "data/chunk-000/file-000.parquet"
    rows = pq.read_table(table).to_pylist()
    write_table(table, rows[: LENGTHS[0]])
    write_table(table.with_name("file-001.parquet"), rows[LENGTHS[0] :])
    assert [clip.states()[0, 0] for clip in open_dataset(tmp_path).clips] == [0, 1, 2]


@pytest.mark.skipif(not SAMPLE.exists(), reason="the shared samples are absent")
def test_a_published_dataset_with_faulty_metadata():
    dataset = open_dataset(SAMPLE)
    assert ([len(clip.views) for clip in dataset.clips], dataset.unreadable) == ([1] * 5, {})
    assert any("egoview is declared, but has no files" in note for note in dataset.notes)
    assert declared_splits(SAMPLE) == {}
