"""Says what a split's name means, and makes a scan's sides of the splits that a dataset declares."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, reduce
from operator import attrgetter
from typing import NamedTuple

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.names import (
    SPLIT_WORDS,
    VIDEO_SUFFIXES,
    canonical_split,
    counted,
    role_of,
    split_in,
    suffix_of,
)
from lineage_audit.errors import AuditError

UNUSED = "unused"
"""The split of clips that a list says are neither trained nor tested on, as HMDB51's code 0 does."""
# Names that make more splits than this tell files apart. Each held-out split costs a search of its own.
MAX_SPLITS = 16
UNION = re.compile(r"train(ing)?[\W_]?val", re.IGNORECASE)


def sides(declared: dict[str, Dataset], outside: Dataset) -> dict[str, Dataset]:
    """Train first and `test` last, under names fit for files. Empty unless two roles are declared.

    A split that shares clips with another of its role is part of that one. What is `outside` all splits,
    or only in one whose name gives no role, is unchecked.
    """
    roles = {name: role for name in declared if (role := role_of(name))}
    if len(set(roles.values())) < 2:
        _refuse_shared(
            [declared[name] for name in roles], {n: declared[n] for n in declared.keys() - roles.keys()}
        )
        return {}
    found: dict[str, Dataset] = {}
    notes = list(outside.notes)
    # Plain names come first, so that a subset finds its whole, and `trainval` last.
    for name in sorted(roles, key=lambda n: (bool(UNION.search(n)), n.lower() not in SPLIT_WORDS, n)):
        split, role = declared[name], roles[name]
        if UNION.search(name):
            split = split.select(_not_in(split, (found[s] for s in found if role_of(s) == "val")), split.name)
        side = role if role == "train" and role not in found else _side_name(name)
        kin = (other for other in found if role_of(other) == role)
        side = next((other for other in kin if _not_in(split, [found[other]]) != split.ids()), side)
        if side in found and canonical_split(name) != side:
            notes.append(f"the split {name} counts as part of {side}")
        found[side] = _joined(found[side], split) if side in found else split
    unchecked = dict.fromkeys(outside.ids(), "it is in no split; put it in one, or pass --ignore")
    for name in declared.keys() - roles.keys():
        left = _not_in(declared[name], found.values())
        if name == UNUSED:
            notes.append(f"passed over {counted(len(left), 'clip')} declared unused")
        else:
            cause = f"the name of its split, {name}, says neither train nor held out; scan DATASET::{name}"
            unchecked |= dict.fromkeys(left, cause)
    first = found[min(found, key=order)]
    first.notes = list(dict.fromkeys(first.notes + notes))
    # Ids from outside a split's folder may equal those inside it.
    taken = first.ids()
    for id_, cause in (unchecked | outside.unreadable).items():
        first.unreadable[f"../{id_}" if id_ in taken else id_] = cause
    return {side: found[side] for side in sorted(found, key=order)}


def _refuse_shared(known: list[Dataset], unknown: dict[str, Dataset]) -> None:
    """Checked against itself, a dataset would not show that one clip is in two of its splits."""
    for name, split in sorted(unknown.items()):
        left = _not_in(split, known)
        if left and (shared := split.ids() - left):
            raise AuditError(
                f"{known[0].name} and {split.name} share {counted(len(shared), 'clip')}, and the name {name} "
                "does not say whether it is held out; name those two as the datasets to scan"
            )


def order(name: str) -> tuple[int, bool, bool, str]:
    """Sorts splits from `train` to `test`."""
    return ("train", "val", "test", None).index(role_of(name)), name != "train", name == "test", name


def named(declared: dict[str, Dataset], name: str) -> Dataset | None:
    """The split of this name or, failing that, all that go by it in another spelling."""
    alike = [split for other, split in declared.items() if _side_name(other) == _side_name(name) != ""]
    return declared.get(name) or (reduce(_joined, alike) if alike else None)


def held_out(sides: Iterable[str]) -> list[str]:
    """Those to check: all but the kinds of train, or all but the first if there is no train."""
    return [side for side in list(sides)[1:] if role_of(side) != "train"]


def _side_name(name: str) -> str:
    words = re.findall(r"[a-z0-9]+", name.lower().removeprefix("split="))
    short = "_".join(words)
    return canonical_split(short) if len(short) <= 64 else role_of(name) or ""


def _not_in(split: Dataset, others: Iterable[Dataset]) -> set[str]:
    """The ids of what no other holds. Splits in folders of their own reuse ids, so views are compared too."""
    left, views = split.ids(), {clip.id: clip.views or clip.states for clip in split.clips}
    for other in others:
        left -= {clip.id for clip in other.clips if views.get(clip.id) == (clip.views or clip.states)}
        left -= other.unreadable.keys() - views.keys()
    return left


def _joined(first: Dataset, second: Dataset) -> Dataset:
    whole = Dataset(first.name, tuple(dict.fromkeys(first.roots + second.roots)), [])
    known = {clip.id for clip in first.clips}
    whole.add(first)
    whole.add(replace(second, clips=[clip for clip in second.clips if clip.id not in known]))
    for id_ in known & _not_in(second, [first]):
        whole.unreadable[id_] = f"{second.name} has another clip of this name, which is not read"
    whole.clips.sort(key=attrgetter("id"))
    whole.notes = list(dict.fromkeys(whole.notes))
    return whole


def divide(whole: Dataset, is_folder: bool = False) -> tuple[dict[str, Dataset], Dataset]:
    """The splits that ids or metadata declare, under their own names, and what is in none of them.

    In a folder names come first, since `pour_test/` is held out though its metadata calls all of it train.
    A list's own word comes before the folders that its clips lie in.
    """
    ids = whole.ids()
    declared = _by_name(ids) if is_folder or len(set(map(role_of, whole.splits)) - {None}) < 2 else {}
    by_name = set().union(*declared.values())
    for split, members in whole.splits.items():
        declared[split] = declared.get(split, set()) | (members - by_name)
    placed = set().union(*declared.values())
    # What cannot be read cannot be placed, and may hold clips of any split.
    lost = whole.unreadable.keys() - placed
    found = {
        split: whole.select(members | lost, f"{whole.name}::{split}")
        for split, members in declared.items()
        if members
    }
    return found, whole.select(ids - placed - lost, whole.name)


def _by_name(ids: set[str]) -> dict[str, set[str]]:
    """Splits from ids such as `videos/train/a.mp4`, `split=holdout/a.mp4` or `test-0001.tar/a`."""

    parse = lru_cache(maxsize=4096)(_Step.parse)
    members: dict[_Step, set[str]] = defaultdict(set)
    for id_ in ids:
        for step in id_.split("/"):
            if not step.isdecimal() and (parsed := parse(step)):
                members[parsed].add(id_)
                break
    roles: dict[str, set[str]] = defaultdict(set)
    for each in members:
        roles[each.others].add(each.role)
    alike = {others for others in roles if len(roles[others]) > 1}
    plainest = min(sorted(alike), key=len, default="")
    found: dict[str, set[str]] = defaultdict(set)
    for each, held in members.items():
        if each.name and each.others != plainest and len(members) <= MAX_SPLITS:
            found[each.name] |= held
        elif each.name or each.others in alike:
            found[each.role] |= held
    enough = len(set(map(role_of, found))) > 1 and sum(map(len, found.values())) > len(ids) / 2
    return found if enough else {}


class _Step(NamedTuple):
    """A step of an id that has a split's word in it."""

    role: str
    others: str
    """Its other words."""
    name: str
    """Empty for a video or a phrase. Those must be alike, since `eye test` is a class."""

    @staticmethod
    def parse(step: str) -> "_Step | None":
        suffix = suffix_of(step)
        stem = step[: -len(suffix)] if suffix[1:2].isalpha() else step
        if not (words := split_in(stem)):
            return None
        unsure = suffix in VIDEO_SUFFIXES or " " in stem
        return _Step(*words, "" if unsure else _side_name(re.sub(r"[0-9]+", " ", stem)))
