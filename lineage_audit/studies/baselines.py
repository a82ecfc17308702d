"""Predictors that need no training. Positions are (clip, frame, object, axis)."""

import numpy as np
from scipy.spatial import KDTree


def persistence(observed: np.ndarray, horizon: int) -> np.ndarray:
    return np.repeat(observed[:, -1:], horizon, axis=1)


def constant_velocity(observed: np.ndarray, horizon: int) -> np.ndarray:
    """Repeat the last observed displacement."""
    last = observed[:, -1:]
    return last + (last - observed[:, -2:-1]) * np.arange(1, horizon + 1)[:, None, None]


def retrieval(bank_keys: np.ndarray, bank_futures: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The stored future of the bank's nearest key. Keys are (clip, ...)."""
    nearest = KDTree(bank_keys.reshape(len(bank_keys), -1)).query(keys.reshape(len(keys), -1))[1]
    return bank_futures[nearest]


def aligned_retrieval(
    bank_observed: np.ndarray, bank_futures: np.ndarray, observed: np.ndarray
) -> np.ndarray:
    """Retrieval that spends none of its bank on where in the arena an event happens.

    It matches on how the objects stand to each other and on where they are heading, and replays the
    stored movement from their own last positions.
    """

    def keys(seen: np.ndarray) -> np.ndarray:
        last = seen[:, -1:]
        heading = constant_velocity(seen, bank_futures.shape[1])[:, -1:] - last
        return np.hstack([last - last.mean(axis=2, keepdims=True), heading])

    movements = bank_futures - bank_observed[:, -1:]
    return observed[:, -1:] + retrieval(keys(bank_observed), movements, keys(observed))
