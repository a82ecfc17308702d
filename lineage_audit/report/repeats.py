"""Chooses which of a dataset's repeats stay, so that the most footage does."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from lineage_audit.report.findings import Finding, Link

# Two clips are versions of each other if what they share covers this much of both, as spans are inexact.
WHOLE = 0.9


def without_repeats(findings: Sequence[Finding], seconds: Mapping[str, float]) -> list[str]:
    """Clips of one dataset of which no two overlap, such that each clip left out overlaps one that stays.

    The best such choice is a maximum-weight independent set, and this is the greedy rule GWMIN2 for it: the
    clips that are longest for all the footage that they would displace come first.
    """
    eligible = {finding.test for finding in findings}
    links = [(f.test, link) for f in findings for link in f.matches if link.train in eligible]

    def length(clip: str) -> float:
        return seconds.get(clip, 1)

    # The longest of a clip's versions stands for them all. A clip lists only so many of its matches, so
    # the versions of its versions are taken too.
    versions = _neighbours((clip, link.train) for clip, link in links if _is_whole(clip, link, seconds))
    chosen: dict[str, str] = {}
    for clip in sorted(versions, key=lambda clip: (-length(clip), clip)):
        if clip not in chosen:
            direct = versions[clip] - chosen.keys()
            chosen |= dict.fromkeys(
                direct.union([clip], *map(versions.__getitem__, direct)) - chosen.keys(), clip
            )
    dropped = {clip for clip, version in chosen.items() if clip != version}

    overlaps = _neighbours(
        (chosen.get(clip, clip), chosen.get(link.train, link.train)) for clip, link in links
    )
    shares = {
        clip: length(clip) / math.fsum(map(length, [clip, *others])) for clip, others in overlaps.items()
    }
    for clip in sorted(overlaps, key=lambda clip: (-shares[clip], clip)):
        if clip not in dropped:
            dropped |= overlaps[clip]
    return [finding.test for finding in findings if finding.test not in dropped]


def _neighbours(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for a, b in pairs:
        if a != b:
            found[a].add(b)
            found[b].add(a)
    return found


def _is_whole(clip: str, link: Link, seconds: Mapping[str, float]) -> bool:
    ends = (clip, link.test_span), (link.train, link.train_span)
    return link.relationship == "exact" or all(
        name in seconds and stop - start >= WHOLE * seconds[name] for name, (start, stop) in ends
    )
