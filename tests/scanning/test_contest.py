import math

import pytest

from lineage_audit.detectors.interface import Match
from lineage_audit.scanning.contest import Contest, Hit


class Lone:
    """Finds one match, twice as strong as chance, and no runners-up."""

    shortlist = 1

    def compare(self, test, candidates):
        return [Match("rerender", 2, 1, 0.5, (0, 1), (0, 1)) for _ in candidates]


def lead_among(train_views):
    (scored,), _ = Contest(Lone(), None, {"a": None}, train_views).run(iter([Hit("a", 0, 0, 0, 0)]))
    return scored.lead


def test_a_match_with_no_runners_up_counts_for_less_in_a_large_train_set():
    assert lead_among(10) == lead_among(1000) == pytest.approx(math.log(2))
    assert lead_among(10_000) == pytest.approx(math.log(2 / 1.135), abs=0.01)
