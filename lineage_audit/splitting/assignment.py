"""Deals whole groups of clips to splits, near the fractions asked and evenly by label."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence


def assign(
    groups: Sequence[list[str]],
    labels: Mapping[str, str | None],
    fractions: Mapping[str, float],
    seed: int,
    settled: Mapping[str, str] | None = None,
) -> dict[str, list[str]]:
    """Largest first, each group goes where it best evens out the totals and the counts of its labels.

    A group stays where `settled` puts all of its clips. There must be at least as many groups as splits.
    """

    def place_of(group: list[str]) -> str | None:
        places = set(map((settled or {}).get, group))
        return places.pop() if len(places) == 1 else None

    ordered = sorted(map(sorted, groups))
    random.Random(seed).shuffle(ordered)
    ordered.sort(key=lambda group: (not place_of(group), -len(group)))

    dealt: dict[str, list[list[str]]] = {split: [] for split in fractions}
    # The key () counts every clip, and (label,) those with a label.
    seen: Counter[tuple] = Counter()
    held: dict[str, Counter[tuple]] = {split: Counter() for split in fractions}
    for group in ordered:
        counts = Counter[tuple]((labels.get(clip),) for clip in group)
        counts[()] = len(group)
        seen.update(counts)
        surplus = {
            split: sum(count * (held[split][key] - fraction * seen[key]) for key, count in counts.items())
            for split, fraction in fractions.items()
        }
        chosen = place_of(group) or min(surplus, key=surplus.__getitem__)
        dealt[chosen].append(group)
        held[chosen].update(counts)

    for members in dealt.values():
        if not members:
            members.append(max(dealt.values(), key=len).pop())
    return {split: sorted(clip for group in members for clip in group) for split, members in dealt.items()}
