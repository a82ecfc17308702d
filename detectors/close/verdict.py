"""Says what two shots are to each other. Its constants were chosen on half of the families of real clips."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Alignment
from lineage_audit.detectors.change import Floats, fisher
from lineage_audit.detectors.close.agreement import Agreement, measure
from lineage_audit.detectors.close.ends import have_parted, is_title
from lineage_audit.detectors.close.fitting import evenly, refined
from lineage_audit.detectors.close.outcome import SAME, Outcome, Verdict
from lineage_audit.detectors.close.overlays import Shared
from lineage_audit.detectors.close.placement import Grid, Placement
from lineage_audit.detectors.close.placing import place
from lineage_audit.detectors.close.shots import Pairs, Shot, Table

# A placement that moves by less than this share of a side pairs the same frames.
SETTLED = 0.002
# A stretch that was picked for being this much closer than the rest must also agree this well.
MUCH_CLOSER, PICKED = 4, 0.9
JUDGED_CELLS, JUDGED_FRAMES = 4096, 40
STILL_CELLS, STILL_FRAMES = 80_000, 8
# The least `certainty` of a copy. Other takes of one speaker reach 1.05, and copies at 128×128 fall to 1.4.
CERTAIN = 1.4
# Separate takes agree in kind all along, so more distinct steps than this make a correlation no surer.
MOST_STEPS = 6
# Over the number of frames, this is what the best of many pairings adds to Fisher's z by luck. Sixteen frames
# of one speaker fitted another take at 0.76, where whole copies that fit so loosely have fifty or more.
LUCK = 5
COMPRESSION_GRAIN = 0.7
# Copies stay under the first misfit even at CRF 40, and the closest separate takes are over the second.
COPY_MISFIT, SEPARATE_MISFIT = 0.012, 0.03
SAME_LOOK = 0.85
# The least agreement of a copy that has been verified. Other takes of one speaker stay under it. Under so
# many grey levels of motion, a second of a copy may not agree at all.
PROMISING, BARELY_MOVING = 0.73, 4
# A change of hue alters up to a quarter of the picture, and a light repainting by a generator nearly half.
REPAINTED = 0.35
# In frames. With clear motion, clean copies slip by under 0.1, and a scripted arm's other takes by over 0.14.
SLIP = 0.12
# A straight copy fills more of a view than a brief look ever does. Heavy compression makes it jump once in
# 36 frames, where a whole repeat jumps once in six.
THROUGH, FRAMES_A_JUMP = 0.6, 25
# Rendered look-alikes reach 0.95, so there a copy must be nearly perfect.
FLAT_GROUND = 0.6
PERFECT = 0.975
# An event of fewer objects has so few free numbers that another can equal it to within a pixel.
FEWEST_OBJECTS = 3
# Grey levels of motion that compression may erase.
FAINT_MOTION = 6
# And that it cannot bend so far that a copy would seem another take.
CLEAR_MOTION = 15
# An encoder's own pulse is alike in any two clips of one still scene, and one step may be a light going on.
ENCODER_PULSE = 1
FEWEST_STEPS = 1.2
# Faint motion that compression erased strays up to 40 times, and a ball four pixels wide by over 200.
STRAY = 80
# The share of a still picture, in full detail, that compression may spoil. A changed word is more.
SPOILED = 0.0015


def look(test: Shot, train: Shot, hint: Alignment, objects: int = 0) -> Verdict:
    """`hint` aligns the two roughly, without their bars. `objects` is how many were tracked in both."""
    ours, theirs = test.within(hint.test_span), train.within(hint.train_span)
    # Tracked objects have no keypoints, and those of their ground are in every event.
    placement = place(ours, theirs, hint, by_keypoints=not objects)
    verdict = _look_under(placement, test, train, hint, objects) if placement else Verdict("unrelated")
    if verdict.outcome == "still" and verdict.alignment:
        # Frames that are all alike pair by their noise, which says nothing of time.
        timing = replace(verdict.alignment, pieces=hint.pieces, speed=hint.speed, backwards=False)
        return verdict._replace(alignment=timing)
    if verdict.outcome in ("unrelated", "unclear"):
        shared = Shared(*_side_by_side(ours, theirs))
        if shared.blocks.any():
            return Verdict("separate") if shared.is_only_an_overlay() else verdict._replace(outcome="unclear")
    return verdict


def _side_by_side(ours: NDArray, theirs: NDArray) -> tuple[Floats, Floats]:
    """Whole pictures, paired by their times."""
    count = min(len(ours), len(theirs), JUDGED_FRAMES)
    grid = Grid(Placement(), ours, theirs, JUDGED_CELLS)
    return grid.of_test(ours[evenly(len(ours), count)]), grid.of_train(theirs[evenly(len(theirs), count)])


def _look_under(placement: Placement, test: Shot, train: Shot, hint: Alignment, objects: int) -> Verdict:
    table = Table(test, train, placement)
    pairs = table.pairs()
    if len(pairs.asking):
        closest = pairs.part(np.sort(np.argsort(pairs.costs)[: len(pairs.costs) // 2 + 1]))
        ours, theirs = closest.frames[:, evenly(len(closest.costs), 6)]
        better = refined(placement, test.frames[ours], train.frames[theirs], JUDGED_CELLS // 2, steps=2)
        if np.abs(np.subtract(better[1:], placement[1:])).max() > SETTLED:
            table = Table(test, train, better)
            pairs = table.pairs()
        table.placement = better
    verdict = _judge(table, pairs, objects)
    if verdict.is_same or verdict.outcome == "title":
        return verdict
    for picked in _parts(table, hint):
        part = _judge(table, picked, objects)
        if part.outcome == "title" or (part.outcome == "copy" and part.agreement >= PICKED):
            return part
    return verdict


def _parts(table: Table, hint: Alignment) -> Iterator[Pairs]:
    """Before one camera every frame finds a partner. A copy may be just the closest, or the hinted ones."""
    nearest = np.sort(table.costs.min(axis=1))
    limit = float(nearest[len(nearest) // 8]) + math.log(MUCH_CLOSER)
    if np.mean(nearest > limit) > 0.1:
        yield table.pairs(math.exp(limit))
    start, stop = (hint.test_span, hint.train_span)[table.asker]
    if stop - start < 0.9 * np.ptp(table.shots[table.asker].times):
        yield table.pairs(within=(start, stop))


def _judge(table: Table, pairs: Pairs, objects: int) -> Verdict:
    runs = [run for run in pairs.runs() if len(run.asking) >= min(3, len(table.costs))]
    content = [run for run in runs if not is_title(table, run)]
    if not runs:
        return Verdict("unclear")
    pairs = pairs.part(np.isin(pairs.asking, np.concatenate([run.asking for run in content or runs])))
    agreement = _measure(table, table.distinct(pairs), JUDGED_CELLS, JUDGED_FRAMES)
    if not content:
        # The run may reach into a dissolve, so it need not fit as well as a copy.
        shared = agreement.look >= SAME_LOOK and (
            agreement.misfit <= COPY_MISFIT or agreement.change >= PICKED
        )
        # A quick object on a plain ground changes the picture as much as a cut does.
        return Verdict(
            "title" if shared and not objects else "unclear", table.alignment(pairs), promising=shared
        )
    outcome = _outcome(table, pairs, agreement, objects)
    if outcome in SAME and any(have_parted(table, run) for run in content):
        outcome = "unclear"
    alike = agreement.look >= SAME_LOOK and agreement.misfit < SEPARATE_MISFIT
    return Verdict(
        outcome,
        table.alignment(pairs),
        agreement.look if outcome == "still" else agreement.change,
        promising=outcome in SAME or (alike and agreement.change >= PROMISING),
        motionless=alike and agreement.motion < BARELY_MOVING,
    )


def _outcome(table: Table, pairs: Pairs, agreement: Agreement, objects: int) -> Outcome:
    if agreement.look < SAME_LOOK:
        return "unclear"
    rendered = objects > 0 or agreement.flat > FLAT_GROUND
    faint = agreement.motion <= FAINT_MOTION
    # A ball of a few pixels shows only in full detail, and only if no frame is passed over.
    fine = _measure(table, pairs, STILL_CELLS, STILL_FRAMES) if faint else agreement
    if faint and fine.stray > STRAY and fine.motion >= ENCODER_PULSE:
        return "separate"
    clean = agreement.grain <= COMPRESSION_GRAIN
    if agreement.misfit <= COPY_MISFIT and certainty(agreement, pairs) >= CERTAIN:
        if agreement.motion < ENCODER_PULSE or agreement.steps < FEWEST_STEPS:
            return "still" if clean and fine.unlike <= SPOILED else "unclear"
        if agreement.repainted > REPAINTED:
            return "altered"
        if (rendered and agreement.change < PERFECT) or 0 < objects < FEWEST_OBJECTS:
            return "unclear"
        if agreement.motion >= CLEAR_MOTION and _is_repeat(table, pairs):
            return "unclear"
        if agreement.flat > FLAT_GROUND:
            return "simple" if clean else "unclear"
        return "copy"
    if faint and clean and fine.unlike <= SPOILED:
        return "still"
    if agreement.misfit < SEPARATE_MISFIT or agreement.motion < CLEAR_MOTION or rendered:
        return "unclear"
    if pairs.jumps <= len(pairs.asking) // 50:
        # Frame for frame, as a repainting is. Another take drifts.
        return "altered" if agreement.change < PICKED else "unclear"
    return "altered" if _start_alike(table) else "separate"


def _is_repeat(table: Table, pairs: Pairs) -> bool:
    """A robot repeats a path to within a pixel, but not at one pace, so its frames fall between the other's.

    So do those of a blended or heavily compressed copy, but that runs straight through most of a view. Any
    brief stretch of a repeat is straight too.
    """
    sides = zip(table.shots, pairs.frames, strict=True)
    share = max(np.ptp(shot.times[at]) / np.ptp(shot.whole) for shot, at in sides)
    straight = pairs.jumps <= 1 + len(pairs.asking) / FRAMES_A_JUMP and share > THROUGH
    return not straight and table.slip(table.distinct(pairs)) > SLIP


def _start_alike(table: Table) -> bool:
    """Whether the views open on one picture, as when a model replays a clip from its first frame."""
    if any(shot.times[0] > shot.whole[0] for shot in table.shots):
        return False
    nearest = table.costs.min(axis=1)
    return bool(table.costs[0].argmin() <= 2 and nearest[0] <= np.quantile(nearest, 0.2))


def certainty(agreement: Agreement, pairs: Pairs) -> float:
    """Fisher's z of the change, less for few frames, for jumps, and for a residual unlike compression's."""
    straight = 1 - pairs.jumps / len(pairs.asking)
    noisy = np.clip((COMPRESSION_GRAIN / (agreement.grain + 0.01)) ** 2, 0.6, 1.15)
    earned = fisher(agreement.change) - LUCK / len(pairs.asking)
    return float(earned * math.sqrt(min(agreement.steps, MOST_STEPS)) * straight * noisy)


def _measure(table: Table, pairs: Pairs, cells: int, most: int) -> Agreement:
    test, train = table.shots
    ours, theirs = pairs.frames[:, evenly(len(pairs.asking), most)]
    grid = Grid(table.placement, test.frames, train.frames, cells)
    # A step spans about four frames of the denser shot, which lifts slow motion above the noise.
    lag = round(4 * len(ours) / (max(np.ptp(ours), np.ptp(theirs)) + 1))
    lag = max(1, len(ours) // 20, min(lag, len(ours) // 4))
    ours, theirs = (np.resize(side, max(2, len(side))) for side in (ours, theirs))
    return measure(grid.of_test(test.frames[ours]), grid.of_train(train.frames[theirs]), lag)
