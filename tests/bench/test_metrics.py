import math

import numpy as np
import pytest
from scipy import stats

from lineage_audit.bench.methods import Claim, ranked
from lineage_audit.bench.metrics import micro_average_precision, share, span_overlap, sweep
from lineage_audit.bench.truth import Label


def leak(*sources, **spans):
    return Label("copy", "copy", "", frozenset(sources), **spans)


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_separate_clips_get_the_exact_binomial_interval(hits):
    found = share([n < hits for n in range(20)], range(20))
    assert (found.low, found.high) == pytest.approx(tuple(stats.binomtest(hits, 20).proportion_ci()))


@pytest.mark.parametrize("hits", [0, 2, 5])
def test_repeating_a_clip_within_its_family_does_not_narrow_the_interval(hits):
    once = share([n < hits for n in range(5)], range(5))
    tenfold = share([n % 5 < hits for n in range(50)], [n % 5 for n in range(50)])
    assert (tenfold.value, tenfold.low, tenfold.high) == pytest.approx((once.value, once.low, once.high))


def test_both_ends_of_an_interval_rise_with_the_count():
    families = [*range(288), *[288] * 40]
    found = [share([n < hits for n in range(328)], families) for hits in range(329)]
    assert (np.diff([(each.low, each.high) for each in found], axis=0) >= 0).all()


def test_intervals_cover_the_truth_when_families_hang_together():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        families = np.repeat(np.arange(25), rng.integers(1, 8, 25))
        found = share((rng.random(len(families)) < rng.beta(0.7, 0.3, 25)[families]).tolist(), families)
        covered.append(found.low <= 0.7 <= found.high)
    assert np.mean(covered) >= 0.93


def test_micro_average_precision_ranks_all_claims_together():
    truth = {"a": leak("A", "A2"), "b": leak("B"), "c": leak("C")}
    truth["x"] = Label("independent", "independent", "", frozenset())
    claims = [("a", "A", 9), ("a", "A2", 8.5), ("x", "A", 8), ("b", "C", 7), ("b", "B", 7)]
    found = micro_average_precision(ranked(Claim(*claim) for claim in claims), truth)
    assert found == pytest.approx((1 / 1 + 2 / 4) / 3)
    assert micro_average_precision({}, truth) == 0


def test_the_curve_never_splits_a_tie():
    curve = sweep([5, 3, 3, -math.inf], {"all": [6, 5, 4, 3, -math.inf]})
    assert (curve.rates, curve.recall["all"]) == ([0, 0.25, 0.75], [0.2, 0.6, 0.8])
    assert curve.at(0.5) == {"all": 0.6}


def test_span_overlap_uses_true_spans_or_else_the_whole_clip():
    claim = Claim("a", "A", 1, (0, 2), (4, 6))
    assert span_overlap(claim, leak("A"), (0, 8)) == 0.25
    assert span_overlap(claim, leak("A", test_span=(0, 2), train_span=(5, 7)), (0, 8)) == pytest.approx(2 / 3)
