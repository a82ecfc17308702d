"""Adds to a report what its clips share besides events: declared groups, and scenes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lineage_audit.calibration.scenes import Linked, chance_of, give_away, lead_at, scenes_a_class
from lineage_audit.detectors import scene
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.lengths import seconds_of
from lineage_audit.report.declared import CAPTIONS, declared_groups, declared_links, partners_in, sets_of
from lineage_audit.report.families import Groups, Member
from lineage_audit.report.findings import Finding, Link
from lineage_audit.report.model import Report
from lineage_audit.report.scenes import Scenes, Sharing
from lineage_audit.runtime.session import Session
from lineage_audit.scanning.likeness import Likeness


def with_groups_and_scenes(
    report: Report, sides: Sequence[Catalogue], likeness: Likeness | None, allowed: bool, session: Session
) -> Report:
    """Shared scenes that give labels away are marked as leaks, unless they are `allowed`."""
    rate, alone = report.false_removal_rate, len(sides) == 1
    checked = {(finding.split, finding.test) for finding in report.clips}
    groups, notes = declared_groups(sides, session)
    videos = sets_of(sides, lambda side: side.declared.videos)
    seen = _scene_links(likeness, checked, rate, alone) if likeness else {}
    shared = seen | declared_links(partners_in(videos, checked, seen, alone), "video", sides, session)
    shared |= declared_links(partners_in(groups, checked, seen, alone), "group", sides, session)

    scenes = None
    if likeness:
        joined = _joined(likeness, rate, [*groups, *videos])
        scenes = replace(_describe(joined, likeness, shared, checked, sides), allowed=allowed)
    telling = {part.split for part in scenes.held_out if part.gives_away} if scenes and not allowed else set()

    def extended(finding: Finding) -> Finding:
        # What the event detectors take for a shared scene is only a stand-in for this.
        stale = bool(likeness and likeness.whole)
        links = [link for link in finding.links if not (stale and link.relationship == "same-scene")]
        if link := shared.get((finding.split, finding.test)):
            tells = finding.split in telling and link.relationship == "same-scene"
            links.insert(0, replace(link, tells_label=tells))
        return Finding.of(finding.test, finding.split, links, rate, finding.digest)

    captions = CAPTIONS | {scene.NAME: scene.CAPTION}
    evidence = {name: {"caption": caption, "drawn_as": "frames"} for name, caption in captions.items()}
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


def _joined(likeness: Likeness, rate: float, declared: Iterable[list[Member]]) -> Groups[Member]:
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


def _scene_links(likeness: Likeness, checked: set[Member], rate: float, alone: bool) -> dict[Member, Link]:
    """For each checked clip, its closest clip on another side, if that is closer than chance."""
    views, spans = likeness.views, [(0.0, seconds) for seconds in likeness.seconds.round(3).tolist()]
    cameras = Counter((split, entry.clip) for each in views for split, entry in each)
    waiting = [[(split, entry) for split, entry in each if (split, entry.clip) in checked] for each in views]
    links: dict[Member, Link] = {}
    for a, b, lead, similarity in likeness.pairs[likeness.pairs["lead"] >= lead_at(rate)].tolist():
        waiting[a] = [(split, entry) for split, entry in waiting[a] if (split, entry.clip) not in links]
        for split, entry in waiting[a]:
            p_value = chance_of(lead, cameras[split, entry.clip])
            others = ((s, e) for s, e in views[b] if (e.clip != entry.clip if alone else s != split))
            if p_value <= rate and (other := next(others, None)):
                links[split, entry.clip] = Link(
                    train=other[1].clip,
                    train_split=other[0],
                    relationship="same-scene",
                    detector=scene.NAME,
                    evidence=scene.NAME,
                    p_value=p_value,
                    agreement=round(similarity, 3),
                    test_span=spans[a],
                    train_span=spans[b],
                    camera=entry.camera,
                    train_camera=other[1].camera,
                )
    return links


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
