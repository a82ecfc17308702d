"""A matcher on a simulated split's true states: what could be known with a perfect view of every object."""

import math

import numpy as np

from lineage_audit.bench.methods import Claim, Claims, ranked
from lineage_audit.bench.splits import Split
from lineage_audit.detectors.states import PRECISION, distance
from lineage_audit.errors import AuditError
from lineage_audit.simulate.records import STATES, read_states

# Train events compared at every time offset, out of those closest with none.
SHORTLIST = 5


def has_states(split: Split) -> bool:
    return (split.folder / STATES).exists()


def match_states(split: Split) -> Claims:
    states = read_states(split.folder)

    def positions(side: str, clips: list[str]) -> np.ndarray:
        """(clip, frame, quantity) arena widths, about each quantity's mean."""
        if missing := [clip for clip in clips if f"{side}/{clip}" not in states]:
            raise AuditError(
                f"{split.folder / STATES}: has no {side}/{missing[0]}; remove the clip or this file"
            )
        paths = np.array([states[f"{side}/{clip}"].event.positions for clip in clips])
        return (paths - paths.mean(axis=1, keepdims=True)).reshape(*paths.shape[:2], -1)

    train_ids, test_ids = sorted(split.train.ids()), list(split.truth)
    train = positions("train", train_ids)
    flat = train.reshape(len(train), -1)
    sizes = np.square(flat).sum(axis=1)
    claims = []
    for clip, path in zip(test_ids, positions("test", test_ids), strict=True):
        likeness = flat @ path.ravel() / (sizes + np.square(path).sum() + 1e-18)
        for at in np.argsort(-likeness)[:SHORTLIST]:
            if math.isfinite(apart := distance(path, train[at])):
                claims.append(Claim(clip, train_ids[at], -math.log(apart + PRECISION)))
    return ranked(claims)
