"""From the scene detector's lead to a p-value, and from shared scenes to a verdict."""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

# An exponential tail over the highest tenth of the best leads of clips whose class is absent from train.
# `python -m benchmarks.grouped fit` gives both numbers.
TAIL_SHARE, TAIL_START, TAIL_SCALE = 0.1, 0.11, 0.027

# Separate videos of one venue are often linked at a rate of 1%, and seldom at this one.
SURE_P = 1e-4
# In splits of UCF101 classes by source video, under a tenth of test is surely in a scene of train.
LEAST_SHARE, LEAST_CLIPS = 0.2, 3
# A class that lives in fewer scenes than this is a set-up, such as a rig's camera or a task on one table.
MANY_SCENES = 4
# Cohen's kappa between the labels of linked clips, from which a scene is said to tell the label.
TELLS = 0.75


def chance_of(lead: float, views: int = 1) -> float:
    """The share of clips of a new scene that lead by as much, with each of their views another try."""
    return float(f"{min(1.0, views * TAIL_SHARE * math.exp((TAIL_START - lead) / TAIL_SCALE)):.3g}")


def lead_at(chance: float) -> float:
    return TAIL_START - TAIL_SCALE * math.log(chance / TAIL_SHARE)


class Linked(NamedTuple):
    """A labelled test clip, and the train clip whose scene it is in."""

    label: str
    train_label: str | None
    p_value: float


def scenes_a_class(clips: Iterable[tuple[str, Hashable]]) -> float:
    """From each clip's label and scene: the effective number (inverse Simpson) of the median class."""
    classes: dict[str, Counter] = {}
    for label, scene in clips:
        classes.setdefault(label, Counter())[scene] += 1
    spans = [sizes.total() ** 2 / sum(n * n for n in sizes.values()) for sizes in classes.values()]
    return statistics.median_low(spans) if spans else 0.0


def give_away(linked: Sequence[Linked], labelled: int, train_labels: Collection[str], spans: float) -> bool:
    """Whether a model could score on the `labelled` test clips by knowing their scenes from train."""
    right = [link for link in linked if link.label == link.train_label]
    sure = sum(link.p_value <= SURE_P for link in right)
    if spans < MANY_SCENES or sure < max(LEAST_CLIPS, LEAST_SHARE * labelled):
        return False
    sizes = Counter(train_labels)
    guessed = sum(sizes[link.label] for link in linked) / len(linked) / len(train_labels)
    return guessed < 1 and len(right) / len(linked) - guessed >= TELLS * (1 - guessed)
