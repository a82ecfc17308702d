"""Matches the frames of one view with a part of another's: a crop to another shape, an inset or a tile."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.close.fitting import SAME_MEAN, evenly, settled, settled_by_means
from lineage_audit.detectors.close.placement import WHOLE, WHOLE_PICTURE, Grid, Placement
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.frame import keys
from lineage_audit.detectors.frame.partners import Film, compare
from lineage_audit.detectors.frame.whole import film_of, near
from lineage_audit.detectors.interface import Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.signals.panels import PANELS
from lineage_audit.detectors.signals.tracks import TRACKS

# Crops of a wide picture to 9:16 and to a square, with how many places each is tried in.
SHAPES = ((9 / 16, 9), (1.0, 3))
# The centre crops that image models are usually fed.
CENTRES = (0.875, 0.75)
MOST_PANELS = 6
# A picture this wide is likely two, even if no border shows between them.
SIDE_BY_SIDE = 2.2
# The similarity of keys below which a candidate is not worth placing, and the grids to place it on.
WORTH_PLACING = 0.7
LEVELS = (100, 196)
# The correlation of two pictures that are rightly placed. Real copies reach 0.96, and other scenes about 0.7.
PLACED = 0.85
# Placing is the costly step. After one failure only keys this alike get another try, and after two none do.
AFTER_FAILURES = (WORTH_PLACING, 0.8, np.inf)


class Part(NamedTuple):
    film: Film
    region: keys.Region
    """Of the film's maps."""
    box: NDArray
    """(axis, end) where those maps lie in the view's picture."""


class Guess(NamedTuple):
    """A part of a test view, and the part of a train view that it may show."""

    likeness: float
    ours: int
    theirs: int
    train: Fingerprint


class FrameParts(Detector):
    """The variant of a key is the number of its part, in whichever view has the parts."""

    name = "frame.parts"
    caption = "the same frames, in a part of the picture"
    signals = (MAPS, PANELS)
    # Without them, two discs on a plain ground would pass for a part of any other two.
    optional = (TRACKS,)
    _variants = sum(places for _, places in SHAPES) + len(CENTRES) + 2 + MOST_PANELS
    lookups = {  # noqa: RUF012
        "in_train": Lookup(8, least=WORTH_PLACING, variants=_variants),
        "in_test": Lookup(8, least=WORTH_PLACING),
    }
    share = 0.02
    priority = 1
    shortlist = 24
    same_event = 0.97

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        return dict(zip(("in_test", "in_train"), _keys(train, asking=False), strict=False))

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        return dict(zip(("in_train", "in_test"), _keys(test, asking=True), strict=False))

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        """Coarse keys rank the takes of one scene poorly, so the list is long. They lie much alike."""
        guesses = {n: guess for n, each in enumerate(candidates) if (guess := _guess(test, each))}
        matches: list[Match | None] = [None] * len(candidates)
        known: dict[tuple[int, int], Placement] = {}
        failures = 0
        for number in sorted(guesses, key=lambda number: -guesses[number].likeness):
            hope, ours, theirs, train = guesses[number]
            if hope < AFTER_FAILURES[failures]:
                break
            a, b = _parts(test)[ours], _parts(train)[theirs]
            likeness, placement = 0.0, known.get((ours, theirs))
            if placement:
                likeness, placement = settled_by_means(placement, a.film.maps, b.film.maps, LEVELS[-1:])
            if not placement or likeness < SAME_MEAN:
                start = Placement.joining(np.array(a.region), np.array(b.region))
                likeness, placement = settled(start, a.film.maps, b.film.maps, LEVELS)
            failures = failures + 1 if likeness < PLACED else 0
            if not failures:
                known[ours, theirs], matches[number] = placement, _compare(a, b, placement)
        return matches


@remembered
def _parts(view: Fingerprint) -> list[Part]:
    """The whole, and then each part."""
    _, height, width = view.shape
    regions = [keys.ALL, *((((1 - share) / 2, (1 + share) / 2),) * 2 for share in CENTRES)]
    for aspect, places in SHAPES:
        if (share := round(aspect * height / width, 2)) < 0.9:
            share = max(share, 0.2)
            regions += [(WHOLE, (left, left + share)) for left in np.linspace(0, 1 - share, places).tolist()]
    if width >= SIDE_BY_SIDE * height:
        regions += [(WHOLE, (0.0, 0.5)), (WHOLE, (0.5, 1.0))]
    parts = [Part(film_of(view, 0), region, WHOLE_PICTURE) for region in regions]
    if held := view.arrays.get(PANELS.name):
        panels, counts = np.unique(held["panel"], return_counts=True)
        for panel in panels[np.argsort(-counts, kind="stable")[:MOST_PANELS]]:
            own = held["panel"] == panel
            film = Film(held["grey"][own], view.times[held["sample"][own]], view.period)
            parts.append(Part(film, keys.ALL, held["boxes"][panel]))
    return parts


def _keys(view: Fingerprint, asking: bool) -> list[Keys]:
    """Of the whole, and of its parts. On a plain ground, some part of any event would fit."""
    samples = keys.moments(view, asking)
    if not len(samples) or view.is_bare:
        return []
    parts, times = _parts(view), view.times[samples]
    regions = tuple(part.region for part in parts if part.box is WHOLE_PICTURE)
    vectors = [keys.departures(view.grey[samples], view.grey.mean(axis=0), regions)]
    for film, *_ in parts[len(regions) :]:
        nearest = np.abs(film.times - times[:, None]).argmin(axis=1)
        vectors.append(keys.departures(film.maps[nearest], film.maps.mean(axis=0)))
    whole, rest = np.split(np.hstack(vectors), [1], axis=1)
    return [Keys(whole, times), Keys(rest, times)]


def _guess(test: Fingerprint, candidate: Candidate) -> Guess | None:
    """None if the parts that the keys name are unlike, or no more alike than the whole pictures are."""
    train = near(candidate)
    # Tracks follow a few objects through any crop, and some part of any mottled ground would fit.
    if test.is_tracked and train.is_tracked:
        return None
    # The candidate does not say which of the two views had the part, if its variant is the first.
    pairs = [(0, candidate.train_variant + 1)] * (not candidate.test_variant)
    pairs += [(candidate.test_variant + 1, 0)] * (not candidate.train_variant)
    likeness, ours, theirs = max(
        (_likeness(_departures(test, ours, 8), _departures(train, theirs, 48)), ours, theirs)
        for ours, theirs in [(0, 0), *pairs]
        if ours < len(_parts(test)) and theirs < len(_parts(train))
    )
    return Guess(likeness, ours, theirs, train) if likeness >= WORTH_PLACING and (ours or theirs) else None


@remembered
def _departures(view: Fingerprint, part: int, most: int) -> Floats:
    film, region, _ = _parts(view)[part]
    return keys.departures(film.maps[evenly(len(film.maps), most)], film.maps.mean(axis=0), (region,))[:, 0]


def _likeness(ours: Floats, theirs: Floats) -> float:
    """For each of our keys, its best among theirs. Three quarters of those are no better than this."""
    return sorted((ours @ theirs.T).max(axis=1).tolist())[3 * len(ours) // 4]


def _compare(a: Part, b: Part, placement: Placement) -> Match | None:
    grid = Grid(placement, a.film.maps, b.film.maps, LEVELS[-1])
    boxes = [
        part.box[:, :1] + box * np.diff(part.box) for part, box in zip((a, b), placement.boxes(), strict=True)
    ]
    films = replace(a.film, maps=grid.of_test(a.film.maps)), replace(b.film, maps=grid.of_train(b.film.maps))
    return compare(*films, Placement.joining(*boxes))
