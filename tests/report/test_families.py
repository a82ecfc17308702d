import random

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


def test_one_clip_of_each_family_stays_and_no_two_that_match():
    for seed in range(30):
        rng = random.Random(seed)
        pairs = [(*rng.sample(range(40), 2), rng.choice([0, WEAK])) for _ in range(30)]
        report = among(pairs)
        kept = set(report.clean())
        assert not any({str(a), str(b)} <= kept for a, b, _ in pairs)
        assert all(len(kept & {clip for _, clip in family}) <= 1 for family in report.families)
        members = [member for family in report.families for member in family]
        assert len(members) == len(set(members))
    assert among([(0, 1, 0), (1, 0, 0), (2, 3, 0.5)]).clean() == ["0", "2", "3"]
