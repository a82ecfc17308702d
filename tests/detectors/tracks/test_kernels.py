"""The steps of the tracker, against other libraries that do the same."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from lineage_audit.detectors.tracks.tracking import colours, masks, solving


def blotches(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(50, 70)), (0, 0), 1 + seed % 3)
    return np.pad((noise > np.quantile(noise, 0.45)).astype(np.uint8), 2)


@pytest.mark.parametrize("seed", range(12))
def test_holes_are_filled_and_depths_measured(seed):
    mask = blotches(seed)
    expected = ndimage.binary_fill_holes(mask)
    places = masks.filled(mask)
    assert (mask == expected).all() and (places == np.flatnonzero(expected)).all()
    depth = masks.depths(places, mask.size, mask.shape[1]).reshape(mask.shape) / masks.DEPTH_UNIT
    np.testing.assert_allclose(depth, cv2.distanceTransform(mask, cv2.DIST_L2, 5), rtol=0.01)


@pytest.mark.parametrize("shape", [(16, 16), (17, 31), (40, 33)])
def test_colours_their_spread_and_their_median(shape):
    frames = np.random.default_rng(0).integers(0, 256, (9, *shape, 3), np.uint8)
    film = colours.Film.of(frames)
    levels = colours.channels(film.colours)[..., :3].astype(int)
    expected = np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb) for frame in frames])
    assert np.abs(levels - expected).max() <= 2
    assert (film.spread == np.ptp(levels, axis=0).sum(-1).clip(0, 255)).all()
    median = colours.median(film.colours.reshape(9, -1), np.arange(9)).reshape(shape)
    assert (colours.channels(median)[..., :3] == np.median(levels, axis=0)).all()


def test_systems_are_solved():
    rng = np.random.default_rng(0)
    roots, sides = rng.normal(size=(37, 13, 30)), rng.normal(size=(37, 13))
    matrices = roots @ roots.swapaxes(1, 2)
    factors = matrices.T.astype(np.float32, "C")
    solving.cholesky(factors)
    solved = solving.backward(factors, solving.forward(factors, sides.T.astype(np.float32, "C")))
    np.testing.assert_allclose(solved.T, np.linalg.solve(matrices, sides[..., None])[..., 0], atol=1e-4)
