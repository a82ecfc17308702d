import numpy as np
import pytest

from lineage_audit.studies.corridor.model import Episodes, Predictor
from lineage_audit.studies.corridor.probe import probe, stretches
from tests.studies.command import results, study

REFERENCE = [
    "c1, c2 0.610 0.499, 0.399",
    "One-step mean absolute error 0.3695 0.2994 0.0205",
    "Rollout RMSE at step 20 5.6288 5.1456 0.0924",
    "Mean rollout error, hidden 2.3070 1.7684 0.0341",
    "Mean rollout error, visible 3.3153 2.9128 0.0634",
    "Counterfactual separation 0.0000 0.0000 17.5450",
    "The hidden share of test steps is 0.250. The true separation is 17.6004.",
]


def test_the_reference_values_are_printed(tmp_path):
    lines = [" ".join(line.split()) for line in study("corridor", tmp_path).stdout.splitlines()]
    assert [line for line in REFERENCE if line not in lines] == []
    assert (tmp_path / "corridor.png").stat().st_size > 0
    # With the actions known only noise is left, and noise does not care what is hidden.
    difference = results(tmp_path)["probe"]["action-conditioned"]["difference"]
    assert difference["low"] < 0 < difference["high"]


def test_stretches_are_wholly_hidden_or_wholly_seen():
    hidden = np.array([c == "#" for c in "....##.#...#"])
    assert list(stretches(hidden)) == [(1, 3, False), (3, 6, True)]


def test_the_probe_compares_equal_horizons():
    x = np.array([[2.9, 3.0, 3.1, 3.2, 3.3, 5.0, 7.0]])
    result = probe(Predictor(), Episodes(x, np.zeros_like(x)))
    assert result.intervals == 1
    assert (result.reappearance.value, result.visible.value) == pytest.approx((3.7, 0.2))
