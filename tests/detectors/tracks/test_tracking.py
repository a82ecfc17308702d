from dataclasses import replace

import cv2
import numpy as np
import pytest

from lineage_audit.detectors.tracks import compare, track, worth_tracking
from lineage_audit.simulate import (
    PLAIN,
    Balls,
    Billiards,
    Collision,
    Corridor,
    Look,
    draw_look,
    kinds_for,
    render,
)
from tests.detectors.tracks.clips import compressed, filmed, misses, opening


def scenery(seed, side=128):
    cells = np.random.default_rng(seed).integers(0, 256, (side // 8, side // 8, 3), dtype=np.uint8)
    return cv2.resize(cells, (side, side), interpolation=cv2.INTER_CUBIC)


def assert_tracked(event, look, limit, size=(128, 128)):
    tracks = track(filmed(event, look, size))
    assert tracks.radii.shape == event.positions.shape[:2]
    assert misses(tracks, look.camera.project(event, size)[0], size).max() < limit
    return tracks


@pytest.mark.parametrize("kind", ["plain", "recoloured", "background", "patterned", "reshaped", "noisy"])
@pytest.mark.parametrize("world", [Collision(), Billiards()])
def test_centres_are_found_to_a_fraction_of_a_pixel(world, kind):
    rng = np.random.default_rng(0)
    event = world.draw(rng)
    tracks = assert_tracked(event, draw_look(rng, kind), 0.4 if kind == "reshaped" else 0.25)
    assert tracks.seen.all()
    # A ring's outline takes in its hole.
    radii = np.sort(np.median(tracks.radii, axis=0))
    np.testing.assert_allclose(radii, np.sort(event.radii), rtol=0.15 if kind == "reshaped" else 0.03)


@pytest.mark.parametrize("seed", range(3))
def test_discs_too_slow_to_uncover_a_textured_background(seed):
    rng = np.random.default_rng(seed)
    event = Collision(travel=(0.0625, 0.0625), radius=(0.08, 0.1)).draw(rng)
    assert_tracked(event, draw_look(rng, "background"), 0.3)


def test_discs_of_one_colour_keep_their_identity_through_contact():
    assert_tracked(Collision().draw(np.random.default_rng(1)), Look(colours=((20, 20, 20),)), 0.2)


def test_grey_discs_are_not_taken_for_shadows():
    look = Look(colours=((220, 40, 40), (150, 150, 150)))
    assert_tracked(Collision().draw(np.random.default_rng(2)), look, 0.2)


def test_shadows_are_not_taken_for_objects():
    event = Balls().draw(np.random.default_rng(3))
    floor = PLAIN.camera.project(replace(event, positions=event.positions * [1, 1, 0]), 128)[0]
    frames = render(event)
    for frame, places in zip(frames, floor, strict=True):
        light = np.ones((128, 128), np.float32)
        for x, y in places.round().astype(int).tolist():
            cv2.ellipse(light, (x, y), (9, 4), 0, 0, 360, 0.6, -1)
        grey = np.ptp(frame, axis=-1) == 0
        frame[grey] = frame[grey] * light[grey, None]
    assert track(compressed(frames)).radii.shape[1] == 3


def test_an_object_is_picked_up_again_behind_a_screen():
    event = Corridor().draw(np.random.default_rng(0))
    tracks = assert_tracked(event, PLAIN, 0.4)
    x = event.positions[:, 0, 0] * 16 - 1
    assert not tracks.seen[(x > 4) & (x < 6)].any()
    assert tracks.seen[(x < 2.8) | (x > 7.2)].all()


def test_overlapping_balls_are_either_placed_well_or_doubted():
    rng = np.random.default_rng(4)
    for _ in range(6):
        event, look = Balls().draw(rng), draw_look(rng, "viewpoint")
        tracks = track(filmed(event, look))
        gaps = tracks.pixel_centres((128, 128))[:, :, None] - look.camera.project(event, 128)[0][:, None]
        gaps = np.linalg.norm(gaps, axis=-1)
        own = gaps[:, np.arange(gaps.shape[1]), np.nanmedian(gaps, axis=0).argmin(1)]
        assert np.nanmax(own / (128 * tracks.errors + 0.1)) < 5


@pytest.mark.parametrize("size", [(32, 32), (64, 64), (72, 128), (101, 77)])
def test_other_picture_sizes(size):
    assert_tracked(Collision().draw(np.random.default_rng(5)), PLAIN, 0.2, size)


def test_a_long_clip_of_many_discs_stays_within_its_storage():
    tracks = track(filmed(Billiards(frames=120, discs=8, travel=(0.5, 2)).draw(np.random.default_rng(6))))
    assert tracks.seen.mean() > 0.9
    assert tracks.radii.shape[1] == 6
    assert sum(part.nbytes for part in vars(tracks).values()) / (120 / 30) < 1500


@pytest.mark.parametrize("world", [Collision(), Billiards()])
def test_a_rerender_is_recognised_from_pixels(world):
    rng = np.random.default_rng(7)
    event = world.draw(rng)
    look = draw_look(rng, "recoloured+background+rotated+zoomed+tilted+mirrored")
    trains = [track(filmed(each)) for each in (event, world.nearby(event, rng), world.draw(rng))]
    source, nearby, other = compare(track(filmed(event, look)), trains)
    assert source.evidence > 12
    assert max(nearby.evidence, other.evidence) < 3


def test_what_cannot_be_tracked_gives_none():
    wide, rng = scenery(0, 256), np.random.default_rng(0)
    still = np.repeat(scenery(0)[None], 16, axis=0)
    blinking = still.copy()
    blinking[::2, 40:60, 40:60] = 255
    bar = np.repeat(still, 4, axis=0)
    for time, frame in enumerate(bar):
        frame[10:118, 20 + time : 28 + time] = 255
    clips = {
        "still": still,
        "blinking": blinking,
        "bar": bar,
        "panning": np.array([wide[:128, 2 * time : 2 * time + 128] for time in range(16)]),
        "noise": rng.integers(0, 256, (16, 64, 64, 3), dtype=np.uint8),
        "brief": render(Billiards().draw(rng))[:3],
        "sliver": render(Billiards().draw(rng))[:, :2],
    }
    assert [name for name, frames in clips.items() if track(frames) is not None] == []


@pytest.mark.parametrize("world", [Collision(travel=(0.06, 0.1)), Billiards(discs=5), Balls()])
def test_the_gate_lets_simulations_in(world):
    rng = np.random.default_rng(8)
    event = world.draw(rng)
    event = replace(event, positions=event.positions[:8])
    for kind in kinds_for(event.is_3d):
        assert worth_tracking(opening(filmed(event, draw_look(rng, kind)))), kind


def test_the_gate_lets_in_objects_that_differ_only_in_hue():
    look = Look(colours=((200, 90, 128),), background=(60, 161, 128))
    assert worth_tracking(opening(filmed(Collision().draw(np.random.default_rng(0)), look)))


def test_the_gate_turns_away_a_moving_camera_and_a_flickering_scene():
    wide, rng = scenery(1, 256), np.random.default_rng(0)
    assert not worth_tracking(opening([wide[:128, time : time + 128] for time in range(8)]))
    leaves = opening([scenery(1)] * 8)
    leaves[rng.integers(8, size=60), rng.integers(64, size=60), rng.integers(64, size=60)] = 255
    assert not worth_tracking(leaves)
