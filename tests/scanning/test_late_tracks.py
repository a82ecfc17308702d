"""Objects are tracked wherever in a clip they move."""

import numpy as np

from lineage_audit import scan
from lineage_audit.detectors.registry import DETECTORS
from lineage_audit.simulate import PLAIN, Billiards, encode, render
from lineage_audit.simulate.looks import FRAME_RATE
from tests.scanning.clips import by_clip

OPENINGS = {"black": 1, "rest": 70, "late": 160}


def test_an_event_is_tracked_after_a_black_frame_a_rest_and_many_frames(tmp_path):
    for side in ("train", "test"):
        (tmp_path / side).mkdir()
    for seed, (name, skipped) in enumerate(OPENINGS.items()):
        event = Billiards(frames=32 + skipped * (name == "late")).draw(np.random.default_rng(seed))
        frames = render(event, PLAIN, 128)
        before = {"black": frames[:1] * 0, "rest": frames[:1].repeat(skipped, axis=0), "late": frames[:0]}
        encode(np.concatenate([before[name], frames]), tmp_path / f"train/{name}.mp4")
        encode(np.rot90(frames[-32:], axes=(1, 2)), tmp_path / f"test/{name}.mp4")
    tracked = [DETECTORS["motion.tracks"]]
    found = by_clip(scan(tmp_path / "train", tmp_path / "test", detectors=tracked, workers=1))
    for name, skipped in OPENINGS.items():
        assert (found[name].flagged, found[name].train) == (True, f"{name}.mp4")
        assert round((found[name].train_span[0] - found[name].test_span[0]) * FRAME_RATE) == skipped
