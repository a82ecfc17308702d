"""Decides whether a candidate is the same footage: alike in its pictures, and in how they change."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from detectors.change import Floats, detail, flat, soften, strength, unit
from detectors.fingerprint import Fingerprint
from detectors.interface import WINDOW_SECONDS, Candidate, Match, Relationship
from detectors.temporal import keys
from detectors.temporal.geometry import Crop, oriented
from detectors.temporal.sequences import (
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
from detectors.temporal.surroundings import have_parted, is_shared_title

# Correlations of change: the least of a copy, and of a verified one. Episodes of one robot task reach 0.8.
COPY = 0.55
VERIFIED = 0.9
# And the least at the moment that retrieved a candidate, before any alignment.
WORTH_ALIGNING = 0.3
# What separate events reach before a detailed scene, and on a plain ground, where any crop may be tried.
CHANCE_IN_A_SCENE = 0.35
CHANCE_ON_PLAIN_GROUND = 0.85
# A verified copy holds at least this much, as `_richness` counts. Two colliding discs hold less.
RICH = 60
SHORTEST_SECONDS = 0.45


def verify(test: Fingerprint, candidate: Candidate) -> Match | None:
    train = candidate.fingerprint.around(candidate.train_time, 2 * WINDOW_SECONDS)
    if min(len(test.times), len(train.times)) < 2:
        return None
    orientation, crop = keys.geometry_of(candidate.test_variant, candidate.train_variant)
    ours = np.ascontiguousarray(oriented(test.grey, orientation), np.float32)
    theirs = train.grey.astype(np.float32)

    pair = ours[_key_frames(test, candidate.test_time)], theirs[_key_frames(train, candidate.train_time)]
    crop = crop.refined(_landmarks(pair[0], 1), _landmarks(pair[1], 1), rounds=1)
    a, b = Steps.of(crop.of_test(pair[0]), 1), Steps.of(crop.of_train(pair[1]), 1)
    if np.vdot(a.looks, b.looks) < UNRELATED_LOOK or np.vdot(a.changes, b.changes) < WORTH_ALIGNING:
        return None

    # A shared intro or outro is set aside, and the rest is searched again.
    barred = np.zeros(len(test.step_times), bool)
    titles: list[Match] = []
    while len(titles) < 3:
        aligned, crop = _fit(test, train, ours, theirs, crop, barred)
        match = _judge(test, train, crop.of_test(ours), crop.of_train(theirs), aligned)
        if not (match and match.relationship == "copy" and is_shared_title(test, train, aligned)):
            break
        titles.append(match)
        barred[aligned.samples(0)] = True
    if not titles or (match and match.relationship == "copy"):
        return match
    if sum(title.train_span[1] - title.train_span[0] for title in titles) > 0.8 * train.duration:
        return titles[0]
    return replace(titles[0], relationship="independent", verified=False)


def _fit(
    test: Fingerprint, train: Fingerprint, ours: Floats, theirs: Floats, crop: Crop, barred: NDArray
) -> tuple[Aligned, Crop]:
    aligned = align(test, train, crop.of_test(ours), crop.of_train(theirs), barred)
    if aligned.stop - aligned.start < 2 or aligned.gain <= PROMISING:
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
    test: Fingerprint, train: Fingerprint, ours: Floats, theirs: Floats, aligned: Aligned
) -> Match | None:
    active = float(aligned.activity[aligned.run].sum())
    if active < 0.3:
        return None
    samples = aligned.samples(test.lag)
    times = test.times[samples]
    partners = resample(theirs, train.times, aligned.line(times))
    a, b = (flat(detail(soften(test.steps(maps), CELL_NOISE))) for maps in (ours[samples], partners))
    scale = float(np.sqrt(np.vdot(a, a) * np.vdot(b, b))) + 1e-6
    agreement = float(np.vdot(a, b)) / scale
    if agreement <= 0:
        return None
    # Slow, smooth motion agrees even when it is out of step, and so will another take of it.
    slip = 2 * test.lag
    out_of_step = float(np.vdot(a[slip:], b[:-slip]) + np.vdot(a[:-slip], b[slip:])) / (2 * scale)
    scene = min(_scene_detail(ours[samples]), _scene_detail(partners))
    chance = np.interp(scene, [0.15, 0.4], [CHANCE_ON_PLAIN_GROUND, CHANCE_IN_A_SCENE])

    test_span = (float(times[0]), float(times[-1]) + test.period)
    start, stop = aligned.line(np.array(test_span)).clip(*train.span)
    look = float(np.median(aligned.looks[aligned.run]))
    relationship: Relationship = "same-scene" if look >= SAME_LOOK else "independent"
    long_enough = test_span[1] - test_span[0] >= min(
        SHORTEST_SECONDS, 0.8 * test.duration, 0.8 * train.duration
    )
    if agreement >= COPY and long_enough and (look >= SAME_LOOK or agreement >= 0.8):
        repainted = look < UNRELATED_LOOK or (look < 0.85 and agreement < 0.8)
        relationship = "nearby" if have_parted(test, aligned) else "rerender" if repainted else "copy"
    rich = chance < CHANCE_ON_PLAIN_GROUND and _richness(unit(a, STEP_NOISE)) >= RICH
    return Match(
        relationship,
        strength=float(strength(agreement, active)),
        chance=float(strength(max(chance, out_of_step), max(active, 4))),
        agreement=agreement,
        test_span=test_span,
        train_span=(float(start), float(stop)),
        verified=bool(relationship == "copy" and agreement >= VERIFIED and rich),
    )


def _scene_detail(maps: Floats) -> float:
    """The share of cells that differ from their surroundings for most of the time."""
    maps = maps[:: max(1, len(maps) // 8)]
    slopes = np.abs(np.diff(maps, axis=1))[:, :, 1:] + np.abs(np.diff(maps, axis=2))[:, 1:]
    return float(((slopes > CELL_NOISE).mean(axis=0) > 0.7).mean())


def _richness(changes: Floats) -> float:
    """About how many separate things happen: distinct steps, times the cells that one of them moves."""
    gram = changes @ changes.T
    distinct_steps = np.trace(gram) ** 2 / (np.square(gram).sum() + 1e-9)
    energy = np.square(changes)
    cells = np.square(energy.sum(axis=1)).sum() / (np.square(energy).sum() + 1e-9)
    return float(distinct_steps * cells)
