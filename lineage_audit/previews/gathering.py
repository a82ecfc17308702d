"""Finds the pictures for a report's findings, within bounds on time and on the size of the page."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lineage_audit.datasets import View
from lineage_audit.detectors.interface import Span
from lineage_audit.errors import UnreadableClipError
from lineage_audit.fingerprints.catalogue import Catalogue, Entry
from lineage_audit.fingerprints.library import Library
from lineage_audit.fingerprints.strips import PIXELS, Strip
from lineage_audit.previews import filming, sketches
from lineage_audit.previews.needs import Place, by_need
from lineage_audit.report import Link, Report
from lineage_audit.report.page import Previews
from lineage_audit.report.page.rows import RATES, rows_of
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of

# A page must fit in a mail. Past these sizes pairs get a few stills, then sketches, and then no pictures.
MOVING_BYTES, COLOUR_BYTES, PICTURE_BYTES = 11_000_000, 15_000_000, 16_000_000
# About as many pairs as those sizes hold in colour.
COLOUR_PAIRS = 600
# The neediest pairs are decoded again for larger pictures: up to a quarter of the page, and about a second.
FINE_PAIRS, FINE_DECODED_PIXELS = 16, 3e8
# What else may be decoded a second time: some 20 seconds.
DECODED_PIXELS = 5e9
COARSE_SECONDS = 0.16
# Frames kept from the first decoding serve if they are this close, since the sides then differ by half of it.
WIDEST_GAP_SECONDS = 0.6
FEWEST_FRAMES = 6


class Shot(NamedTuple):
    """One side of a pair."""

    entry: Entry
    link: Link
    side: int
    skimmed: bool
    """Whether only its key frames were read."""

    @property
    def span(self) -> Span:
        return self.link.train_span if self.side else self.link.test_span


class _Order(NamedTuple):
    cache_key: str
    view: View
    times: list[float]
    pixels: int


def gather(report: Report, sides: Sequence[Catalogue], session: Session) -> Previews:
    pairs = dict(_shots(report, sides))
    with Library.open([session.cache_file, *(file for side in sides for file in side.files)]) as library:
        shots = [[shot for shot in pair if shot] for pair in list(pairs.values())[:COLOUR_PAIRS]]
        whole = _kept(shots, ChainMap(*(side.strips for side in sides)), session)
        page = _Page(whole, _filmed(_orders(shots, whole, library), session), library)
        for (row, link), (test, train) in pairs.items():
            if page.size > PICTURE_BYTES:
                break
            page.previews.pairs[f"{row}/{link}"] = page.pane(test), page.pane(train)
    return page.previews


def _shots(report: Report, sides: Sequence[Catalogue]) -> Iterator[tuple[Place, list[Shot | None]]]:
    """The neediest first. None where the clip is in an index, or has no pictures."""
    rows = rows_of(report)
    wanted = {name for finding, links in rows for link in links for name in (finding.test, link.train)}
    unfilmed = set().union(*(side.unfilmed() for side in sides))
    quick = {side.split for side in sides if side.gap}
    entries = {
        (side.split, entry.clip, entry.camera): entry
        for side in sides
        for entry in (() if side.files else side.entries)
        if entry.clip in wanted and entry not in unfilmed
    }
    for row, place in by_need(rows):
        link = rows[row].links[place]
        found = [entries.get(view) for view in rows[row].views_of(link)]
        skimmed = [False, link.train_split in quick]
        yield (
            (row, place),
            [entry and Shot(entry, link, side, skimmed[side]) for side, entry in enumerate(found)],
        )


def _kept(pairs: list[list[Shot]], fresh: Mapping[str, Strip], session: Session) -> dict[str, Strip]:
    """By entry key, the strips of whole views that this scan or an earlier one kept while decoding."""
    keys = {shot.entry.key: key_of("whole strip", shot.entry.key) for pair in pairs for shot in pair}
    if new := [(keys[key], fresh[key]) for key in keys if key in fresh]:
        session.cache.put_json(new)
    return {key: strip for key in keys if (strip := fresh.get(key) or session.cache.get_json(keys[key]))}


def _orders(pairs: list[list[Shot]], whole: Mapping[str, Strip], library: Library) -> dict[Shot, _Order]:
    """What is cached is charged too, so that the same scan always gives the same page."""
    orders: dict[Shot, _Order] = {}

    def place(shots: list[Shot], interval: float, pixels: int, allowance: float) -> float:
        """Orders all of the shots or none, and returns the allowance that is left."""
        new, left = {}, allowance
        for shot in shots:
            if shot.entry.view and shot not in orders:
                times, view = filming.moments(shot.link, shot.side, interval), library[shot.entry.key]
                seconds = sum(
                    run[-1] - run[0] + min(run[0], filming.SEEK_SECONDS) for run in filming.runs_of(times)
                )
                if shot.skimmed and pixels == PIXELS and (stills := filming.at_key_frames(view, shot.span)):
                    times, seconds = stills, 2 * filming.MARGINS[0] * len(stills)
                left -= seconds / view.period * view.shape[1] * view.shape[2]
                key = key_of("strip", shot.entry.key, str(times), str(pixels))
                new[shot] = _Order(key, shot.entry.view, times, pixels)
        orders.update(new if left >= 0 else {})
        return left if left >= 0 else allowance

    fine, coarse = FINE_DECODED_PIXELS, DECODED_PIXELS
    for pair in pairs[:FINE_PAIRS]:
        fine = place(pair, filming.FINE_SECONDS, filming.FINE_PIXELS, fine)
    for pair in pairs:
        lacking = [shot for shot in pair if not _serves(whole.get(shot.entry.key), shot)]
        coarse = place(lacking, COARSE_SECONDS, PIXELS, coarse)
    return orders


def _serves(strip: Strip | None, shot: Shot) -> bool:
    """Any strip will do for a pair that no rate would flag, whose clips need not play in step."""
    if strip and not shot.link.is_flagged(RATES[-1]):
        return True
    span = shot.span
    inside = [time for time in (strip["times"] if strip else ()) if span[0] <= time <= span[1]]
    return len(inside) >= FEWEST_FRAMES and np.diff([span[0], *inside, span[1]]).max() <= WIDEST_GAP_SECONDS


def _filmed(orders: Mapping[Shot, _Order], session: Session) -> dict[Shot, Strip]:
    distinct = {order.cache_key: order for order in orders.values()}
    strips = {key: session.cache.get_json(key) for key in distinct}
    unknown = [order for key, order in distinct.items() if not strips[key]]
    for batch in session.batches("Making previews", _film, unknown, most=16):
        fresh = {order.cache_key: strip for order, strip in batch if strip}
        session.cache.put_json(fresh.items())
        strips |= fresh
    return {shot: strips[order.cache_key] for shot, order in orders.items() if strips[order.cache_key]}


def _film(orders: list[_Order]) -> Iterator[Strip | None]:
    for order in orders:
        strip = None
        # A missing picture is no reason to lose the report.
        with suppress(UnreadableClipError):
            strip = filming.film(order.view, order.times, order.pixels)
        yield strip


class _Page:
    """Adds each pane and each strip once, and counts their bytes."""

    def __init__(self, whole: Mapping[str, Strip], filmed: Mapping[Shot, Strip], library: Library) -> None:
        self.previews, self.size = Previews(), 0
        self._whole, self._filmed, self._library = whole, filmed, library
        self._pane_at: dict[tuple[str, Span, int], int] = {}
        self._strip_at: dict[str, int] = {}

    def pane(self, shot: Shot | None) -> int | None:
        if shot is None:
            return None
        key = shot.entry.key, shot.span, self._strip(shot)
        if key not in self._pane_at:
            pane = sketches.motion(self._library[shot.entry.key], shot.span) | {"strip": key[2]}
            self.size += len(str(pane))
            self._pane_at[key] = len(self.previews.panes)
            self.previews.panes.append(pane)
        return self._pane_at[key]

    def _strip(self, shot: Shot) -> int:
        strip = self._filmed.get(shot) or self._whole.get(shot.entry.key)
        if not strip or (self.size > COLOUR_BYTES and strip["image"] not in self._strip_at):
            strip = sketches.strip(self._library[shot.entry.key], shot.span)
        elif self.size > MOVING_BYTES and strip["image"] not in self._strip_at:
            strip = sketches.stills(strip, filming.moments(shot.link, shot.side, 1, sketches.STILLS))
        # Two views may give one picture for different times.
        known = self._strip_at.get(strip["image"])
        if known is not None and self.previews.strips[known] == strip:
            return known
        self.size += len(strip["image"])
        self._strip_at[strip["image"]] = len(self.previews.strips)
        self.previews.strips.append(strip)
        return len(self.previews.strips) - 1
