import json
import math

import numpy as np
import pytest
from scipy import stats

from lineage_audit.calibration.development import Development
from lineage_audit.calibration.guarantee import Null, clips_needed
from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.tail import Tail
from lineage_audit.errors import AuditError


@pytest.mark.parametrize(("rate", "clips"), [(0.05, 59), (0.01, 299), (0.001, 2995)])
def test_the_fewest_clips_that_guarantee_a_rate(rate, clips):
    assert clips_needed(rate) == clips
    assert Null(range(clips)).shortfall(rate) is None
    assert f"needs {clips:,}" in Null(range(clips - 1)).shortfall(rate)


@pytest.mark.parametrize(("clips", "rate"), [(299, 0.01), (1000, 0.01), (200, 0.1)])
def test_the_threshold_is_the_lowest_order_statistic_that_holds(clips, rate):
    null = Null(range(clips))
    flagged = sum(null.p_value(score + 0.5) <= rate for score in range(clips))
    assert stats.binom.cdf(flagged - 1, clips, rate) <= 0.05 < stats.binom.cdf(flagged, clips, rate)


def test_the_true_rate_is_exceeded_in_at_most_one_calibration_of_twenty():
    rng = np.random.default_rng(0)
    # A uniform score of 0.98 has a true rate of 2%, so flagging it overshoots.
    overshoots = [Null(rng.random(400).tolist()).p_value(0.98) <= 0.02 for _ in range(2000)]
    assert 0.02 < np.mean(overshoots) < 0.055


def test_p_values_fall_with_the_score_and_only_certainty_gives_zero():
    null = Null([-math.inf] * 20 + np.random.default_rng(0).exponential(size=50).tolist())
    p_values = [null.p_value(score) for score in [-math.inf, *np.linspace(-1, 60, 200), math.inf]]
    assert p_values == sorted(p_values, reverse=True)
    assert (p_values[0], p_values[-2] > 0, p_values[-1]) == (1, True, 0)


def test_a_score_that_many_independent_clips_share_is_not_flagged():
    assert Null([0.0] * 900 + [1.0] * 100).p_value(1.0) > 0.1


def test_certain_matches_among_independent_clips_void_the_guarantee():
    null = Null([*range(400), *[math.inf] * 5])
    assert "5 of the 405" in null.shortfall(0.01)
    assert null.p_value(1e9) > 0.01


def test_one_mislabelled_clip_does_not_switch_detection_off():
    null = Null([*range(299), math.inf])
    assert null.p_value(299) > 0.01 > null.p_value(320) > 1 / 300
    assert "1 of the 300" in null.shortfall(0.01)


def calibration():
    null = [{"exact": 1.0, "frame": (n + 1) / 400, "temporal": (400 - n) / 4e6} for n in range(400)]
    development = Development(1000, ["exact", "frame", "temporal"], null, ["f1"], ["ab"])
    return Calibration(
        "these clips", {"frame": Tail.guessed(0.2), "temporal": Tail.guessed(0.1)}, development
    )


def test_each_subset_of_detectors_has_its_own_null():
    development = calibration().development
    assert development.null_of(["frame"]).p_value(-math.log(1e-3)) < 0.01
    assert development.null_of(["frame", "temporal"]).p_value(-math.log(1e-3)) == 1


@pytest.mark.parametrize(
    ("rate", "names", "train", "words"),
    [
        (0.01, ["exact", "frame"], 1500, "holds with 95% confidence"),
        (0.001, ["frame"], 1000, "estimate.*needs 2,995"),
        (0.01, ["frame"], 5000, "estimate.*1,000 train clips, and this scan 5,000"),
        (0.01, ["frame", "motion.field"], 1000, "estimate.*no scores from motion.field"),
    ],
)
def test_what_the_rate_rests_on(rate, names, train, words):
    sentence = calibration().development.rests_on(
        "these clips", rate, names, {*names} - {"exact", "frame"}, train
    )
    assert all(part in sentence for part in words.split(".*"))


def test_a_file_gives_back_what_was_saved(tmp_path):
    for saved in (calibration(), Calibration.shipped()):
        saved.save(tmp_path / "c.json")
        assert Calibration.load(tmp_path / "c.json") == saved


@pytest.mark.parametrize(
    "change",
    [
        {"null": []},
        {"null": [{"frame": math.nan}]},
        {"null": [{"frame": -1}]},
        {"null": [{"motion.field": 0.5}]},
        {"null": [0.5]},
        {"detectors": ["frame", "temporal", "exact", "sound"]},
        {"train_clips": 0},
        {"families": "f1"},
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change):
    calibration().save(path := tmp_path / "c.json")
    data = json.loads(path.read_text())
    data["development"] |= change
    path.write_text(json.dumps(data))
    with pytest.raises(AuditError, match=r"c\.json: not a calibration file"):
        Calibration.load(path)
