"""Weighs "the same event, through some camera" against "an independent event", for paired tracks.

An independent event could have put each object anywhere, at any velocity. So agreement is worth the log of
how much more tightly the train tracks pin those numbers down, less the misfit and the camera's freedom.
Frames count only through the precision that they add: a straight track is four numbers, however long.
"""

import math

import numpy as np

from lineage_audit.detectors.compiled import array, compiled, compiled_for
from lineage_audit.detectors.tracks.matching import cameras
from lineage_audit.detectors.tracks.matching.noise import Whitened, whiten
from lineage_audit.detectors.tracks.matching.paired import Paired, pair
from lineage_audit.detectors.tracks.matching.segments import MIN_GAIN, Description
from lineage_audit.detectors.tracks.record import MIN_TRAVEL, PIXELS

CAMERAS = (*cameras.PLANAR, "viewpoint")

# In most worlds a change of velocity largely follows from the state before it, so it counts this much.
CHANGE_WEIGHT = 0.45

# How widely a whole scene's position varies between events, in picture sides.
SCENE_SPREAD = 0.15
# How widely log size varies between events, and its error for each unit of the centre's error per radius.
SIZE_SPREAD, SIZE_ERROR = 0.25, 0.35
# (odds, shared, separate) standard deviations of log size: the same shapes, one new shape, a mix of them.
SIZE_CHANGES = np.array([(0.65, 0.02, 0.008), (0.2, 0.15, 0.03), (0.15, 0.2, 0.15)])
_STRETCHES = np.array([model.stretch for model in cameras.PLANAR.values()])


@compiled_for(
    array("f8", 3),
    array("f8", 4),
    array("i8", 1),
    array("i8", 1),
    array("i8", 2),
    Description(array("f8", 3), array("i8", 1), array("c16", 2)),
    array("f8", 2),
    array("f8", 2),
)
def weigh(
    test: np.ndarray,
    trains: np.ndarray,
    clips: np.ndarray,
    offsets: np.ndarray,
    partners: np.ndarray,
    description: Description,
    waves: np.ndarray,
    noises: np.ndarray,
) -> np.ndarray:
    """(noise, proposal, camera) log likelihood ratios. `description` is of the test tracks."""
    ratios = np.full((len(noises), len(clips), len(_STRETCHES) + 1), -np.inf)
    for proposal, clip in enumerate(clips):
        paired = pair(test, trains[clip], offsets[proposal], partners[proposal])
        travel, axis, elongation = _layout(paired)
        # Objects at rest are a scene, not an event.
        if not travel >= MIN_TRAVEL / PIXELS:
            continue
        for index, noise in enumerate(noises):
            out, whitened = ratios[index, proposal], whiten(paired, description, waves, noise)
            likelihood, direction = cameras.fit_epipolar(whitened.sums)
            out[-1] = math.log(noise[0]) + likelihood + _surprise(whitened, direction)
            surprise = math.log(noise[0]) + _surprise(whitened, axis) + _surprise(whitened, axis * 1j)
            equations = cameras.planar_equations(whitened.sums)
            for model in range(len(_STRETCHES)):
                fit = cameras.fit_planar(equations, model)
                # An independent event would need a camera too. So a plain tilt, and the direction of a line
                # that all objects keep to, are not held against the cameras that have paid to explain them.
                spared = (1 + cameras.tilt_significance(fit)) * (1 + elongation if model else 1)
                out[model] = fit.likelihood + surprise + math.log(spared) / 2
                out[model] += _sizes(paired, fit, _STRETCHES[model])
    return ratios


@compiled
def _layout(paired: Paired) -> tuple[float, complex, float]:
    """Of the test paths: how far the liveliest goes, their long axis, and how much longer that is."""
    farthest = total = x = y = xx = xy = yy = seen = 0.0
    for index in range(len(paired.objects)):
        for time, weight in enumerate(paired.weights[index]):
            if weight > 0:
                a, b = paired.points[index, 2, time], paired.points[index, 3, time]
                away = (a - paired.middles[index, 2]) ** 2 + (b - paired.middles[index, 3]) ** 2
                farthest, seen, total = max(farthest, away), seen + 1, total + weight
                x, y = x + weight * a, y + weight * b
                xx, xy, yy = xx + weight * a * a, xy + weight * a * b, yy + weight * b * b
    xx, xy, yy = xx - x * x / total, xy - x * y / total, yy - y * y / total
    mean, half = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    return 2 * math.sqrt(farthest), cameras.long_axis(xx, xy, yy), (mean + half) / (mean - half + seen + 1)


@compiled
def _surprise(whitened: Whitened, direction: complex) -> float:
    """Nats needed to state the test tracks along a direction, to their precision."""
    pins, (objects, terms) = whitened.pins, whitened.pins.shape
    middle = places = speeds = looseness = nats = 0.0
    for index in range(objects):
        position = (whitened.terms[index, 0] * direction.conjugate()).real / pins[index, 0]
        velocity = (whitened.terms[index, 1] * direction.conjugate()).real / pins[index, 1]
        middle += position / objects
        places += position**2 / objects
        speeds += velocity**2 / objects
        looseness += 1 / pins[index, 0] ** 2 / objects
    # Each spread is the clip's own, so that objects which keep to one line earn nothing for doing so.
    places = max(places - middle**2, 0)
    for index in range(objects):
        changes = times = 1.0
        for term in range(2, terms):
            power = (whitened.terms[index, term] * direction.conjugate()).real ** 2
            changes *= 1 + power
            # Each change after the first also has a time of its own, once it stands well clear of the noise.
            times *= 1 + power / MIN_GAIN if term > 2 else 1
        start = (1 + places * pins[index, 0] ** 2) * (1 + speeds * pins[index, 1] ** 2)
        nats += math.log(start * times) + 2 + CHANGE_WEIGHT * math.log(changes)
    return (nats + math.log1p(SCENE_SPREAD**2 / ((places + looseness) / objects + 1e-12))) / 2


@compiled
def _sizes(paired: Paired, fit: cameras.Fit, stretch: float) -> float:
    """The log likelihood ratio of the objects' sizes."""
    objects, middles = len(paired.objects), paired.middles
    misses, doubts = np.empty(objects), np.empty(objects)
    u = v = 0.0
    for index in range(objects):
        u, v = u + middles[index, 0] / objects, v + middles[index, 1] / objects
    for index in range(objects):
        at = middles[index]
        misses[index] = paired.log_ratios[index] - cameras.log_zoom(fit, at[0], at[1], at[2], at[3])
        # Size falls with distance to the power 1.5, so doubt about the tilt is doubt about relative sizes.
        doubts[index] = 2 * 1.5**2 * cameras.tilt_variance(fit, at[0] - u, at[1] - v)
        doubts[index] += (SIZE_ERROR * paired.errors[index] / max(paired.radii[index], 1e-3)) ** 2

    ratio = -math.inf
    for change in SIZE_CHANGES:
        shared, precisions, pull, misfit, surprise = change[1] ** 2 + stretch**2, 0.0, 0.0, 0.0, 1.0
        for index in range(objects):
            precision = 1 / (change[2] ** 2 + doubts[index])
            precisions += precision
            pull += precision * misses[index]
            misfit += precision * misses[index] ** 2
            surprise *= 1 + SIZE_SPREAD**2 * precision
        gain = 1 + shared * precisions
        misfit -= shared * pull**2 / gain
        ratio = np.logaddexp(ratio, (math.log(change[0] ** 2 * surprise / gain) + objects - misfit) / 2)
    return ratio
