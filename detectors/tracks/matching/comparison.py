"""Compares one test clip's tracks with those of its candidates in train."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineage_audit.detectors.tracks.matching.evidence import CAMERAS, weigh
from lineage_audit.detectors.tracks.matching.noise import NOISES, slow_waves
from lineage_audit.detectors.tracks.matching.paired import MIN_ERROR, UNMATCHED, table_of
from lineage_audit.detectors.tracks.matching.pairing import propose
from lineage_audit.detectors.tracks.matching.segments import Description, describe
from lineage_audit.detectors.tracks.record import MIN_OVERLAP, Tracks

# Train clips compared at once, which bounds the memory used.
BATCH = 32
# Most rerenders start on the same frame as their source. The other offsets share the remaining odds.
SAME_START = 0.93
# Nats lost for each object that only one clip shows: it may be a shadow, hidden, or missed.
EXTRA_OBJECT = 2.0
# If each clip has an object that fits nothing in the other, the events differ unless tracking has failed.
CONFLICT_SHARE, CONFLICT_COST = 0.04, 3.0
# A track whose error is this share of its radius is as likely an artefact as an object.
DOUBTFUL = 0.06
# A proposal is dropped below this evidence, or this far behind another for the same pair of clips.
HOPELESS, FAR_BEHIND = -14.0, 6.0
NO_MATCH = -50.0


@dataclass(frozen=True)
class TrackMatch:
    evidence: float
    """Log likelihood ratio of the same event to an independent one, in nats. At least `NO_MATCH`."""
    offset: int
    """Test frame `t` shows what train frame `t + offset` does."""
    start: int
    stop: int
    """Test frames from `start` up to `stop` are in both clips."""
    camera: str
    """The change of camera that explains the pair best."""


def compare(test: Tracks, trains: Sequence[Tracks]) -> list[TrackMatch]:
    """One match for each train clip, in order. Each depends on that pair alone."""
    if len(test.radii) < MIN_OVERLAP:
        return [TrackMatch(NO_MATCH, 0, 0, 0, CAMERAS[0])] * len(trains)
    description = describe(test.rows, MIN_ERROR)
    batches = (trains[start : start + BATCH] for start in range(0, len(trains), BATCH))
    return [match for batch in batches for match in _compare(test, description, batch)]


def _compare(test: Tracks, description: Description, trains: Sequence[Tracks]) -> list[TrackMatch]:
    frames, lengths = len(test.radii), np.array([len(train.radii) for train in trains])
    ours, theirs, waves = test.rows, table_of(trains), slow_waves(frames)
    offsets, partners = propose(ours, theirs, lengths)

    spare_test = (partners == UNMATCHED) @ _certainty(ours, frames)
    unused = (partners[..., None] != np.arange(theirs.shape[1])).all(2)
    spare_train = (unused * _certainty(theirs, lengths[:, None])[:, None]).sum(-1)
    conflicts = np.minimum(spare_test, spare_train)
    odds = np.where(offsets, (1 - SAME_START) / np.maximum(frames, lengths)[:, None], SAME_START)
    prior = np.log(odds) - EXTRA_OBJECT * np.abs(spare_test - spare_train)

    # The most forgiving noise goes first, since what fails there needs no closer look.
    by_camera = np.full((*offsets.shape, len(CAMERAS)), -np.inf)
    hopeful = (partners != UNMATCHED).any(-1)
    for noises in (NOISES[-1:], NOISES[:-1]):
        proposals = np.flatnonzero(hopeful) // offsets.shape[1], offsets[hopeful], partners[hopeful]
        ratios = weigh(ours, theirs, *proposals, description, waves, np.array(noises))
        by_camera[hopeful] = np.logaddexp(by_camera[hopeful], np.logaddexp.reduce(ratios))
        # Once some objects plainly share a flat view, another viewpoint is no excuse for those that do not.
        flat = by_camera[..., :-1].max((1, 2))[:, None]
        by_camera[..., -1][by_camera[..., -1] < flat - FAR_BEHIND] = -np.inf
        evidence = np.logaddexp.reduce(by_camera, -1) + prior
        evidence = np.minimum(evidence, evidence * CONFLICT_SHARE**conflicts) - CONFLICT_COST * conflicts
        hopeful &= evidence > np.maximum(HOPELESS, evidence.max(1, keepdims=True) - FAR_BEHIND)
    evidence = np.fmax(evidence, NO_MATCH)

    matches = []
    for clip, best in enumerate(evidence.argmax(1)):
        offset, camera = int(offsets[clip, best]), CAMERAS[by_camera[clip, best].argmax()]
        stop = min(frames, int(lengths[clip]) - offset)
        matches.append(TrackMatch(float(evidence[clip, best]), offset, max(0, -offset), stop, camera))
    return matches


def _certainty(table: np.ndarray, frames: np.ndarray | int) -> np.ndarray:
    """(..., object) from 0 to 1: how sure it is that a track is a real object, rightly followed."""
    doubt = np.square(np.square(table[..., 3] / table[..., 2] / DOUBTFUL))
    return np.fmax(1 / (1 + doubt), 0).sum(-1) / frames
