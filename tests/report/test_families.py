import random
from dataclasses import replace

import pytest

from lineage_audit.report.families import STRONG_P
from tests.report.making import link, report_of

WEAK = 0.005


def among(pairs):
    """A dataset against itself, from (clip, clip, p-value)."""
    links = {str(clip): [] for pair in pairs for clip in pair[:2]}
    for a, b, p in sorted(pairs, key=lambda pair: pair[2]):
        links[str(a)].append(link(str(b), p, split="all"))
    return report_of(links, alone=True)


def sizes(report):
    return [len(family) for family in report.families]


def test_strong_links_chain_and_weak_ones_do_not():
    assert sizes(among([(n, n + 1, STRONG_P) for n in range(50)])) == [51]
    assert max(sizes(among([(n, n + 1, WEAK) for n in range(50)]))) == 3


def test_a_source_keeps_all_its_weak_rerenders():
    assert sizes(among([(n, "source", WEAK) for n in range(30)])) == [31]


def test_no_two_repeats_stay_and_each_that_goes_has_one_that_stays():
    for seed in range(30):
        rng = random.Random(seed)
        pairs = [(*rng.sample(range(40), 2), rng.choice([0, WEAK])) for _ in range(30)]
        report = among(pairs)
        kept, ends = set(report.clean()), [{str(a), str(b)} for a, b, _ in pairs]
        assert not any(pair <= kept for pair in ends)
        assert set().union(*(pair for pair in ends if pair & kept)) == set().union(*ends)
        members = [member for family in report.families for member in family]
        assert len(members) == len(set(members))
    assert among([(0, 1, 0), (1, 0, 0), (2, 3, 0.5)]).clean() == ["0", "2", "3"]


@pytest.mark.parametrize(
    ("pairs", "seconds", "kept"),
    [
        ("ab bc cd", dict.fromkeys("abcd", 5), "ad"),
        ("ab bc", {"a": 10, "b": 11, "c": 10}, "ac"),
        ("az bz cz", {"a": 2, "b": 2, "c": 2, "z": 60}, "z"),
        # Every clip is one second long, and so a version of the others, though only `a` lists them.
        ("ab ac ad ae", dict.fromkeys("abcd", 1) | {"e": 1.1}, "e"),
    ],
)
def test_the_repeats_that_stay_hold_the_most_footage(pairs, seconds, kept):
    report = among([(*pair, 0) for pair in pairs.split()])
    report = replace(report, datasets=[replace(report.datasets[0], seconds=seconds)])
    assert "".join(sorted(report.clean())) == kept
