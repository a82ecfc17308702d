"""Gives some frames of one view their nearest frames in another, and says how near those are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Piece, Span
from lineage_audit.detectors.change import Floats, dots, fisher, flat, soften, unit
from lineage_audit.detectors.close.fitting import evenly
from lineage_audit.detectors.close.placement import Placement, sharpened
from lineage_audit.detectors.interface import Match, Relationship
from lineage_audit.detectors.temporal.alignment import best_run

# So many frames a second ask for a partner, and in all no fewer and no more than this.
ASKING_RATE, FEWEST_ASKING, MOST_ASKING = 3, 16, 96
# Correlations of pictures: the least for two frames to be partners, and to show one scene.
RELATED = 0.5
SAME_SCENE = 0.6
# One less that correlation: what rounding alone leaves, the most between two encodings of one picture, and
# what a close retake before one camera comes to.
ROUNDING = 1e-4
SAME_PICTURE = 3e-3
RETAKE = 4e-3
# The correlation of what moves in such a retake.
RETAKE_MOTION = 0.7
# An excerpt is this many times nearer to its source than the rest of its clip is.
FAR_NEARER = 5
# The share of its frames that a whole copy has partners for.
MOST_FRAMES = 0.7
# Correlations of what moves: enough to be worth a close look, and to claim a copy without one.
DOUBTFUL = 0.5
SAME_MOTION = 0.9
# The share of steps that must go the same way.
IN_ORDER = 0.8
# Grey levels in a cell that are no motion.
STILL = 2.5


@dataclass
class Film:
    """The maps of a view, or of a part of its picture."""

    maps: NDArray
    """(samples, rows, columns)"""
    times: NDArray[np.float64]
    period: float

    @cached_property
    def pictures(self) -> tuple[Floats, Floats]:
        """(samples, cells) unit vectors, and the square of each one's length before, in grey levels."""
        sharp = flat(sharpened(self.maps.astype(np.float32), 2))
        return unit(sharp, floor=1), dots(sharp, sharp)

    def span_of(self, samples: NDArray) -> Span:
        return float(self.times[samples.min()]), float(self.times[samples.max()]) + self.period


@dataclass
class _Paired:
    """Frames of the view that has fewer, each with its partner. Pictures are unit vectors."""

    asking: NDArray[np.intp]
    partners: NDArray[np.intp]
    frames: Floats
    found: Floats
    contrast: float
    """The length of a picture before it was scaled, in grey levels."""

    def part(self, chosen: NDArray | slice) -> "_Paired":
        return _Paired(
            self.asking[chosen], self.partners[chosen], self.frames[chosen], self.found[chosen], self.contrast
        )

    @cached_property
    def distances(self) -> NDArray:
        apart = self.frames - self.found
        return dots(apart, apart) / 2 + ROUNDING

    @property
    def is_still(self) -> bool:
        return bool(np.abs(self.frames - self.frames.mean(axis=0)).max() * self.contrast <= STILL)


def compare(test: Film, train: Film, placement: Placement) -> Match | None:
    """The maps of both lie on one grid. `placement` says how they came to."""
    films, asker = (test, train), int(len(test.times) > len(train.times))
    everything = _pair(films[asker], films[1 - asker])
    related = everything.distances <= 1 - RELATED
    if not related.any():
        return None
    excerpt = _excerpt(everything)
    paired, share = (excerpt, 1.0) if excerpt else (everything.part(related), float(related.mean()))
    distance = float(np.exp(np.log(paired.distances).mean()))
    steps = np.sign(np.diff(paired.partners))
    partners, direction = paired.partners, -1 if steps.sum() < 0 else 1
    if paired.is_still:
        agreement, in_step = 1 - distance, RETAKE_MOTION
        doubtful, same = distance <= 3 * SAME_PICTURE, distance <= SAME_PICTURE
        # Any of the equal frames would do, so the one view is laid along the other from the nearest.
        length, times = np.ptp(films[asker].times[paired.asking]), films[1 - asker].times
        start = min(max(times[int(np.median(partners))] - length / 2, times[0]), times[-1] - length)
        partners, direction = times.searchsorted([start, start + length]).clip(0, len(times) - 1), 1
    else:
        moves = [(each - each.mean(axis=0)) * paired.contrast for each in (paired.frames, paired.found)]
        agreement = in_step = float(np.vdot(*unit(soften(np.array(moves), noise=4))))
        order = abs(steps.sum()) / max(1, np.count_nonzero(steps))
        doubtful = agreement >= DOUBTFUL and distance < 1 - SAME_SCENE and order >= IN_ORDER / 2
        same = doubtful and agreement >= SAME_MOTION and order >= IN_ORDER and len(partners) > 2
    alike: Relationship = "same-scene" if distance < 1 - SAME_SCENE else "independent"

    positions = (partners, paired.asking) if asker else (paired.asking, partners)
    piece = Piece(*(film.span_of(at) for film, at in zip(films, positions, strict=True)))
    speed = direction * float(np.ptp(piece.train_span) / np.ptp(piece.test_span))
    return Match(
        # A shared title is a small share of the frames, and those without a partner count as unrelated.
        "copy" if same and share >= MOST_FRAMES and not excerpt else alike,
        _strength(distance**share * RELATED ** (1 - share), in_step),
        _strength(RETAKE, RETAKE_MOTION),
        agreement,
        piece.test_span,
        piece.train_span,
        alignment=placement.alignment((piece,), speed) if doubtful else None,
    )


def _strength(distance: float, agreement: float) -> float:
    return float(np.exp(fisher(agreement)) / distance**0.25)


def _pair(asker: Film, other: Film) -> _Paired:
    asking = evenly(
        len(asker.times),
        int(min(max(ASKING_RATE * (asker.times[-1] - asker.times[0]), FEWEST_ASKING), MOST_ASKING)),
    )
    (frames, powers), pool = (each[asking] for each in asker.pictures), other.pictures[0]
    partners = (frames @ pool.T).argmax(axis=1)
    found = nearest_between(frames, pool, partners)
    # A blank frame is near to no other.
    found[dots(frames, frames) < 0.9] = 1
    return _Paired(asking, partners, frames, found, float(powers.sum() / len(powers)) ** 0.5)


def _excerpt(paired: _Paired) -> _Paired | None:
    """A stretch in which something moves, and that is far nearer to its partners than the rest is."""
    levels = np.log(paired.distances)
    if np.ptp(levels) <= np.log(FAR_NEARER):
        return None
    _, start, stop = best_run((np.median(levels) - np.log(FAR_NEARER) - levels)[:, None])
    return part if stop - start >= 4 and not (part := paired.part(slice(start, stop))).is_still else None


def nearest_between(frames: Floats, pool: Floats, partners: NDArray) -> Floats:
    """The nearest point to each frame on the way to either of its partner's neighbours.

    A view is sampled, so the very frame may lie between two of its maps.
    """
    nearest = pool[partners]
    ways = pool[(partners + np.array([[-1], [1]])).clip(0, len(pool) - 1)] - nearest
    gains = dots(ways, frames - nearest).clip(0)
    shares = np.minimum(gains / (dots(ways, ways) + 1e-9), 0.5)
    better, each = (gains * shares).argmax(axis=0), np.arange(len(frames))
    return nearest + shares[better, each, None] * ways[better, each]
