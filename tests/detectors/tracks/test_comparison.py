from dataclasses import replace

import numpy as np
import pytest

from lineage_audit.detectors.tracks import KEY_SIZE, NO_MATCH, Tracks, compare, keys
from lineage_audit.simulate import Balls, Billiards, Collision, Corridor, draw_look
from tests.detectors.tracks.clips import true_tracks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CAMERAS = [
    (Collision(), "plain", "unmoved"),
    (Collision(), "rotated+zoomed+tilted", None),
    (Billiards(), "rotated+zoomed+shifted", "similarity"),
    (Billiards(), "mirrored", "mirrored similarity"),
    (Billiards(discs=6), "rotated+tilted", "homography"),
    (Balls(), "viewpoint", "viewpoint"),
    (Corridor(), "rotated+zoomed", None),
]


def rank_by_keys(test, trains, source):
    queries = keys(test, query=True)
    held = [keys(train, query=False) for train in trains]
    ranks = []
    for kind in queries.keys() & held[source].keys():
        scores = [(queries[kind] @ each[kind].T).max() if kind in each else 0 for each in held]
        ranks.append(sum(score > scores[source] for score in scores))
    return min(ranks)


@pytest.mark.parametrize(("world", "kind", "camera"), CAMERAS)
def test_the_source_is_retrieved_and_stands_out_whatever_the_camera_and_order(world, kind, camera):
    rng = np.random.default_rng(0)
    events = [world.draw(rng) for _ in range(40)]
    trains = [true_tracks(event) for event in events]
    for source, event in enumerate(events[:3]):
        test = true_tracks(event, draw_look(rng, kind), objects=rng.permutation(len(event.radii)), noise=0.05)
        matches = compare(test, trains)
        match = matches.pop(source)
        assert rank_by_keys(test, trains, source) < 3
        assert match.evidence > max(10, *(other.evidence + 5 for other in matches))
        assert (match.offset, match.start, match.stop) == (0, 0, 32)
        assert camera in (None, match.camera)


@pytest.mark.parametrize(
    ("test_frames", "train_frames", "expected"),
    [
        (slice(7, 39), slice(0, 32), (7, 0, 25)),
        (slice(0, 32), slice(5, 37), (-5, 5, 32)),
        (slice(60, 84), slice(0, 100), (60, 0, 24)),
        (slice(0, 100), slice(41, 73), (-41, 41, 73)),
    ],
)
def test_an_offset_in_time_is_found(test_frames, train_frames, expected):
    rng = np.random.default_rng(1)
    events = [Billiards(frames=100, travel=(0.5, 2.5)).draw(rng) for _ in range(30)]
    trains = [true_tracks(event, frames=train_frames) for event in events]
    test = true_tracks(events[0], draw_look(rng, "rotated"), test_frames, noise=0.05)
    [match] = compare(test, trains[:1])
    assert (match.offset, match.start, match.stop) == expected
    assert match.evidence > 20
    assert rank_by_keys(test, trains, 0) < 3


@pytest.mark.parametrize("world", [Collision(), Billiards(), Balls(), Corridor()])
def test_nearby_events_score_low(world):
    rng = np.random.default_rng(2)
    for _ in range(5):
        event = world.draw(rng)
        [match] = compare(true_tracks(world.nearby(event, rng), noise=0.05), [true_tracks(event)])
        assert match.evidence < 10


@pytest.mark.parametrize("parting", [[0], [0, 1, 2]])
@pytest.mark.parametrize("when", [12, 24])
def test_events_that_agree_and_then_part_score_low(when, parting):
    rng = np.random.default_rng(3)
    for _ in range(5):
        event = Billiards().draw(rng)
        positions = event.positions.copy()
        push = 0.006 * np.exp(2j * np.pi * rng.random((len(parting), 1))).view(float)
        positions[:, parting] += np.maximum(np.arange(32) - when, 0)[:, None, None] * push
        [match] = compare(true_tracks(replace(event, positions=positions), noise=0.05), [true_tracks(event)])
        assert match.evidence < 8


def test_a_missed_object_and_hidden_frames_cost_only_some_evidence():
    event = Billiards(discs=4).draw(np.random.default_rng(4))
    whole, fewer = true_tracks(event), true_tracks(event, objects=[3, 0, 2], noise=0.05)
    for part in vars(fewer).values():
        part[10:18, 1] = np.nan
    for test, train in ((whole, fewer), (fewer, whole)):
        assert 40 < compare(test, [train])[0].evidence < compare(whole, [whole])[0].evidence


def test_one_straight_track_says_little_once_the_camera_may_move():
    def line(start, step):
        return Tracks.from_pixels(
            (start + np.outer(range(32), step))[:, None], np.full((32, 1), 8), (128, 128)
        )

    assert compare(line([20, 30], [2, 0]), [line([70, 20], [0, 2])])[0].evidence < 6


def test_a_match_does_not_depend_on_the_other_candidates():
    rng = np.random.default_rng(5)
    event = Billiards().draw(rng)
    others = [true_tracks(world.draw(rng)) for world in (Corridor(frames=90), Billiards(frames=12, discs=5))]
    test, source = true_tracks(event, noise=0.1), true_tracks(event)
    assert compare(test, [*others, source])[2].evidence == pytest.approx(compare(test, [source])[0].evidence)
    assert compare(test, []) == []


@pytest.mark.parametrize("frames", [1, 2, 5, 9])
@pytest.mark.parametrize("objects", [1, 2])
@pytest.mark.parametrize("place", [50.0, np.nan])
def test_brief_still_and_unseen_tracks_match_nothing(frames, objects, place):
    idle = Tracks.from_pixels(np.full((frames, objects, 2), place), np.ones((frames, objects)), (128, 128))
    moving = true_tracks(Billiards().draw(np.random.default_rng(6)))
    for match in compare(idle, [idle, moving]) + compare(moving, [idle]):
        assert NO_MATCH <= match.evidence <= 0
    for found in keys(idle, query=True).values():
        assert found.shape[1] == KEY_SIZE
        np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, rtol=1e-5)
