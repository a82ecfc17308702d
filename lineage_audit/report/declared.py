"""Links the clips that are declared to belong together: those of one group, and the ranges of one video."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from lineage_audit.datasets.episodes import siblings
from lineage_audit.detectors.interface import Relationship, Span
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.lengths import seconds_of
from lineage_audit.report.families import Member
from lineage_audit.report.findings import Link
from lineage_audit.runtime.session import Session

# What a link's `detector` says where it was declared, and not seen.
DECLARED = "declared"
CAPTIONS = {f"{DECLARED}.group": "a group that is declared", f"{DECLARED}.video": "parts of one video"}


def sets_of(
    sides: Sequence[Catalogue], names: Callable[[Catalogue], Mapping[str, str]]
) -> list[list[Member]]:
    """The fingerprinted clips that share a name with another."""
    found: dict[str, dict[Member, None]] = {}
    for side in sides:
        named = names(side)
        for entry in side.entries if named else ():
            if entry.clip in named:
                found.setdefault(named[entry.clip], {})[side.split, entry.clip] = None
    return [list(members) for members in found.values() if len(members) > 1]


def declared_groups(sides: Sequence[Catalogue], session: Session) -> tuple[list[list[Member]], list[str]]:
    """With notes. Where none are declared, one episode's cameras may still lie on several sides."""
    if any(side.declared.settled for side in sides) or len(sides) == 1:
        return sets_of(sides, lambda side: side.declared.groups), []
    ids = [{entry.clip for entry in side.entries if "/" in entry.clip} for side in sides]
    # Sides that use the same ids are separate folders, whose episodes need not be the same ones.
    if len(everything := set().union(*ids)) < sum(map(len, ids)):
        return [], []
    found = siblings(
        everything,
        lambda clips: {c: s for side in sides for c, s in seconds_of(clips, side, session).items()},
    )
    groups = sets_of(sides, lambda _: found.episodes) if found.certain else []
    if all(len({split for split, _ in members}) == 1 for members in groups):
        return groups, []
    return groups, [found.note]


def partners_in(
    sets: list[list[Member]], checked: set[Member], seen: Mapping[Member, Link], alone: bool
) -> dict[Member, Member]:
    """For each checked clip, one of its set on another side: the one that it was `seen` with, if any."""
    partners: dict[Member, Member] = {}
    for members in sets:
        within, firsts = set(members), dict[str, Member]()
        for member in members:
            firsts.setdefault(member[0], member)
        for clip in within & checked:
            others = [first for split, first in firsts.items() if split != clip[0]]
            if clip in seen and (alike := (seen[clip].train_split, seen[clip].train)) in within:
                partners[clip] = alike
            elif alone:
                partners[clip] = members[1] if clip == members[0] else members[0]
            elif others:
                partners[clip] = others[0]
    return partners


def declared_links(
    partners: Mapping[Member, Member],
    basis: Literal["group", "video"],
    sides: Sequence[Catalogue],
    session: Session,
) -> dict[Member, Link]:
    # Within one dataset the clips of a group are not repeats of each other, only one scene.
    relationship: Relationship = "same-group" if basis == "group" and len(sides) > 1 else "same-scene"
    linked, spans = {*partners, *partners.values()}, dict[Member, Span]()
    for side in sides:
        seconds = seconds_of((clip for split, clip in linked if split == side.split), side, session)
        spans |= {(side.split, clip): (0.0, length) for clip, length in seconds.items()}
    evidence = f"{DECLARED}.{basis}"
    return {
        clip: Link(train, split, relationship, DECLARED, evidence, 0.0, 1.0, spans[clip], spans[split, train])
        for clip, (split, train) in partners.items()
    }
