"""The order in which a page's pairs get their pictures: first those that only a person can settle."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from lineage_audit.report.page.rows import LIKELIEST_MISSES, RATES, Row

# The list opens on the strongest flags, and about this many are in view.
FIRST_SCREEN = 10
# However many clips the slider could flag, they must leave room for those that are flagged.
DOUBTFUL_MISSES = 100
# Of a finding's other matches, so many have pictures if there is room.
OTHER_MATCHES = 3

Place = tuple[int, int]
"""A row of the page, and one of its links."""


def by_need(rows: Sequence[Row]) -> list[Place]:
    """Outwards from the threshold on both of its sides, and then the rest."""
    named = [(at, row.place_of(row.finding)) for at, row in enumerate(rows)]
    flagged = [place for place in named if rows[place[0]].finding.flagged]
    weakest = [(at, link) for at, link in reversed(flagged) if rows[at].finding.p_value > 0]
    misses = [
        (at, link)
        for at, row in enumerate(rows)
        if not row.finding.flagged and (link := row.likeliest) is not None
    ]
    within_reach = sum(rows[at].finding.p_value <= RATES[-1] for at, _ in misses)
    misses = misses[: min(DOUBTFUL_MISSES, max(LIKELIEST_MISSES, within_reach))]
    nearby = [place for place in named if rows[place[0]].finding.relationship == "nearby"]
    first = chain.from_iterable(zip_longest(weakest, misses, nearby, flagged[:FIRST_SCREEN]))
    others = [(at, link) for at, _ in flagged for link in range(len(rows[at].links))[: 1 + OTHER_MATCHES]]
    scenes = [
        (at, place)
        for at, row in enumerate(rows)
        for place, link in enumerate(row.links)
        if link.relationship == "same-scene"
    ]
    return list(dict.fromkeys(chain(filter(None, first), flagged, named, others, scenes)))
