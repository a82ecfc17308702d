"""What a dataset, or its user, says of which clips belong together, and of their classes."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from lineage_audit.datasets.clip import Clip
from lineage_audit.datasets.names import label_of
from lineage_audit.datasets.options import NO_GROUPS, ReadOptions
from lineage_audit.errors import AuditError

# File names that hold their source video, by the datasets whose own splits keep such clips together.
PROTOCOLS = {
    "UCF101": r"v_(\w+_g\d\d)_c\d\d",
    # The source and the action. HMDB51's own splits put one film on both sides for different actions.
    "HMDB51": r"(.+)_[fhlu]_[cn]m_np\d+_(?:fr|le|ri|ba)_(?:goo|med|bad)_\d+",
    "Kinetics": r"([\w-]{11})_\d{6}_\d{6}",
}
_NAMED = re.compile(f"(?:{'|'.join(PROTOCOLS.values())})(?:[.@].*)?")
# As a list writes the id of a part of a video.
_RANGE = re.compile(r"(.+)@[\d.]+-[\d.]*")


@dataclass(frozen=True)
class Declared:
    """Each mapping is by clip, and lacks the clips of which nothing is said."""

    groups: dict[str, str] = field(default_factory=dict)
    videos: dict[str, str] = field(default_factory=dict)
    """The video that a list cut the clip from."""
    classes: dict[str, str] = field(default_factory=dict)
    """From a class folder or a label column. A robot's task is no class."""
    notes: list[str] = field(default_factory=list)
    settled: bool = False
    """Whether it has groups, or the user said that it has none."""


def declare(name: str, ids: Collection[str], clips: Sequence[Clip], options: ReadOptions) -> Declared:
    """Of the dataset `name`. An index has `ids`, but no `clips`."""
    groups, notes = _groups(name, ids, clips, options := options.of(name))
    labels = {clip.id: clip.label for clip in clips if not _is_episode(clip)}
    classes = labels if clips else {id_: label_of(id_) for id_ in ids}
    labelled = {id_: label for id_, label in classes.items() if label}
    return Declared(groups, _videos(clips), labelled, notes, settled=bool(groups or options.group))


def groups_by_pattern(ids: Collection[str], pattern: str) -> dict[str, str]:
    search = re.compile(pattern).search
    return {id_: found[1] for id_ in ids if (found := search(id_)) and found[1]}


def _groups(
    name: str, ids: Collection[str], clips: Sequence[Clip], options: ReadOptions
) -> tuple[dict[str, str], list[str]]:
    if options.group == NO_GROUPS or not ids:
        return {}, []
    if options.group:
        basis, groups = "--group", groups_by_pattern(ids, options.group)
        if not groups:
            raise AuditError(f"{name}: --group {options.group} matches no clip; the ids are like {min(ids)}")
    elif groups := {clip.id: clip.group for clip in clips if clip.group}:
        basis = f"the column {options.group_column}" if options.group_column else "its metadata"
    elif options.group_column:
        raise AuditError(
            f"{name}: no clip has a value in a column {options.group_column}; name a list or a folder with "
            "metadata that has one, or take the groups from the clips' ids with --group"
        )
    else:
        basis, groups = _by_protocol(ids)
    if not groups:
        return {}, []
    note = f"{len(groups):,} of {len(ids):,} clips are in {len(set(groups.values())):,} groups, by {basis}"
    return groups, [note]


def _by_protocol(ids: Collection[str]) -> tuple[str, dict[str, str]]:
    groups, used = {}, set()
    for id_ in ids:
        if (found := _NAMED.fullmatch(id_.rpartition("/")[2])) and found.lastindex:
            groups[id_] = found[found.lastindex]
            used.add(list(PROTOCOLS)[found.lastindex - 1])
    return (
        f"the source videos in the file names of {' and '.join(sorted(used))} (--group none ignores them)",
        groups,
    )


def _videos(clips: Sequence[Clip]) -> dict[str, str]:
    """By the file's place where it has one, since two lists may name it from different folders."""
    videos, places = {}, {}
    for clip in clips:
        if found := _RANGE.fullmatch(clip.id):
            if found[1] not in places:
                view = clip.views[0]
                place = getattr(view, "path", None) or getattr(view, "folder", None)
                places[found[1]] = os.path.realpath(str(place)) if place else found[1]
            videos[clip.id] = places[found[1]]
    return videos


def _is_episode(clip: Clip) -> bool:
    return bool(clip.is_task or clip.states or clip.actions or len(clip.views) > 1)
