"""Tracks through each kind of stored picture."""

from collections import deque

import numpy as np
import pytest

from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.detectors import tracks
from lineage_audit.fingerprints.extract import extract
from lineage_audit.runtime.workers import Workers
from lineage_audit.simulate import PLAIN, Billiards, render
from tests.datasets.making import write_video
from tests.detectors.tracks.clips import misses
from tests.scanning.faulty import tracked_slowly

EVENT = Billiards().draw(np.random.default_rng(3))


def miss(path):
    fingerprint, problem = extract(VideoFile(path), lambda rest=False: None)
    assert problem is None
    return misses(tracks.Tracks(**fingerprint.arrays["tracks"]), PLAIN.camera.project(EVENT, 128)[0]).max()


@pytest.mark.parametrize("size", [128, 200])
@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mp4", "libx264", "yuv444p"),
        ("a.mp4", "libx264", "yuv420p10le"),
        ("a.mp4", "libx264rgb", "rgb24"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.mov", "png", "rgba"),
        ("a.mkv", "ffv1", "gray"),
        ("a.gif", "gif", "rgb8"),
    ],
)
def test_objects_are_tracked_in_any_pixel_format(tmp_path, name, codec, pixels, size):
    path = write_video(tmp_path / name, render(EVENT, PLAIN, size), codec, pixels=pixels)
    assert miss(path) < (1 if codec == "gif" else 0.4)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_tracks_are_upright(tmp_path, turns):
    stored = np.rot90(render(EVENT, PLAIN), -turns, axes=(1, 2))
    path = write_video(tmp_path / "a.mp4", stored, prepare=lambda s: s.set_display_rotation(90 * turns))
    assert miss(path) < 0.2


def test_compiling_the_tracker_does_not_pass_for_a_stalled_decoder(tmp_path):
    path = write_video(tmp_path / "a.mp4", render(EVENT, PLAIN))
    with Workers(1) as workers:
        assert list(workers.run(tracked_slowly, deque([path]))) == [(path, True)]
