"""Error on reappearance, against visible stretches of the same length.

Splitting a rollout by hidden and visible steps compares early steps with late ones. Here both sides of the
comparison are predicted equally far ahead.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lineage_audit.measures.estimates import Estimate, bootstrap
from lineage_audit.studies.corridor.model import Episodes, Predictor


@dataclass(frozen=True)
class Probe:
    intervals: int
    """Hidden intervals whose episode also has a visible stretch as long."""
    reappearance: Estimate
    visible: Estimate
    difference: Estimate


def stretches(hidden: np.ndarray) -> Iterator[tuple[int, int, bool]]:
    """(start, end, occluded): seen at start - 1, start and end, and in between always or never."""
    for start in (np.flatnonzero(~hidden[:-1] & ~hidden[1:]) + 1).tolist():
        for end in range(start + 2, len(hidden)):
            occluded = bool(hidden[start + 1])
            if not hidden[end]:
                yield start, end, occluded
            if hidden[end] != occluded:
                break


def probe(predictor: Predictor, episodes: Episodes) -> Probe:
    """Each hidden interval is matched within its own episode, so that episodes can be resampled."""
    rows = np.zeros((len(episodes.x), 3))
    for row, x, actions, hidden in zip(rows, episodes.x, episodes.actions, episodes.hidden, strict=True):
        occluded_errors, visible_errors = [], defaultdict(list)
        for start, end, occluded in stretches(hidden):
            error = abs(predictor.roll_out(x[start - 1], x[start], actions[start:end])[-1] - x[end])
            if occluded:
                occluded_errors.append((end - start, error))
            else:
                visible_errors[end - start].append(error)
        for length, error in occluded_errors:
            if length in visible_errors:
                row += (1, error, np.mean(visible_errors[length]))
    return Probe(
        intervals=int(rows[:, 0].sum()),
        reappearance=bootstrap(rows, lambda total: total[1] / total[0]),
        visible=bootstrap(rows, lambda total: total[2] / total[0]),
        difference=bootstrap(rows, lambda total: (total[1] - total[2]) / total[0]),
    )
