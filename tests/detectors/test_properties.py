"""Seeded properties of the detectors, on arrays."""

import cv2
import numpy as np
import pytest

from benchmarks.footage import footage
from lineage_audit.detectors import states
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Candidate
from lineage_audit.detectors.registry import DETECTORS
from lineage_audit.detectors.signals import bars, reducing
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.temporal.alignment import best_line
from lineage_audit.detectors.temporal.geometry import Crop
from lineage_audit.fingerprints.packing import BYTES_AT_LEAST, BYTES_PER_SECOND, pack, unpack

SEEDS = range(6)


def grey(frames):
    return np.stack([cv2.resize(frame[..., 1], (64, 64), interpolation=cv2.INTER_AREA) for frame in frames])


def fingerprint_of(frames):
    numbers = np.arange(len(frames), dtype=np.int32)
    maps = dict(zip(("grey", "edges"), reducing.reduce(grey(frames)), strict=True))
    return Fingerprint(frames.shape[:3], numbers, numbers / 15, {"maps": MAPS}, {"maps": maps})


@pytest.mark.parametrize("seed", SEEDS)
def test_a_planted_line_is_recovered(seed):
    rng = np.random.default_rng(seed)
    speed, offset = 2 ** rng.uniform(-1, 1), rng.uniform(0, 3)
    test, train = np.arange(60) / 15, np.sort(rng.uniform(0, 14, 300))
    gains = np.exp(-(((speed * test + offset)[:, None] - train) ** 2) / 0.02) - 0.3
    line = best_line((gains + rng.normal(0, 0.05, gains.shape)).astype(np.float32), test, train, 1)
    assert line(test) == pytest.approx(speed * test + offset, abs=0.08)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_planted_crop_is_recovered(seed):
    top, left, bottom, right = np.random.default_rng(seed).integers(0, 24, 4)
    frames = footage(seed, frames=8, size=(160, 160))
    whole, part = (
        fingerprint_of(f).grey.astype(np.float32)
        for f in (frames, frames[:, top : 160 - bottom, left : 160 - right])
    )
    found = Crop.nearest((0.12, 0.88), (0.12, 0.88)).refined(part, whole, rounds=3)
    assert found.distance(Crop.nearest((top / 160, 1 - bottom / 160), (left / 160, 1 - right / 160))) < 0.04


def test_bars_are_found_but_a_plain_ground_is_not_taken_for_them():
    framed = np.pad(grey(footage(0, frames=4))[:, 9:-9], ((0, 0), (9, 9), (0, 0)))
    assert bars.picture(framed) == (slice(9, 55), slice(0, 64))
    disc = cv2.circle(np.zeros((64, 64), np.uint8), (32, 32), 24, 255, -1)
    assert bars.picture(disc[None]) == (slice(0, 64), slice(0, 64))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_length_or_content_trips_a_detector(seed):
    rng = np.random.default_rng(seed)
    clips = [footage(seed, frames=n) for n in (1, 2, 3, 7, 40)]
    clips += [clips[-1] * 0, rng.integers(0, 255, (33, 8, 8, 3), np.uint8), clips[1].repeat(20, axis=0)]
    views = [fingerprint_of(frames) for frames in clips]
    with np.errstate(divide="raise", invalid="raise"):
        for detector in DETECTORS.values():
            trains = [view for view in views if detector.keys(view)]
            for test in filter(detector.queries, views):
                assert all(np.isfinite(keys.vectors).all() for keys in detector.queries(test).values())
                candidates = [Candidate(t, rng.uniform(*test.span), rng.uniform(*t.span)) for t in trains]
                for train, match in zip(trains, detector.compare(test, candidates), strict=True):
                    if match:
                        assert 0 < match.strength < np.inf and match.baseline > 0
                        assert 0 <= match.test_span[0] <= match.test_span[1] <= test.span[1] + 1e-6
                        assert 0 <= match.train_span[0] <= match.train_span[1] <= train.span[1] + 1e-6


def test_packing_keeps_a_quiet_view_whole_and_a_busy_one_within_its_budget():
    quiet = fingerprint_of(footage(0, frames=60) // 8)
    again = unpack(pack(quiet))
    assert np.array_equal(again.grey, quiet.grey) and np.array_equal(again.edges, quiet.edges)
    assert again.times == pytest.approx(quiet.times, abs=1e-6)
    busy = fingerprint_of(footage(1, frames=60, pan=True))
    assert len(pack(busy)) <= BYTES_AT_LEAST + 4 * BYTES_PER_SECOND
    assert np.abs(unpack(pack(busy)).grey.astype(int) - busy.grey).max() <= 4


@pytest.mark.parametrize("seed", SEEDS)
def test_recorded_states_match_in_another_place_and_from_a_later_start(seed):
    rng = np.random.default_rng(seed)
    path, other = rng.normal(size=(2, 50, 4)).cumsum(axis=1)
    found = states.overlap(path[seed:] + rng.normal(size=4), path[:45])
    assert (found.offset, found.start, found.stop) == (seed, 0, 45 - seed)
    assert found.distance < 1e-6
    assert states.distance(path, other) > 0.4
    assert states.distance(path * 0, path * 0) == np.inf


def test_a_clock_among_the_states_does_not_make_recordings_alike():
    paths = np.random.default_rng(0).normal(size=(2, 50, 4)).cumsum(axis=1)
    paths[:, :, 0] = 100 * np.arange(50)
    assert states.distance(*paths) > 0.4
