"""Decides whether a candidate is the same footage: alike in its pictures, and in how they change."""

from dataclasses import replace
from statistics import median

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Piece
from lineage_audit.detectors.change import Floats, calmed, detail, dots, flat, soften, strength, unit
from lineage_audit.detectors.close.placement import oriented
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.interface import LEAKS, WINDOW_SECONDS, Candidate, Match, Relationship
from lineage_audit.detectors.signals.tracks import TRACKS
from lineage_audit.detectors.temporal import keys
from lineage_audit.detectors.temporal.geometry import Crop
from lineage_audit.detectors.temporal.sequences import (
    CELL_NOISE,
    PROMISING,
    SAME_LOOK,
    STEP_NOISE,
    UNRELATED_LOOK,
    Aligned,
    Steps,
    align,
    resample,
)
from lineage_audit.detectors.temporal.surroundings import have_parted, is_shared_title

# Correlations of change: the least of a copy, and of a verified one. Episodes of one robot task reach 0.8,
# and two bars of one drummer 0.93.
COPY = 0.55
VERIFIED = 0.95
# And the least for a close look at two that seem to part, in case it was a cut.
DOUBTFUL = 0.8
# And the least at the moment that retrieved a candidate, before any alignment.
WORTH_ALIGNING = 0.3
# What separate events reach: when the picture was also turned or cropped, which no retake does; before
# one camera; and on a plain ground, where some crop of any event fits.
BASELINE_IF_REFRAMED = 0.33
BASELINE_IN_ONE_SCENE = 0.55
BASELINE_ON_PLAIN_GROUND = 0.85
# A generator that repaints a clip leaves its pictures and their change less alike than these.
COPY_LOOK = 0.96
COPY_CHANGE = 0.85
# A verified copy holds at least this much, as `_richness` counts. Two colliding discs hold less.
RICH = 60
SHORTEST_SECONDS = 0.45
# One that fills this share of the test view has no pieces or titles to find, and a look at its start will do.
WHOLE, ENOUGH_SECONDS = 0.95, 1.5
# The standard deviation of a cell that only flips between two grey levels.
ROUNDING_NOISE = 0.7


def verify(test: Fingerprint, candidate: Candidate) -> Match | None:
    train = candidate.fingerprint.around(candidate.train_time, 2 * WINDOW_SECONDS)
    if min(len(test.times), len(train.times)) < 2:
        return None
    orientation, crop = keys.geometry_of(candidate.test_variant, candidate.train_variant)
    ours = np.ascontiguousarray(oriented(_maps(test), orientation))
    theirs = _maps(train)

    pair = ours[_key_frames(test, candidate.test_time)], theirs[_key_frames(train, candidate.train_time)]
    if not test.is_bare:
        crop = crop.refined(_landmarks(pair[0], 1), _landmarks(pair[1], 1), rounds=1)
    a, b = Steps.of(crop.of_test(pair[0]), 1), Steps.of(crop.of_train(pair[1]), 1)
    if np.vdot(a.looks, b.looks) < UNRELATED_LOOK or np.vdot(a.changes, b.changes) < WORTH_ALIGNING:
        return None

    # A shared intro or outro is set aside, and the rest is searched again.
    barred = np.zeros(len(test.step_times), bool)
    titles: list[Match] = []
    while len(titles) < 3:
        aligned, crop = _fit(test, train, ours, theirs, crop, barred)
        match = _judge(test, train, crop.of_test(ours), crop.of_train(theirs), aligned, crop, orientation)
        if not (match and match.relationship in LEAKS and is_shared_title(test, train, aligned)):
            break
        titles.append(match)
        barred[aligned.samples(0)] = True
    if not titles or (match and match.relationship in LEAKS):
        return match
    if sum(title.train_span[1] - title.train_span[0] for title in titles) > 0.8 * train.duration:
        return titles[0]
    return replace(titles[0], relationship="independent", verified=False, alignment=None)


@remembered
def _maps(view: Fingerprint) -> Floats:
    return calmed(view.grey.astype(np.float32), ROUNDING_NOISE)


def _fit(
    test: Fingerprint, train: Fingerprint, ours: Floats, theirs: Floats, crop: Crop, barred: NDArray
) -> tuple[Aligned, Crop]:
    aligned = align(test, train, crop.of_test(ours), crop.of_train(theirs), barred)
    if test.is_bare or aligned.stop - aligned.start < 2 or aligned.gain <= PROMISING:
        return aligned, crop
    # With a moving camera, a wrong moment passes for a wrong crop. Many aligned frames settle both.
    samples = aligned.samples(test.lag)
    partners = resample(theirs, train.times, aligned.line(test.times[samples]))
    better = crop.refined(_landmarks(ours[samples], test.lag), _landmarks(partners, test.lag), rounds=2)
    if better.distance(crop) < 0.03:
        return aligned, better
    again = align(test, train, better.of_test(ours), better.of_train(theirs), barred)
    return (again, better) if again.gain > aligned.gain else (aligned, crop)


def _key_frames(view: Fingerprint, time: float) -> NDArray[np.intp]:
    half = keys.reach(view) * view.spacing / 2
    return view.samples_at(np.array([time - half, time + half]))


def _landmarks(maps: Floats, lag: int) -> Floats:
    """Pictures and their changes, of equal weight. The changes ignore a logo; the pictures cover more."""
    every = max(1, len(maps) // 12)
    before, after = maps[:-lag:every], maps[lag::every]
    both = np.concatenate(
        [soften(detail(before + after), 4 * CELL_NOISE), soften(after - before, CELL_NOISE)]
    )
    return unit(both, floor=2 * STEP_NOISE).reshape(both.shape)


def _judge(
    test: Fingerprint,
    train: Fingerprint,
    ours: Floats,
    theirs: Floats,
    aligned: Aligned,
    crop: Crop,
    orientation: int,
) -> Match | None:
    active = float(aligned.activity[aligned.run].sum())
    if active < 0.3:
        return None
    samples = aligned.samples(test.lag)
    times = test.times[samples]
    partners = resample(theirs, train.times, aligned.line(times))
    # A slowed copy repeats frames, so a step must be long enough to span those of its source.
    lag = round(1.3 * train.lag * train.spacing / (aligned.line.speed * test.spacing))
    lag = max(test.lag, min(lag, len(times) // 4))
    a, b = (flat(detail(soften(maps[lag:] - maps[:-lag], CELL_NOISE))) for maps in (ours[samples], partners))
    agreement = float(np.vdot(a, b) / (np.sqrt(np.vdot(a, a) * np.vdot(b, b)) + 1e-6))
    if agreement <= 0:
        return None
    scene = min(_scene_detail(ours[samples]), _scene_detail(partners))
    reframed = orientation > 0 or crop.distance(Crop.nearest(keys.WHOLE, keys.WHOLE)) > 0.11
    look = median(aligned.looks[aligned.run].tolist())
    # Only the same scene, to its last detail, shows that a picture was reframed and not filmed anew.
    in_scene = np.interp(
        look * reframed, [0.9, COPY_LOOK + 0.02], [BASELINE_IN_ONE_SCENE, BASELINE_IF_REFRAMED]
    )
    baseline = float(np.interp(scene, [0.15, 0.4], [BASELINE_ON_PLAIN_GROUND, in_scene]))
    if not orientation:
        baseline = max(baseline, min(_out_of_step(a, b, 2 * lag), BASELINE_ON_PLAIN_GROUND))

    test_span = (float(times[0]), float(times[-1]) + test.period)
    start, stop = aligned.line(np.array(test_span)).clip(*train.span)
    relationship: Relationship = "same-scene" if look >= SAME_LOOK else "independent"
    long_enough = test_span[1] - test_span[0] >= min(
        SHORTEST_SECONDS, 0.8 * test.duration, 0.8 * train.duration
    )
    if agreement >= COPY and long_enough and (look >= SAME_LOOK or agreement >= 0.8):
        repainted = look < UNRELATED_LOOK or (look < COPY_LOOK and agreement < COPY_CHANGE and not reframed)
        # A few objects on a ground look alike in any colours, so there the pixels themselves must agree.
        repainted |= test.is_tracked and bool(np.std(ours[samples] - partners) > CELL_NOISE)
        relationship = "nearby" if have_parted(test, aligned) else "rerender" if repainted else "copy"
    # Repeating motion, and a few tracked objects, leave so little free that separate events can coincide.
    repeats = baseline >= 0.7 and agreement < 0.98
    few_objects = any(
        len(view.arrays[TRACKS.name]["radii"][0]) < 3 for view in (test, train) if view.is_tracked
    )
    certain = (
        relationship == "copy" and agreement >= VERIFIED and scene > 0.3 and not (repeats or few_objects)
    )
    piece = Piece(test_span, (float(start), float(stop)))
    doubtful = look >= SAME_LOOK and long_enough and (relationship in LEAKS or agreement >= DOUBTFUL)
    verified = bool(certain and _richness(unit(a, STEP_NOISE)) >= RICH)
    whole = verified and test_span[1] - test_span[0] >= max(WHOLE * test.duration, 2 * ENOUGH_SECONDS)
    first = (test_span[0], test_span[0] + ENOUGH_SECONDS)
    return Match(
        relationship,
        strength=strength(agreement, active),
        baseline=strength(baseline, max(active, 4)),
        agreement=agreement,
        test_span=test_span,
        train_span=piece.train_span,
        verified=verified,
        alignment=crop.placement(orientation).alignment((piece,), aligned.line.speed) if doubtful else None,
        enough=Piece(first, (float(start), float(start) + aligned.line.speed * ENOUGH_SECONDS))
        if whole
        else None,
    )


def _out_of_step(a: Floats, b: Floats, least: int) -> float:
    """The best correlation at a wrong moment. Slow or repeating motion agrees there, and with any retake."""
    count = len(a)
    slips = np.arange(least, min(count - max(3, count // 3), 60) + 1)
    if not len(slips):
        return 0.0
    apart = np.abs(np.subtract.outer(np.arange(count), np.arange(count))).ravel()
    products = np.bincount(apart, (a @ b.T).ravel())[slips]
    energies = np.bincount(apart, np.add.outer(dots(a, a), dots(b, b)).ravel())[slips]
    return float((2 * products / (energies + 1e-6)).max())


def _scene_detail(maps: Floats) -> float:
    """The share of cells that differ from their surroundings for most of the time."""
    maps = maps[:: max(1, len(maps) // 8)]
    slopes = np.abs(maps[:, 1:, 1:] - maps[:, :-1, 1:]) + np.abs(maps[:, 1:, 1:] - maps[:, 1:, :-1])
    return np.count_nonzero((slopes > CELL_NOISE).sum(axis=0) > 0.7 * len(maps)) / slopes[0].size


def _richness(changes: Floats) -> float:
    """About how many separate things happen: distinct steps, times the cells that one of them moves."""
    gram = changes @ changes.T
    distinct_steps = np.trace(gram) ** 2 / (np.square(gram).sum() + 1e-9)
    energy = np.square(changes)
    cells = np.square(energy.sum(axis=1)).sum() / (np.square(energy).sum() + 1e-9)
    return float(distinct_steps * cells)
