from types import SimpleNamespace

from lineage_audit.detectors.close.verdict import CERTAIN, certainty


def test_a_loose_fit_is_certain_over_many_frames_but_not_over_a_few():
    """The figures are those of two separate takes of one speaker."""
    fit = SimpleNamespace(change=0.76, grain=0.69, steps=3.3)
    few, many = (certainty(fit, SimpleNamespace(jumps=0, asking=range(frames))) for frames in (16, 75))
    assert few < CERTAIN < many
