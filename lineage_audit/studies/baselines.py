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
