import math

import numpy as np
import pytest

from lineage_audit.calibration.leads import best_leads, fit_tails
from lineage_audit.calibration.tail import Tail
from lineage_audit.calibration.verdict import Flag, beyond_chance
from lineage_audit.detectors.interface import Match
from lineage_audit.scanning.evidence import Evidence

PRIOR = Tail(0.8, 0.2, 1.5)


def leads_of(rng, count, width=1.0):
    """As on real footage, where `width` is 1."""
    return np.maximum(0, width * rng.normal(0.27, 0.2, count))


def fitted(leads):
    return fit_tails({"a": PRIOR}, [{"a": lead} for lead in leads])["a"]


def flagged(tail, rng, width=1.0, rate=0.01):
    return np.mean(leads_of(rng, 20_000, width) >= tail.lead_at(rate))


@pytest.mark.parametrize("width", [0.5, 1, 1.6])
@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_rate_is_spent_and_not_exceeded_whether_chance_is_narrow_or_wide(width, rate):
    rng = np.random.default_rng(0)
    spent = np.mean([flagged(fitted(leads_of(rng, 400, width)), rng, width, rate) for _ in range(10)])
    assert 0.4 * rate < spent < 1.2 * rate


def test_adaptation_grows_with_the_number_of_probes_and_has_no_cliff():
    wide = leads_of(np.random.default_rng(1), 60, 1.6)
    levels = [fitted(wide[:count]).level for count in range(61)]
    assert PRIOR.level < levels[0] < 1 < levels[60]
    assert np.abs(np.diff(levels[5:])).max() < 0.1


def test_a_detector_that_judges_few_clips_adapts_all_the_same():
    rng = np.random.default_rng(2)
    probes = [{"a": lead} for lead in leads_of(rng, 40, 1.6)] + [{"b": 0.0}] * 360
    assert flagged(fit_tails({"a": PRIOR, "b": PRIOR}, probes)["a"], rng, 1.6) < 0.025


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_families_within_train_do_not_pass_for_chance(share):
    rng = np.random.default_rng(3)
    leads = leads_of(rng, 400)
    leads[: round(400 * share)] = rng.uniform(1.2, 3, round(400 * share))
    # The true level is 0.74, and the weakest of the families must stay above it.
    assert 0.65 < fitted(leads).level < 1.1


def test_a_family_that_one_detector_sees_is_set_aside_for_all():
    probes = [{"a": 1.2, "b": math.inf}] * 100 + [{"a": x} for x in leads_of(np.random.default_rng(4), 300)]
    assert fit_tails({"a": PRIOR, "b": PRIOR}, probes)["a"].level < 0.85


def test_a_match_that_drifts_may_be_flagged_and_one_that_parts_from_the_same_pictures_may_not():
    def lead(relationship, agreement):
        match = Match(relationship, 10, 1, agreement, (0, 1), (0, 1))
        return best_leads([Evidence("a", 0, [match], [])])["a"]

    leads = [lead("rerender", 0.9), lead("nearby", 0.4), lead("nearby", 0.9), lead("same-scene", 0.4)]
    assert leads == pytest.approx([math.log(10), math.log(10), 0, 0])


def test_the_best_of_a_few_look_alikes_leads_less_than_a_lone_match_does():
    match = Match("rerender", 4, 1, 0.5, (0, 1), (0, 1))
    alone, among = (Evidence("a", 0, [match], rivals).lead(match) for rivals in ([0.2] * 7, [3, 3, 0.2]))
    assert alone == pytest.approx(math.log(4)) and among < 0.6 * alone


def flags(p_values, repeats=1):
    return [
        Flag((event, repeat), p, [(event, (0, 2 + repeat / 10))])
        for event, p in enumerate(p_values)
        for repeat in range(repeats)
    ]


@pytest.mark.parametrize(("events", "repeats"), [(1, 1), (50, 1), (1000, 1), (200, 5)])
def test_a_clean_split_passes_99_times_in_100_however_often_its_events_repeat(events, repeats):
    splits = np.random.default_rng(3).random((3000, events))
    failures = [beyond_chance(flags(p[p <= 0.01], repeats), events * repeats, 0.01) for p in splits]
    assert np.mean(failures) <= 0.01


def test_more_or_stronger_flags_than_chance_fail():
    usual = list(np.linspace(0.001, 0.01, 10))
    assert not beyond_chance(flags(usual), 1000, 0.01)
    assert beyond_chance(flags([*usual, 0.0]), 1000, 0.01)
    assert beyond_chance(flags([*usual, 1e-7]), 1000, 0.01)
    assert beyond_chance(flags([0.01] * 22), 1000, 0.01)


def test_separate_stretches_of_one_long_train_clip_are_separate_flags():
    assert beyond_chance([Flag(n, 0.01, [("long", (n, n + 1))]) for n in range(22)], 1000, 0.01)


def test_a_pair_within_one_dataset_is_one_flag():
    pair = [Flag("a", 1e-4, [("b", (0, 1))]), Flag("b", 1e-4, [("a", (0, 1))])]
    assert not beyond_chance(pair, 100, 0.01)
