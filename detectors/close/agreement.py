"""Measures how paired frames agree, and whether compression can explain the rest."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, block_means, dots, flat
from lineage_audit.detectors.close.placement import sharpened

# Cells to a side of the blocks in which residuals are pooled.
BLOCK = 4
# Compression leaves a residual of at most about this many grey levels, and this share of the local contrast.
# At 128×128 and CRF 28 hardly a block passes the two.
NOISE_LEVELS = 3.0
NOISE_SHARE = 0.28
# Grey levels within which a rendered ground stays. A filmed wall is shaded by more.
FLAT = 1.5
# Logos and captions cover no more of a picture than this.
LARGEST_OVERLAY = 0.35


class Agreement(NamedTuple):
    look: float
    """The correlation of the pictures."""
    change: float
    """The correlation of the steps from frame to frame."""
    misfit: float
    """The share of all change that differs by more than compression would make it. 0 in a clean copy."""
    grain: float
    """The residual's coarse part over its fine part. Compression gives under 0.7, another take more."""
    steps: float
    """About how many distinct steps there are."""
    motion: float
    """The largest change in any block, in grey levels."""
    stray: float
    """How many times the largest residual of any step exceeds that step's residual elsewhere."""
    unlike: float
    """The share of blocks in which the mean pictures differ by more than compression would make them."""
    repainted: float
    """The same, once any overlay is set aside."""
    flat: float
    """The share of the picture that has one brightness, as a renderer's plain ground does."""


def measure(ours: Floats, theirs: Floats, lag: int) -> Agreement:
    """Of (n, rows, columns) paired frames, with steps of `lag` frames."""
    fine = [sharpened(frames, 1) for frames in (ours, theirs)]
    a, b = (sharpened(frames - detail, 3) for frames, detail in zip((ours, theirs), fine, strict=True))
    unlike = _unlike(a, b)
    shown = _outside_overlays(a, b)
    a, b = a * shown, b * shown
    # Each frame is brought to one contrast, so that a fade which both clips share is no change.
    contrasts = np.sqrt([dots(flat(side), flat(side)) / side[0].size for side in (a, b)]) + np.float32(0.01)
    gains = (np.median(contrasts, axis=1).max() / contrasts)[..., None, None]
    a, b = a * gains[0], b * gains[1]
    fine_residual = (fine[0] * gains[0] - fine[1] * gains[1]) * shown

    da, db = a[lag:] - a[:-lag], b[lag:] - b[:-lag]
    energy, residual = _power(da) + _power(db), _power(da - db)
    texture = _power(a) + _power(b)
    nearby = _widened((texture[lag:] + texture[:-lag]) / 2)
    relative = residual / (nearby + NOISE_LEVELS**2 / NOISE_SHARE**2)
    usual = np.quantile(flat(relative), 0.9, axis=1)
    gram = flat(da + db) @ flat(da + db).T
    return Agreement(
        look=_correlation(a, b),
        change=_correlation(da, db),
        misfit=float((residual - _allowed(nearby)).clip(0).sum() / (energy.sum() + 1e-6)),
        grain=float((a - b).std() / (fine_residual.std() + 0.01)),
        steps=float(np.trace(gram) ** 2 / (np.square(gram).sum() + 1e-9)),
        motion=float(np.sqrt(energy.max() / 2)),
        stray=float(np.sqrt((flat(relative * (residual > energy / 2)).max(axis=1) / (usual + 1e-5)).max())),
        unlike=unlike,
        repainted=_unlike(a, b),
        flat=max(_flat_share(ours), _flat_share(theirs)),
    )


def _power(pictures: Floats) -> Floats:
    return block_means(np.square(pictures), BLOCK)


def _allowed(texture: Floats) -> Floats:
    return NOISE_LEVELS**2 + NOISE_SHARE**2 * texture


def _widened(blocks: NDArray) -> NDArray:
    """Each of (n, rows, columns) blocks takes the largest value beside it: an edge's ringing spreads."""
    return np.array([cv2.dilate(each, np.ones((3, 3), np.uint8)) for each in blocks])


def _correlation(a: Floats, b: Floats) -> float:
    return float(np.vdot(a, b)) / (float(np.vdot(a, a)) * float(np.vdot(b, b)) + 1e-9) ** 0.5


def _flat_share(frames: Floats) -> float:
    middle = frames[len(frames) // 2]
    return float((np.abs(middle - np.median(middle)) <= FLAT).mean())


def _unlike(a: Floats, b: Floats) -> float:
    a, b = a.mean(axis=0, keepdims=True), b.mean(axis=0, keepdims=True)
    b = b * np.sqrt((np.vdot(a, a) + 1e-6) / (np.vdot(b, b) + 1e-6))
    return float((_power(a - b) > _allowed(_widened(_power(a) + _power(b))) / 4).mean())


def _outside_overlays(a: Floats, b: Floats) -> Floats:
    """(rows, columns) zero under a logo: where the pictures always differ, and one of them never changes."""
    ours, theirs, residual = (_power(side).mean(axis=0) for side in (a, b, a - b))
    frozen = [
        _power(side - side.mean(axis=0)).mean(axis=0) < 1 + 0.05 * own
        for side, own in ((a, ours), (b, theirs))
    ]
    covered = (residual > NOISE_LEVELS**2 + 0.5 * (ours + theirs)) & (frozen[0] | frozen[1])
    covered = _widened(covered[None].astype(np.uint8))[0] if covered.sum() > 3 else np.zeros_like(ours)
    if covered.mean() > LARGEST_OVERLAY:
        covered[:] = 0
    return cv2.resize(1 - covered.astype(np.float32), a.shape[:0:-1], interpolation=cv2.INTER_NEAREST)
