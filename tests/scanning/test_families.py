"""Repeats, chains, long clips, several cameras and recorded states."""

from dataclasses import replace

import av
import h5py
import numpy as np
import pytest

from benchmarks.footage import RATE, footage
from lineage_audit import scan
from lineage_audit.simulate import Billiards, Collision, draw_look, encode, render
from tests.scanning.clips import by_clip, save


@pytest.mark.parametrize("versions", ["encodings", "trims"])
def test_a_source_that_is_in_train_fifty_times_is_found(tmp_path, versions):
    for version in range(50):
        frames = footage(0, frames=60)
        frames = frames[version % 7 : 60 - version // 7] if versions == "trims" else frames
        save(tmp_path / f"train/source-{version}.mp4", frames, crf=18 + version / 4)
    for event in range(1, 13):
        save(tmp_path / f"train/{event}.mp4", footage(event))
    save(tmp_path / "test/restyled.mp4", footage(0, scene=77, frames=60))
    save(tmp_path / "test/copy.mp4", footage(0, frames=60)[10:40, 10:, 20:])
    save(tmp_path / "test/other.mp4", footage(99, scene=0))
    found = by_clip(scan(tmp_path / "train", tmp_path / "test"))
    assert {clip: finding.flagged for clip, finding in found.items()} == {
        "restyled": True,
        "copy": True,
        "other": False,
    }
    assert {link.train for link in found["restyled"].matches} == {f"source-{n}.mp4" for n in range(50)}
    assert found["copy"].train.startswith("source-")


def test_a_source_that_is_in_train_in_many_styles_is_found(tmp_path):
    for scene in range(8):
        save(tmp_path / f"train/style-{scene}.mp4", footage(0, scene))
        save(tmp_path / f"train/{scene}.mp4", footage(scene + 10))
    save(tmp_path / "test/restyled.mp4", footage(0, scene=77))
    (finding,) = scan(tmp_path / "train", tmp_path / "test").flagged
    assert {link.train for link in finding.matches} == {f"style-{scene}.mp4" for scene in range(8)}


def test_many_identical_clips_make_a_report_of_linear_size(tmp_path):
    content = save(tmp_path / "clip.mp4", footage(0, frames=12)).read_bytes()
    for side in ("train", "test"):
        (tmp_path / side).mkdir()
        for number in range(150):
            (tmp_path / side / f"{number}.mp4").write_bytes(content)
    report = scan(tmp_path / "train", tmp_path / "test", out=tmp_path / "out")
    assert [(finding.relationship, len(finding.matches)) for finding in report.flagged] == [
        ("exact", 2)
    ] * 150
    assert len((tmp_path / "out/drop-train.txt").read_text().split()) == 150


def test_resemblance_does_not_chain(tmp_path):
    first, second = footage(1), footage(2)
    save(tmp_path / "test/a.mp4", first)
    save(tmp_path / "train/b.mp4", np.concatenate([first, second]))
    save(tmp_path / "train/c.mp4", second)
    (finding,) = scan(tmp_path / "train", tmp_path / "test").clips
    assert [link.train for link in finding.matches] == ["b.mp4"]


def test_a_moment_is_found_in_a_long_clip_on_either_side(tmp_path):
    shots = [footage(event, frames=5 * RATE, size=(48, 64)) for event in range(30)]
    save(tmp_path / "long/a.mp4", np.concatenate(shots))
    save(tmp_path / "short/a.mp4", shots[25][RATE : 3 * RATE])
    (inside,) = scan(tmp_path / "long", tmp_path / "short").flagged
    (around,) = scan(tmp_path / "short", tmp_path / "long").flagged
    with av.open(str(tmp_path / "long/a.mp4")) as container:
        np.save(tmp_path / "a.npy", [frame.to_ndarray(format="rgb24") for frame in container.decode()])
    (same,) = scan(tmp_path / "long", tmp_path / "a.npy").flagged
    assert (same.relationship, same.train_span) == ("exact", pytest.approx((0, 150), abs=0.1))
    assert inside.train_span == pytest.approx((126, 128), abs=0.2)
    assert around.test_span == pytest.approx((126, 128), abs=0.2)


def test_a_simulated_event_is_traced_from_a_turned_camera(tmp_path):
    rng = np.random.default_rng(0)
    events = [Billiards().draw(rng) for _ in range(14)]
    for side, numbers, kind in (
        ("train", range(12), "recompressed"),
        ("test", [3, 12, 13], "recoloured+rotated"),
    ):
        (tmp_path / side).mkdir()
        for number in numbers:
            encode(
                render(events[number], draw_look(rng, kind), size=128), tmp_path / f"{side}/{number}.mp4", 20
            )
    (finding,) = scan(tmp_path / "train", tmp_path / "test").flagged
    assert (finding.test, finding.train, finding.relationship) == ("3.mp4", "3.mp4", "rerender")


def test_collisions_that_nearly_coincide_are_never_a_verified_copy(tmp_path):
    rng = np.random.default_rng(0)
    event, look = Collision().draw(rng), draw_look(rng, "background")
    shifted = replace(
        event, positions=event.positions + 0.002 * event.velocities / np.abs(event.velocities).max()
    )
    for side, shown in (("train", event), ("test", shifted)):
        (tmp_path / side).mkdir()
        encode(render(shown, look, size=128), tmp_path / side / "a.mp4", 18)
    (finding,) = scan(tmp_path / "train", tmp_path / "test").clips
    assert (finding.train, finding.verified) == ("a.mp4", False)


def episodes(path, demos):
    """`demos` are (events seen by two cameras, the seed of the states). A third camera is dead."""
    with h5py.File(path, "w") as file:
        for demo, (front, wrist, seed) in enumerate(demos):
            for camera, event in (("front", front), ("wrist", wrist)):
                file[f"data/demo_{demo}/obs/{camera}"] = footage(event, frames=24)
            file[f"data/demo_{demo}/obs/dead"] = np.zeros((24, 96, 128, 3), np.uint8)
            file[f"data/demo_{demo}/states"] = np.random.default_rng(seed).normal(size=(24, 5)).cumsum(axis=0)
    return path


def test_an_episode_is_flagged_by_any_camera_or_by_its_states(tmp_path):
    train = episodes(tmp_path / "train.hdf5", [(0, 1, 0), (2, 3, 1), (4, 5, 2)])
    test = episodes(tmp_path / "test.hdf5", [(10, 2, 10), (11, 12, 2), (13, 14, 11)])
    report = scan(train, test)
    assert {f.test: (f.train, f.detector) for f in report.flagged} == {
        "test.hdf5/demo_0": ("train.hdf5/demo_1", "exact"),
        "test.hdf5/demo_1": ("train.hdf5/demo_2", "states"),
    }
    link = report.clips[0].matches[0]
    assert (link.camera, link.train_camera) == ("wrist", "front")
