"""Compares two recordings as routes through their states, whatever their rates and pauses."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats

# A key has the route's width in this many directions. Its precision is about one over SHARPNESS.
DIRECTIONS, SHARPNESS = 32, 8
# A turn counts if the route comes back by this share of its width, and only the largest so many do.
PROMINENCE, MOST_TURNS = 0.08, 12
# At least this share of the steps must advance by the usual amount, give or take SLACK of it. Any route
# passes through the few states that a grid or a joystick has, but at no steady pace.
STEADY_SHARE, SLACK = 0.5, 0.3
# Beyond this many pairs of rows, only some of ours are placed. Recordings at 1 kHz have that many.
MOST_PAIRS = 4_000_000


class Route(NamedTuple):
    distance: float
    """How far our rows lie from their route, as a share of how far it strays from a straight line."""
    ours: tuple[float, float]
    theirs: tuple[float, float]
    """The rows at which the shared part starts and stops."""


def extent_key(rows: NDArray) -> Floats | None:
    """Of the route's widths, which neither its pace nor its place changes. None if it goes nowhere."""
    widths = np.ptp(rows @ directions(rows.shape[1], DIRECTIONS), axis=0)
    if widths.min() <= 1e-9:
        return None
    phases = SHARPNESS * np.log(widths)
    return (np.hstack([np.cos(phases), np.sin(phases)]) / DIRECTIONS**0.5).astype(np.float32)


def turning_keys(rows: NDArray) -> list[Floats]:
    """For an excerpt: the `extent_key` of each stretch from a turn to the next but one."""
    from scipy.signal import find_peaks  # Only recordings need it.

    keys = []
    for line in (rows @ directions(rows.shape[1], DIRECTIONS)[:, :2]).T:
        peaks = [find_peaks(sign * line, prominence=PROMINENCE * np.ptp(line)) for sign in (1, -1)]
        turns, heights = np.hstack([[at, found["prominences"]] for at, found in peaks])
        turns = np.sort(turns[np.argsort(-heights)[:MOST_TURNS]]).astype(int)
        keys += [extent_key(rows[start : stop + 1]) for start, stop in zip(turns, turns[2:], strict=False)]
    return [key for key in keys if key is not None]


@cache
def directions(size: int, count: int) -> Floats:
    return np.random.default_rng(size).standard_normal((size, count), np.float32)


def along(ours: NDArray, theirs: NDArray, least_share: float) -> Route | None:
    """Places our rows on the line through theirs. None unless they go along it forwards, at one pace."""
    numbers = np.arange(0, len(ours), 1 + len(ours) * len(theirs) // MOST_PAIRS)
    ours, theirs = ours[numbers] - theirs.mean(axis=0), theirs - theirs.mean(axis=0)
    legs = np.diff(theirs, axis=0)
    lengths = np.square(legs).sum(axis=1) + 1e-30
    ahead = ours @ legs.T - (theirs[:-1] * legs).sum(axis=1)
    shares = (ahead / lengths).clip(0, 1)
    apart = (
        np.square(theirs[:-1]).sum(axis=1)
        - 2 * ours @ theirs[:-1].T
        + shares * (shares * lengths - 2 * ahead)
    )
    leg = apart.argmin(axis=1)
    share = shares[np.arange(len(ours)), leg]
    places, left = leg + share, ours - theirs[leg] - share[:, None] * legs[leg]
    # Ours may begin before theirs does, and go on after it.
    inside = np.flatnonzero((places > 0) & (places < len(legs)))
    if len(inside) < 6:
        return None
    shared = slice(inside[0], inside[-1] + 1)
    moves = np.linalg.norm(np.diff(ours[shared], axis=0), axis=1)
    advances = np.diff(places[shared])[moves > 0.2 * moves.mean()]
    if not len(advances) or (usual := np.median(advances)) <= 0:
        return None
    covered = max(len(places[shared]) / len(ours), np.ptp(places[shared]) / len(legs))
    # All straight lines are alike, so only what bends counts as motion.
    bending = np.square(np.linalg.svd(ours[shared] - ours[shared].mean(axis=0), compute_uv=False))
    steady = np.mean(np.abs(advances / usual - 1) <= SLACK) >= STEADY_SHARE
    if not steady or covered < least_share or bending[1:].sum() <= 1e-4 * bending[0]:
        return None
    return Route(
        float(np.sqrt(np.square(left[shared]).sum() / bending[1:].sum())),
        (float(numbers[inside[0]]), float(numbers[inside[-1]] + 1)),
        (float(places[shared].min()), float(places[shared].max() + 1)),
    )
