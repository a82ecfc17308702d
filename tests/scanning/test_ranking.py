import pytest

from lineage_audit.detectors.interface import Detector, Match
from lineage_audit.scanning.ranking import Ranking


class Lone(Detector):
    """Finds one match, twice as strong as chance, and no runners-up."""

    def compare(self, test, candidates):
        return [Match("rerender", 2, 1, 0.5, (0, 1), (0, 1)) for _ in candidates]


def chance_among(train_views):
    (match,), _ = Ranking(Lone(), None, None, train_views).run(iter([("a", None)]))
    return match.baseline


def test_a_match_with_no_runners_up_counts_for_less_in_a_large_train_set():
    assert chance_among(10) == chance_among(1000) == 1
    assert chance_among(10_000) == pytest.approx(1.135, abs=0.01)
