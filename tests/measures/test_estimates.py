import numpy as np
import pytest
from scipy import stats

from lineage_audit.measures import estimates
from lineage_audit.studies import baselines


def test_error_is_the_mean_of_capped_distances():
    true = np.zeros((1, 2, 2, 2))
    predicted = np.array([[[[0.3, 0.4], [0, 0]], [[5, 5], [np.nan, 0]]]])
    assert estimates.clip_errors(predicted, true) == pytest.approx([(0.5 + 0 + 1 + 1) / 4])


def test_getting_worse_on_independent_events_widens_the_gap():
    source, independent = estimates.gain([5, 7], [2, 4]), estimates.gain([5, 5, 5], [6, 6, 6])
    assert estimates.gap(source, independent) == 4
    assert estimates.inflation(0.1, 4) == pytest.approx(0.4)


def test_intervals_over_runs():
    values = [1.0, 2.0, 4.0, 5.0]
    student, normal = estimates.over_runs(values), estimates.over_runs(values, normal=True)
    assert (student.low, student.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert normal.high == pytest.approx(3 + 1.96 * np.std(values, ddof=1) / 2, abs=1e-3)
    assert f"{estimates.over_runs([2.0]):.1f}" == "2.0 [no interval]"


@pytest.mark.parametrize("units", [400, 3 * estimates.MOST_UNITS + 1])
def test_the_bootstrap_keeps_pairs_together(units):
    rng = np.random.default_rng(0)
    shared, difference = rng.normal(0, 100, units), rng.normal(1, 1, units)
    rows = np.column_stack([shared + difference, shared])
    estimate = estimates.bootstrap(rows, lambda total: (total[0] - total[1]) / units)
    assert estimate.value == pytest.approx(difference.mean())
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 / np.sqrt(units), rel=0.15)


def test_the_runs_needed_resolve_the_effect_four_times_in_five():
    rng = np.random.default_rng(0)
    needed = estimates.runs_needed(rng.normal(size=5000), effect=0.5)
    power = (stats.ttest_1samp(rng.normal(0.5, 1, (4000, needed)), 0, axis=1).pvalue < 0.05).mean()
    assert power == pytest.approx(0.8, abs=0.04)


def test_baselines():
    observed = np.array([0.0, 0.1, 0.3]).reshape(1, 3, 1, 1)
    assert baselines.persistence(observed, 2).ravel() == pytest.approx([0.3, 0.3])
    assert baselines.constant_velocity(observed, 2).ravel() == pytest.approx([0.5, 0.7])
    bank = np.concatenate([observed + 1, observed + 0.1, observed - 0.2])
    assert baselines.retrieval(bank, np.array([10, 20, 30]), observed) == [20]


def test_aligned_retrieval_replays_an_event_that_happened_elsewhere():
    steps = np.arange(6)[:, None, None]
    event, slower = (np.array([[0.2, 0.5], [0.6, 0.5]]) + speed * steps**2 for speed in (0.01, 0.002))
    bank = np.array([slower, event + 0.3])
    predicted = baselines.aligned_retrieval(bank[:, :3], bank[:, 3:], event[None, :3])
    assert predicted[0] == pytest.approx(event[3:])
