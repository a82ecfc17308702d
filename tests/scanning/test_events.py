"""One event from another camera, in an excerpt, and through the pipelines that convert datasets."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from benchmarks.footage import footage, texture
from lineage_audit import scan
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.detectors.motion.signature import SIGNATURE, signature
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.fingerprints.extract import extract
from lineage_audit.fingerprints.packing import pack, unpack
from lineage_audit.tables import read_table
from tests.scanning.clips import by_clip, save

FRAMES, RATE = 120, 15


def filmed(event, degrees):
    """A few balls that one hand carries about in fits and starts, seen from so far round."""
    rng, looks = np.random.default_rng([5, event]), np.random.default_rng([6, degrees])
    pace = np.exp(3 * gaussian_filter1d(rng.normal(size=(FRAMES, 1)), 2, axis=0))
    path = (pace * gaussian_filter1d(rng.normal(size=(FRAMES, 3)), 3, axis=0)).cumsum(axis=0)
    path = 28 * (path - path.mean(axis=0)) / np.ptp(path, axis=0).max()
    points = path[:, None] + rng.uniform(-14, 14, (5, 3))
    turn = np.radians(degrees)
    seen = points @ np.array([[np.cos(turn), 0], [0, 1], [np.sin(turn), 0]]) + 32
    frames = np.repeat(texture(looks, 64, 64)[None], FRAMES, axis=0)
    for frame, centres in zip(frames, seen, strict=True):
        for centre, colour in zip((16 * centres).astype(int).tolist(), (250, 10, 230, 30, 250), strict=True):
            cv2.circle(frame, centre, 16 * 6, (colour,) * 3, -1, cv2.LINE_AA, 4)
    return frames


def without_idle(frames):
    moved = np.abs(np.diff(frames.astype(np.int16), axis=0)).mean(axis=(1, 2, 3))
    return frames[1:][moved > np.quantile(moved, 0.35)]


PIPELINES = {
    "excerpt": lambda frames: (frames[17:53], 24),
    "mirrored-and-cropped": lambda frames: (frames[:, 12:94, 4:112][:, :, ::-1], 24),
    "slower-rate": lambda frames: (frames[np.arange(0, len(frames), 2.4).astype(int)], 10),
    "without-idle": lambda frames: (without_idle(frames), 24),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    root = tmp_path_factory.mktemp("events")
    for event in range(10):
        save(root / f"train/hand-{event}.mp4", filmed(event, 0), RATE)
    for name, event in (("camera", 0), ("other-camera", 20)):
        save(root / f"test/{name}.mp4", filmed(event, 70), RATE)
        save(root / f"test/{name}-late.mp4", filmed(event + 1, 70)[23:107], RATE)
    for event, (name, pipeline) in enumerate(PIPELINES.items()):
        save(root / f"train/{name}.mp4", footage(event, frames=60))
        save(root / f"test/{name}.mp4", *pipeline(footage(event, scene=50 + event, frames=60)))
        save(root / f"test/other-{name}.mp4", *pipeline(footage(30 + event, scene=event, frames=60)))
    return by_clip(scan(root / "train", root / "test", detectors="motion", workers=1))


def test_a_second_camera_is_traced_even_if_it_starts_late(found):
    assert [(found[name].flagged, found[name].train) for name in ("camera", "camera-late")] == [
        (True, "hand-0.mp4"),
        (True, "hand-1.mp4"),
    ]
    assert found["camera-late"].train_span == pytest.approx((23 / RATE, 107 / RATE), abs=0.15)


@pytest.mark.parametrize("name", PIPELINES)
def test_a_rerender_survives_a_pipeline(found, name):
    assert (found[name].flagged, found[name].train) == (True, f"{name}.mp4")


def test_other_events_through_the_same_cameras_and_pipelines_are_left_alone(found):
    assert [name for name in found if name.startswith("other-") and found[name].flagged] == []


def test_a_kept_signature_is_the_one_that_an_older_index_gives(tmp_path):
    view, _ = extract(VideoFile(save(tmp_path / "a.mp4", filmed(0, 0), RATE)), lambda **_: None)
    kept, older = unpack(pack(view)), unpack(pack(view), [MAPS])
    assert kept.arrays[SIGNATURE.name] and SIGNATURE.name not in older.arrays
    np.testing.assert_allclose(signature(kept), signature(older), atol=0.1)


def test_generated_clips_are_set_against_real_ones_by_how_long_they_follow_train(tmp_path):
    for event in range(8):
        save(tmp_path / f"train/{event}.mp4", footage(event, frames=72))
        save(tmp_path / f"real/{event}.mp4", footage(20 + event, scene=event, frames=24))
    for event in range(6):
        save(tmp_path / f"made/{event}.mp4", footage(event, frames=72, parts_at=None if event else 36))
    sides = tmp_path / "train", tmp_path / "made"
    report = scan(*sides, real=tmp_path / "real", detectors="motion", workers=1, out=tmp_path / "out")
    rows = {(row["split"], row["test"]): row for row in read_table(tmp_path / "out/nearest.csv").rows}
    parting, whole = rows["test", "0.mp4"], rows["test", "1.mp4"]
    assert (parting["train"], parting["course"], whole["course"]) == ("0.mp4", "parts", "replays")
    assert [parting.number("seconds"), whole.number("seconds")] == pytest.approx([1.6, 3], abs=0.4)
    assert [rows["real", f"{event}.mp4"]["course"] for event in range(8)] == ["none"] * 8
    assert report.settings["real"]["p_value"] < 0.01
