import numpy as np
import pytest
from scipy import stats

from lineage_audit.calibration.adapt import Observed, adapt
from lineage_audit.calibration.chance import at_least, beyond_chance
from lineage_audit.calibration.tail import RUNNERS_UP, chance_of_lead, lead_for


def chance_clips(rng, scale, clips, train=200):
    """What a detector sees of independent clips whose strengths follow a power law."""
    levels = -np.sort(-rng.exponential(scale, (clips, train)))[:, : RUNNERS_UP + 1]
    gaps = -np.diff(levels[:, 1:5]) * [2, 3, 4]
    return [Observed(row[0] - row[1:].mean(), list(gap)) for row, gap in zip(levels, gaps, strict=True)]


@pytest.mark.parametrize("train", [10, 1000])
def test_the_chance_of_a_lead_is_uniform_whatever_the_size_of_train(train):
    clips = chance_clips(np.random.default_rng(0), 0.3, 4000, train)
    assert stats.kstest([chance_of_lead(clip.lead, 0.3) for clip in clips], "uniform").pvalue > 0.01
    assert chance_of_lead(0.3 * lead_for(0.01), 0.3) == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("leaks", [0, 1500])
def test_a_scale_widens_to_the_data_and_is_not_misled_by_leaks(leaks):
    clips = chance_clips(np.random.default_rng(1), 0.4, 2000)
    clips[:leaks] = [clip._replace(lead=clip.lead + 5) for clip in clips[:leaks]]
    assert adapt({"a": 0.1}, [{"a": clip} for clip in clips])["a"] == pytest.approx(0.4, rel=0.1)


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7, 0.85])
def test_many_weak_leaks_do_not_widen_a_scale_until_it_hides_them_all(share):
    rng = np.random.default_rng(4)
    clips, leaks = chance_clips(rng, 0.05, 1000), round(1000 * share)
    clips[:leaks] = [clip._replace(lead=rng.uniform(0.15, 0.8)) for clip in clips[:leaks]]
    assert adapt({"a": 0.05}, [{"a": clip} for clip in clips])["a"] == pytest.approx(0.05, rel=0.2)


@pytest.mark.parametrize("wider", [1.5, 2, 3])
def test_look_alikes_that_lead_their_runners_up_widen_a_scale(wider):
    clips = [c._replace(lead=wider * c.lead) for c in chance_clips(np.random.default_rng(5), 0.1, 2000)]
    assert adapt({"a": 0.1}, [{"a": clip} for clip in clips])["a"] == pytest.approx(0.1 * wider, rel=0.1)


def test_a_small_test_set_with_a_few_leaks_still_widens_a_scale():
    scales = []
    for seed in range(50):
        clips = [c._replace(lead=1.5 * c.lead) for c in chance_clips(np.random.default_rng(seed), 0.1, 44)]
        scales.append(adapt({"a": 0.1}, [{"a": clip} for clip in clips + [Observed(1.4, [])] * 4])["a"])
    assert np.median(scales) == pytest.approx(0.15, rel=0.1)


def test_a_scale_never_narrows():
    assert adapt({"a": 0.3}, [{"a": c} for c in chance_clips(np.random.default_rng(2), 0.1, 500)]) == {
        "a": 0.3
    }


@pytest.mark.parametrize(("count", "trials", "chance"), [(1, 1, 0.01), (4, 148, 0.01), (1100, 10**5, 0.01)])
def test_the_binomial_tail(count, trials, chance):
    assert at_least(count, trials, chance) == pytest.approx(
        stats.binom.sf(count - 1, trials, chance), rel=1e-5
    )


@pytest.mark.parametrize("clips", [1, 50, 1000])
def test_a_clean_split_passes_99_times_in_100(clips):
    splits = np.random.default_rng(3).random((3000, clips))
    assert np.mean([beyond_chance(list(p[p <= 0.01]), clips, 0.01) for p in splits]) <= 0.01


def test_more_or_stronger_flags_than_chance_fail():
    usual = list(np.linspace(0.001, 0.01, 10))
    assert not beyond_chance(usual, 1000, 0.01)
    assert beyond_chance([*usual, 0.0], 1000, 0.01)
    assert beyond_chance([*usual, 1e-7], 1000, 0.01)
    assert beyond_chance([0.01] * 22, 1000, 0.01)
