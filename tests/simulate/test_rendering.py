import av
import numpy as np
import pytest

from lineage_audit.errors import AuditError
from lineage_audit.simulate import (
    PLAIN,
    Balls,
    Billiards,
    Corridor,
    Event,
    Look,
    draw_look,
    encode,
    kinds_for,
    render,
    sense,
)
from lineage_audit.simulate.looks import SHAPES

WHITE_ON_BLACK = {"colours": ((255, 255, 255),), "background": (0, 0, 0)}


@pytest.mark.parametrize("size", [32, 128, (61, 90)])
@pytest.mark.parametrize("shape", SHAPES)
def test_pixels_show_the_true_centre_and_area(shape, size):
    path = np.linspace([0.4, 0.45], [0.6, 0.52], 16)[:, None]
    event = Event(path, 0 * path, np.array([0.1]), np.ones(1))
    camera = draw_look(np.random.default_rng(0), "rotated+zoomed+shifted+mirrored").camera
    cover = render(event, Look(shapes=(shape,), camera=camera, **WHITE_ON_BLACK), size)[..., 0] / 255
    centres, radii = camera.project(event, size)
    area = cover.sum((1, 2))
    y, x = (np.tensordot(np.indices(cover.shape[1:]), cover, [(1, 2), (1, 2)])) / area
    assert np.abs(np.column_stack([x, y]) - centres[:, 0]).mean() < 0.03
    np.testing.assert_allclose(np.sqrt(area / np.pi), radii[:, 0], rtol=0.04)


@pytest.mark.parametrize("world", [Billiards(frames=8), Balls(frames=8)])
def test_every_kind_of_look_changes_the_clip_and_repeats(world):
    rng = np.random.default_rng(3)
    event = world.draw(rng)
    plain = render(event, size=48)
    for kind in kinds_for(event.is_3d):
        look = draw_look(rng, kind)
        frames = render(event, look, 48)
        assert (frames != plain).any() or look.crf != PLAIN.crf or len(look.shown(8)) < 8, kind
        np.testing.assert_array_equal(frames, render(event, look, 48))


def test_a_change_leaves_the_rest_of_its_base_alone():
    rng = np.random.default_rng(0)
    event, base = Billiards(frames=8).draw(rng), draw_look(rng, "background")
    np.testing.assert_array_equal(render(event, base), render(event, draw_look(rng, "recompressed", base)))


def test_points_lie_on_the_ball_that_the_segmentation_names():
    rng = np.random.default_rng(4)
    event, look = Balls().draw(rng), draw_look(rng, "viewpoint+rotated+tilted")
    sensed = sense(event, look, 96)
    frame, ball = sensed.segmentation.nonzero()[0], sensed.segmentation[sensed.segmentation > 0] - 1
    assert set(ball) == {0, 1, 2}
    reach = np.linalg.norm(sensed.points - event.positions[frame, ball], axis=1)
    np.testing.assert_allclose(reach, event.radii[ball], atol=1e-4)


def test_the_nearer_ball_is_in_front():
    camera = PLAIN.camera.position
    path = np.array([[camera + share * (0.5 - camera) for share in (0.8, 1.0)]])
    for order in ([0, 1], [1, 0]):
        event = Event(path[:, order], 0 * path, np.full(2, 0.05), np.ones(2))
        assert set(np.unique(sense(event).segmentation)) == {0, order[0] + 1}


def test_the_corridors_disc_vanishes_in_the_hidden_band():
    event = Corridor().draw(np.random.default_rng(0))
    x = event.positions[:, 0, 0] * 16 - 1
    frames = render(event).astype(int)
    seen = (frames[..., 0] - frames[..., 2] > 60).any(axis=(1, 2))
    assert not seen[(x >= 4) & (x <= 6)].any()
    assert seen[(x < 3.8) | (x > 6.2)].all()


@pytest.mark.parametrize("size", [64, (33, 47)])
def test_an_encoded_file_decodes_to_the_frames(tmp_path, size):
    frames = render(Billiards(frames=10).draw(np.random.default_rng(0)), size=size)
    encode(frames, tmp_path / "a:b.mp4")
    with av.open(tmp_path / "a:b.mp4") as file:
        decoded = np.array([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])
    assert np.abs(decoded.astype(int) - frames).mean() < 3


def test_looks_that_cannot_be_drawn_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(AuditError, match="no look is called 'sepia'"):
        draw_look(rng, "rotated+sepia")
    with pytest.raises(AuditError, match="need a 3-D world"):
        render(Billiards().draw(rng), draw_look(rng, "depth"))
