"""Adds to a report what its clips share besides events: declared groups, and scenes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from lineage_audit.calibration.scenes import Linked, chance_of, give_away, lead_at, scenes_a_class
from lineage_audit.datasets.episodes import siblings
from lineage_audit.detectors import scene
from lineage_audit.detectors.interface import Relationship
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.lengths import seconds_of
from lineage_audit.report.families import Groups, Member
from lineage_audit.report.findings import Finding, Link
from lineage_audit.report.model import Report
from lineage_audit.report.scenes import Scenes, Sharing
from lineage_audit.runtime.session import Session
from lineage_audit.scanning.likeness import Likeness

# What a link's `detector` says where it was declared, and not seen.
DECLARED = "declared"
CAPTIONS = {
    scene.NAME: scene.CAPTION,
    f"{DECLARED}.group": "a group that is declared",
    f"{DECLARED}.video": "parts of one video",
}


def with_groups_and_scenes(
    report: Report, sides: Sequence[Catalogue], likeness: Likeness | None, allowed: bool, session: Session
) -> Report:
    """Shared scenes that give labels away are marked as leaks, unless they are `allowed`."""
    rate, alone = report.false_removal_rate, len(sides) == 1
    checked = {(finding.split, finding.test) for finding in report.clips}
    groups, notes = _declared_groups(sides, session)
    videos = _sets(sides, lambda side: side.declared.videos)
    seen = _scene_links(likeness, checked, rate, alone) if likeness else {}
    # Within one dataset the clips of a group are not repeats of each other, only one scene.
    in_scene = _declared_links(videos, "same-scene", "video", checked, seen, sides, session)
    in_group = _declared_links(
        groups, "same-scene" if alone else "same-group", "group", checked, seen, sides, session
    )
    shared = seen | in_scene | in_group

    scenes = None
    if likeness:
        joined = join_scenes(likeness, rate, [*groups, *videos])
        scenes = _describe(joined, likeness, shared, checked, sides)
    telling = {part.split for part in scenes.held_out if part.gives_away} if scenes and not allowed else set()

    def extended(finding: Finding) -> Finding:
        # What the event detectors take for a shared scene is only a stand-in for this.
        stale = bool(likeness and likeness.whole)
        links = [link for link in finding.links if not (stale and link.relationship == "same-scene")]
        if link := shared.get((finding.split, finding.test)):
            links.insert(
                0, replace(link, tells_label=finding.split in telling and link.relationship == "same-scene")
            )
        return Finding.of(finding.test, finding.split, links, rate, finding.digest)

    evidence = {name: {"caption": caption, "drawn_as": "frames"} for name, caption in CAPTIONS.items()}
    return replace(
        report,
        clips=list(map(extended, report.clips)),
        scenes=scenes,
        groups=[members for members in groups if len({split for split, _ in members}) > 1],
        notes=report.notes + notes,
        settings=report.settings | {"evidence": report.settings["evidence"] | evidence},
    )


def with_lengths(report: Report, sides: Sequence[Catalogue], session: Session) -> Report:
    """Of a dataset's repeats the longest stay, so a scan of one dataset records how long they are."""
    if not report.is_self_scan:
        return report
    repeats = {clip for f in report.flagged for link in f.matches for clip in (f.test, link.train)}
    return replace(
        report, datasets=[replace(report.datasets[0], seconds=seconds_of(repeats, sides[0], session))]
    )


def join_scenes(likeness: Likeness, rate: float, declared: Iterable[list[Member]]) -> Groups[Member]:
    """Clips are in one scene if a chain of links, each with a p-value within the rate, leads between them."""
    joined: Groups[Member] = Groups()
    holders = [[(split, entry.clip) for split, entry in views] for views in likeness.views]
    pairs = likeness.pairs[likeness.pairs["lead"] >= lead_at(rate)]
    for a, b in pairs[["a", "b"]].tolist():
        joined.join(holders[a][0], holders[b][0])
    # A view is paired with itself unless it is blank.
    for members in (*declared, *map(holders.__getitem__, set(pairs["a"].tolist()))):
        for member in members[1:]:
            joined.join(members[0], member)
    return joined


def _sets(sides: Sequence[Catalogue], names: Callable[[Catalogue], Mapping[str, str]]) -> list[list[Member]]:
    """The fingerprinted clips that share a name with another."""
    found: dict[str, dict[Member, None]] = {}
    for side in sides:
        named = names(side)
        for entry in side.entries if named else ():
            if entry.clip in named:
                found.setdefault(named[entry.clip], {})[side.split, entry.clip] = None
    return [list(members) for members in found.values() if len(members) > 1]


def _declared_groups(sides: Sequence[Catalogue], session: Session) -> tuple[list[list[Member]], list[str]]:
    """With notes. Where none are declared, one episode's cameras may still lie on several sides."""
    if any(side.declared.settled for side in sides) or len(sides) == 1:
        return _sets(sides, lambda side: side.declared.groups), []
    ids = [{entry.clip for entry in side.entries if "/" in entry.clip} for side in sides]
    # Sides that use the same ids are separate folders, whose episodes need not be the same ones.
    if len(everything := set().union(*ids)) < sum(map(len, ids)):
        return [], []
    found = siblings(
        everything,
        lambda clips: {c: s for side in sides for c, s in seconds_of(clips, side, session).items()},
    )
    groups = _sets(sides, lambda _: found.episodes) if found.certain else []
    if all(len({split for split, _ in members}) == 1 for members in groups):
        return groups, []
    return groups, [found.note]


def _scene_links(likeness: Likeness, checked: set[Member], rate: float, alone: bool) -> dict[Member, Link]:
    """For each checked clip, its closest clip on another side, if that is closer than chance."""
    cameras = Counter((split, entry.clip) for views in likeness.views for split, entry in views)
    links: dict[Member, Link] = {}
    waiting = {at for at, views in enumerate(likeness.views) if any((s, e.clip) in checked for s, e in views)}
    for a, b, lead, similarity in likeness.pairs[likeness.pairs["lead"] >= lead_at(rate)].tolist():
        if a not in waiting:
            continue
        unlinked = [
            (s, e) for s, e in likeness.views[a] if (s, e.clip) in checked and (s, e.clip) not in links
        ]
        for split, entry in unlinked:
            others = ((s, e) for s, e in likeness.views[b] if (e.clip != entry.clip if alone else s != split))
            if (other := next(others, None)) and (
                p_value := chance_of(lead, cameras[split, entry.clip])
            ) <= rate:
                spans = [(0.0, round(float(likeness.seconds[at]), 3)) for at in (a, b)]
                links[split, entry.clip] = Link(
                    *(
                        other[1].clip,
                        other[0],
                        "same-scene",
                        scene.NAME,
                        scene.NAME,
                        p_value,
                        round(similarity, 3),
                    ),
                    spans[0],
                    spans[1],
                    camera=entry.camera,
                    train_camera=other[1].camera,
                )
        if not unlinked:
            waiting.remove(a)
    return links


def _declared_links(
    sets: list[list[Member]],
    relationship: Relationship,
    part: str,
    checked: set[Member],
    seen: Mapping[Member, Link],
    sides: Sequence[Catalogue],
    session: Session,
) -> dict[Member, Link]:
    """Links each checked clip to one of its set on another side: the one that it looks like, if any."""
    partners: dict[Member, Member] = {}
    for members in sets:
        within = set(members)
        firsts = (
            members[:2]
            if len(sides) == 1
            else list({member[0]: member for member in members[::-1]}.values())[::-1]
        )
        for clip in within & checked:
            others = [
                other for other in firsts if (other != clip if len(sides) == 1 else other[0] != clip[0])
            ]
            if clip in seen and (alike := (seen[clip].train_split, seen[clip].train)) in within:
                partners[clip] = alike
            elif others:
                partners[clip] = others[0]
    linked = {*partners, *partners.values()}
    seconds = {
        side.split: seconds_of((clip for split, clip in linked if split == side.split), side, session)
        for side in sides
    }
    return {
        (split, clip): Link(
            train,
            train_split,
            relationship,
            DECLARED,
            f"{DECLARED}.{part}",
            0.0,
            1.0,
            (0.0, seconds[split][clip]),
            (0.0, seconds[train_split][train]),
        )
        for (split, clip), (train_split, train) in partners.items()
    }


def _describe(
    joined: Groups[Member],
    likeness: Likeness,
    shared: Mapping[Member, Link],
    checked: set[Member],
    sides: Sequence[Catalogue],
) -> Scenes:
    classes = {side.split: side.declared.classes for side in sides}
    scene_of = {(s, e.clip): joined.of((s, e.clip))[0] for views in likeness.views for s, e in views}
    labels = {clip: label for clip in scene_of if (label := classes[clip[0]].get(clip[1]))}
    spans = scenes_a_class((label, scene_of[clip]) for clip, label in labels.items())
    parts = []
    for split, clips in sorted(Counter(split for split, _ in checked).items(), reverse=True):
        links = {clip: link for clip, link in shared.items() if clip[0] == split}
        linked = [
            Linked(labels[clip], classes[link.train_split].get(link.train), link.p_value)
            for clip, link in links.items()
            if clip in labels
        ]
        theirs = [label for clip, label in labels.items() if clip[0] != split]
        telling = bool(theirs) and give_away(linked, len(labels) - len(theirs), theirs, spans)
        right = sum(link.label == link.train_label for link in linked)
        parts.append(Sharing(split, clips, len(links), right, telling))
    members = [sorted(group) for group in joined.all() if len(group) > 1 and not checked.isdisjoint(group)]
    return Scenes(
        len(set(scene_of.values())), round(spans, 1), parts, sorted(members, key=lambda g: (-len(g), g))
    )
