"""Learns each object's usual outline from all the frames of a clip."""

import numpy as np
from numpy import float32

from lineage_audit.detectors.compiled import array, compiled, compiled_for

# The share of the radius by which an object's size may differ from that in neighbouring frames.
SIZE_PRIOR = 0.02
SIZE_WINDOW = 3.0
# A frame that lacks this share of an object's outline says much less about its usual shape.
PARTIAL = 0.2


@compiled_for(array("f4", 3), array("f4", 2), array("f4", 2))
def usual_outline(terms: np.ndarray, support: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The (frame, object, term) outline to expect. Renews each (object, term)'s `spread` about it."""
    frames, objects = support.shape
    usual = np.zeros_like(terms)
    values, trust, sizes = np.empty(frames, float32), np.empty(frames, float32), np.empty(frames, float32)
    for own in range(objects):
        for time in range(frames):
            values[time], trust[time] = support[time, own], 1
        whole = _quantile(values, trust, frames * 7 // 8 + 0.5) + 1e-6
        total = 0.0
        for time in range(frames):
            trust[time] = np.exp(-((max(1 - support[time, own] / whole, 0) / PARTIAL) ** 2)) + 1e-9
            values[time] = terms[time, own, 0]
            total += trust[time]
        spread[own, 0] = 0
        for time in range(frames):
            size = weight = float32(0)
            for other in range(frames):
                near = trust[other] / (float32(1) + (float32(time - other) / float32(SIZE_WINDOW)) ** 2) ** 2
                size, weight = size + near * values[other], weight + near
            usual[time, own, 0] = sizes[time] = max(size / weight, float32(1))
            spread[own, 0] += SIZE_PRIOR * sizes[time] / frames
        for cosine in range(3, terms.shape[2], 2):
            power = np.zeros(frames, float32)
            for term in (cosine, cosine + 1):
                for time in range(frames):
                    values[time] = terms[time, own, term] / sizes[time]
                share = _quantile(values, trust, total / 2)
                for time in range(frames):
                    usual[time, own, term] = share * sizes[time]
                    power[time] += (terms[time, own, term] - usual[time, own, term]) ** 2
            spread[own, cosine] = spread[own, cosine + 1] = np.sqrt(_quantile(power, trust, total / 2)) + 0.02
    return usual


def medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each object's weighted median over the frames."""
    pairs = zip(values.T.astype(float32, "C"), weights.T.copy(), strict=True)
    return np.array([_quantile(row, weight, float(weight.sum()) / 2) for row, weight in pairs], float32)


@compiled
def _quantile(values: np.ndarray, weights: np.ndarray, below: float) -> float32:
    """The least value with this much weight at or under it. For so few, counting is faster than sorting."""
    least = float32(np.inf)
    for value in values:
        if value < least:
            held = float32(0)
            for other in range(len(values)):
                held += weights[other] if values[other] <= value else float32(0)
            least = value if held >= below else least
    return least
