"""Tells which views are of one camera set-up or source video, from their colour signals.

A scene is no evidence of an event, so this detector stands apart from the others: it takes no part of their
false-removal rate, and it compares all the views of a scan with each other.
"""

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.signals.colour import COLOUR

NAME = "scene"
CAPTION = "the same colours and textures"
SIGNALS = (COLOUR,)
# A source video gives up to about ten clips, so the neighbours of these ranks are of other scenes.
NEIGHBOURS, OWN_NEIGHBOURS = 30, 9
# Those neighbours of a UCF101 clip lie between these distances nine times in ten. Nearer ones mean one large
# scene, such as a robot's, and further ones a dataset too small to have any.
USUAL_DISTANCES = (0.55, 0.7)
# Rounding alone leaves two vectors this far apart.
LEAST_DISTANCE = 0.05


def log_distances(similarities: Floats) -> Floats:
    """From inner products of unit vectors."""
    return 0.5 * np.log(np.maximum(2 - 2 * similarities.clip(-1), LEAST_DISTANCE**2))


def levels(similarities: Floats, found: NDArray[np.bool_]) -> Floats:
    """How far each view usually is from other scenes, as a logarithm.

    Both arguments are (view, rank), nearest first and without the view itself. Not all were `found`.
    """
    least, most = np.log(USUAL_DISTANCES)
    others = found[:, OWN_NEIGHBOURS:NEIGHBOURS]
    sums = (log_distances(similarities[:, OWN_NEIGHBOURS:NEIGHBOURS]) * others).sum(axis=1)
    counts = others.sum(axis=1)
    return np.where(counts, sums / np.maximum(counts, 1), least).clip(least, most).astype(np.float32)


def leads(similarities: Floats, ours: Floats, theirs: Floats) -> Floats:
    """How much nearer two views are than their levels, as the logarithm of a ratio."""
    return (ours + theirs) / 2 - log_distances(similarities)
