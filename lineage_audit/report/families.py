"""Gathers linked clips into families, without letting weak links chain them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from lineage_audit.report.findings import Finding

# Links this unlikely are followed from clip to clip. False ones would chain only families of thousands.
STRONG_P = 1e-4

Member = tuple[str, str]
"""A split, and a clip of it."""
T = TypeVar("T", bound=Hashable)


class Groups(Generic[T]):
    """Disjoint sets. Importing scipy's would cost a cached scan a fifth of its time."""

    def __init__(self) -> None:
        self._groups: dict[T, list[T]] = {}

    def of(self, item: T) -> list[T]:
        """Its first item stands for the group."""
        return self._groups.setdefault(item, [item])

    def join(self, a: T, b: T, largest: float = float("inf")) -> None:
        """Unless the group would then have more than `largest` items."""
        small, large = sorted((self.of(a), self.of(b)), key=len)
        if small is not large and len(small) + len(large) <= largest:
            large += small
            self._groups.update(dict.fromkeys(small, large))

    def all(self) -> list[list[T]]:
        return [group for item, group in self._groups.items() if group[0] == item]


def families(flagged: Iterable[Finding]) -> list[list[Member]]:
    """Largest first. Strong links make cores; a family is one core and those weakly linked to it directly."""
    groups: Groups[Member] = Groups()
    weak = []
    for finding in flagged:
        for link in finding.matches:
            pair = (finding.split, finding.test), (link.train_split, link.train)
            if link.relationship == "same-group":
                continue
            if link.p_value <= STRONG_P or link.decision:
                groups.join(*pair)
            else:
                weak.append(pair)

    # Weak links make a core too, where each clip is linked to most of those that the other is linked to.
    linked = _neighbours(weak)
    for a, b in weak:
        if 2 * len(linked[a] & linked[b]) >= max(len(linked[a]), len(linked[b])):
            groups.join(a, b)
    # Two large cores have many tries at a chance link, so it takes many to join them.
    between = Counter(tuple(sorted((groups.of(a)[0], groups.of(b)[0]))) for a, b in weak)
    neighbours = _neighbours(
        (a, b)
        for (a, b), links in between.items()
        if a != b and 2 * links >= min(len(groups.of(a)), len(groups.of(b)))
    )
    taken: set[Member] = set()
    for centre in sorted(neighbours, key=lambda core: (-len(neighbours[core]), core)):
        if centre not in taken:
            for core in neighbours[centre] - taken:
                groups.join(centre, core)
            taken |= {centre, *neighbours[centre]}
    return sorted((sorted(group) for group in groups.all() if len(group) > 1), key=lambda g: (-len(g), g))


def _neighbours(pairs: Iterable[tuple[Member, Member]]) -> dict[Member, set[Member]]:
    neighbours: dict[Member, set[Member]] = defaultdict(set)
    for a, b in pairs:
        neighbours[a].add(b)
        neighbours[b].add(a)
    return neighbours
