"""Compares when things speed up and slow down, which is all that a second camera is sure to share."""

from collections.abc import Sequence

import numpy as np

from lineage_audit.detectors.change import (
    Floats,
    by_part,
    dots,
    flat,
    looks_of,
    segment_means,
    strength,
    unit,
)
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.interface import WINDOW_SECONDS, Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.signals.tracks import TRACKS

# One number a sample says little, so shorter views would match by chance.
FEWEST_SAMPLES = 32
KEY_LENGTH = 64
# Trends slower than this many samples belong to the task, and every episode of it has them.
TREND = 3.0
# Cameras of one recording start and stop together. Others are worth this much, and only as runners-up.
UNSYNCHRONISED = 0.7
SAME_RHYTHM = 0.6
SAME_PICTURE = 0.85


@remembered
def _energy(view: Fingerprint) -> Floats:
    """(samples - 1, 1) how much moves. On a log scale, a camera's distance only adds a constant."""
    maps = (view.edge_strength(), view.grey.astype(np.float32))
    edges, grey = (flat(np.abs(np.diff(m, axis=0))).mean(axis=1, keepdims=True) for m in maps)
    return np.log((edges + 0.1) * (grey + 0.1))


def _beats(view: Fingerprint, length: int) -> Floats:
    """(length,) the energy less its trend, as a unit vector."""
    energy = segment_means(_energy(view), length)[:, 0]
    kernel = np.exp(-0.5 * (np.arange(-9, 10) / TREND) ** 2)
    beats = energy - np.convolve(energy, kernel, "same") / np.convolve(np.ones(length), kernel, "same")
    # A cut or a key frame is one spike, and must not decide alone.
    limit = 2.5 * np.abs(beats).mean()
    return unit(beats.clip(-limit, limit)[None], floor=0.02 * length**0.5)[0]


class Rhythm(Detector):
    name = "motion.rhythm"
    caption = "motion at the same moments"
    signals = (MAPS, TRACKS)
    drawn_as = "curves"
    share = 0.1
    lookups = {"whole": Lookup(64, exhaustive=True)}  # noqa: RUF012
    shortlist = 3
    same_event = 0.85

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        if train.is_still or train.is_bare or len(train.times) < FEWEST_SAMPLES:
            return {}
        return {"whole": Keys.whole(_beats(train, KEY_LENGTH)[None], train)}

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [_compare(test, candidate) for candidate in candidates]


def _compare(test: Fingerprint, candidate: Candidate) -> Match | None:
    windows = candidate.fingerprint.windows(WINDOW_SECONDS)
    train = min(windows, key=lambda window: abs(sum(window.span) / 2 - candidate.train_time))
    length = min(len(test.times), len(train.times)) - 1
    if length + 1 < FEWEST_SAMPLES:
        return None
    ours, theirs = _beats(test, length), _beats(train, length)
    parts = by_part(ours * theirs, np.full(length, 1 / length, np.float32), 3)
    agreement = float(ours @ theirs)
    if agreement <= 0:
        return None
    frames, seconds = abs(test.shape[0] - train.shape[0]), abs(test.duration - train.duration)
    together = frames <= 1 or seconds <= 1.5 * max(test.period, train.period)
    score = strength(agreement, length) * (1 if together else UNSYNCHRONISED)
    leak = together and agreement >= SAME_RHYTHM and min(parts) >= agreement / 4
    leak = leak and not _share_a_picture(test, train)
    return Match("rerender" if leak else "independent", score, 2.5, agreement, test.span, train.span)


def _share_a_picture(test: Fingerprint, train: Fingerprint) -> bool:
    """Two cameras never do. Views that do share an intro or a camera, and the motion field judges those."""
    moments = np.linspace(0, 1, 12)
    looks = (
        looks_of(v.grey[(moments * (len(v.times) - 1)).astype(int)].astype(np.float32)) for v in (test, train)
    )
    return bool(dots(*looks).max() > SAME_PICTURE)
