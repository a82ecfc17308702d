"""Finds the pictures for a report's findings, within bounds on time and on the size of the page."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from lineage_audit.datasets import View
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Span
from lineage_audit.errors import UnreadableClipError
from lineage_audit.fingerprints.catalogue import Catalogue, Entry
from lineage_audit.fingerprints.library import Library
from lineage_audit.fingerprints.strips import INTERVAL_SECONDS, MOST_FRAMES, Filmed, Strip
from lineage_audit.previews import sketches
from lineage_audit.report import Finding, Report
from lineage_audit.report.page import Previews, listed, shown_link
from lineage_audit.runtime.guard import guarded
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of

# A page must fit in a mail. Past the first size findings get sketches, and past the second no pictures.
COLOUR_BYTES = 10_000_000
PICTURE_BYTES = 16_000_000
# About as many findings as the first size holds.
COLOUR_FINDINGS = 400
# What may be decoded a second time: some 20 seconds.
DECODED_PIXELS = 5e9


class Shot(NamedTuple):
    """One side of a finding."""

    entry: Entry
    span: Span


class _Order(NamedTuple):
    cache_key: str
    view: View
    span: Span


def gather(report: Report, sides: Sequence[Catalogue], session: Session) -> Previews:
    findings = _by_need(listed(report))
    with Library.open([session.cache_file, *(file for side in sides for file in side.files)]) as library:
        pairs = list(_shots(findings, report, sides))
        shots = [shot for pair in pairs[:COLOUR_FINDINGS] for shot in pair if shot]
        strips = _strips(shots, ChainMap(*(side.strips for side in sides)), library, session)
        page = _Page(strips, library)
        for finding, (test, train) in zip(findings, pairs, strict=True):
            if page.size > PICTURE_BYTES:
                break
            page.previews.pairs[finding.split, finding.test] = page.pane(test), page.pane(train)
    return page.previews


def _by_need(findings: list[Finding]) -> list[Finding]:
    """The strongest flags are seen first and the weakest most need a look, so both ends lead."""
    flagged = [finding for finding in findings if finding.flagged]
    ends = list(chain.from_iterable(zip(flagged, reversed(flagged), strict=True)))
    return ends[: len(flagged)] + findings[len(flagged) :]


def _shots(
    findings: list[Finding], report: Report, sides: Sequence[Catalogue]
) -> Iterator[tuple[Shot | None, Shot | None]]:
    """None where the clip is in an index."""
    links = [shown_link(finding, report) for finding in findings]
    wanted = {finding.test for finding in findings} | {link.train for link in links}
    entries = {
        (side.split, entry.clip, entry.camera): entry
        for side in sides
        for entry in (() if side.files else side.entries)
        if entry.clip in wanted
    }

    def shot(split: str, clip: str, camera: str, span: Span) -> Shot | None:
        entry = entries.get((split, clip, camera))
        return entry and Shot(entry, span)

    for finding, link in zip(findings, links, strict=True):
        yield (
            shot(finding.split, finding.test, link.camera, link.test_span),
            shot(link.train_split, link.train, link.train_camera, link.train_span),
        )


def _filmed_span(shot: Shot, fingerprint: Fingerprint) -> Span:
    """The whole view, unless a strip of that would hold too few frames of the match."""
    whole = fingerprint.duration <= max(MOST_FRAMES * INTERVAL_SECONDS, 4 * (shot.span[1] - shot.span[0]))
    return fingerprint.span if whole else shot.span


def _cache_key(shot: Shot, fingerprint: Fingerprint) -> str:
    return key_of("strip", shot.entry.key, "{:.2f} {:.2f}".format(*_filmed_span(shot, fingerprint)))


def _strips(
    shots: list[Shot], kept: Mapping[str, Strip], library: Library, session: Session
) -> dict[str, Strip]:
    """By cache key: from those `kept` while decoding, from the cache or, failing those, decoded anew."""
    strips: dict[str, Strip] = {}
    fresh: dict[str, Strip] = {}
    orders: dict[str, _Order] = {}
    keys, pixels = [], 0.0
    for shot in shots:
        fingerprint, view = library[shot.entry.key], shot.entry.view
        key, span = _cache_key(shot, fingerprint), _filmed_span(shot, fingerprint)
        keys.append(key)
        if key in strips or key in orders:
            continue
        if span == fingerprint.span and shot.entry.key in kept:
            strips[key] = fresh[key] = kept[shot.entry.key]
        elif stored := session.cache.get_json(key):
            strips[key] = stored
        elif view:
            seconds = span[1] - span[0] if isinstance(view, VideoFile) else span[1]
            cost = seconds / fingerprint.period * fingerprint.shape[1] * fingerprint.shape[2]
            if pixels + cost <= DECODED_PIXELS:
                orders[key], pixels = _Order(key, view, span), pixels + cost

    # The same scan again must not spend the allowance again.
    spent = key_of("strips", *keys)
    if orders and spent not in session.cache:
        for ((order, strip),) in session.batches("Making previews", _film_each, list(orders.values())):
            if strip:
                strips[order.cache_key] = fresh[order.cache_key] = strip
        session.cache.put_json([(spent, True)])
    if fresh:
        session.cache.put_json(fresh.items())
    return strips


def _film_each(orders: list[_Order]) -> Iterator[Strip]:
    return map(_film, orders)


def _film(order: _Order) -> Strip:
    """Empty if the view can no longer be read: a missing picture is no reason to lose the report."""
    start, stop = order.span
    filmed = Filmed(order.view, max((stop - start) / MOST_FRAMES, min(INTERVAL_SECONDS, (stop - start) / 8)))
    try:
        with guarded() as alive:
            for frame in order.view.frames(span=order.span):
                alive()
                filmed.add(frame._replace(time=frame.time - start))
    except UnreadableClipError:
        return {}
    return filmed.strip(start) or {}


class _Page:
    """Adds each pane and each strip once, and counts their bytes."""

    def __init__(self, strips: dict[str, Strip], library: Library) -> None:
        self.previews, self.size = Previews(), 0
        self._strips, self._library = strips, library
        self._pane_at: dict[tuple[str, Span], int] = {}
        self._strip_at: dict[str, int] = {}

    def pane(self, shot: Shot | None) -> int | None:
        if shot is None:
            return None
        if (shot.entry.key, shot.span) not in self._pane_at:
            fingerprint = self._library[shot.entry.key]
            pane = sketches.motion(fingerprint, shot.span)
            self.size += len(str(pane))
            self._pane_at[shot.entry.key, shot.span] = len(self.previews.panes)
            self.previews.panes.append(pane | {"strip": self._strip(shot, fingerprint)})
        return self._pane_at[shot.entry.key, shot.span]

    def _strip(self, shot: Shot, fingerprint: Fingerprint) -> int:
        key = _cache_key(shot, fingerprint)
        if key in self._strip_at:
            return self._strip_at[key]
        position = len(self.previews.strips)
        if key in self._strips and self.size <= COLOUR_BYTES:
            strip, self._strip_at[key] = self._strips[key], position
        else:
            strip = sketches.strip(fingerprint, shot.span)
        self.size += len(strip["image"])
        self.previews.strips.append(strip)
        return position
