"""Scores by group of clips, and how much the flagged ones flatter the whole. Intervals are by family."""

from dataclasses import dataclass

import numpy as np

from lineage_audit.measures.estimates import Estimate, bootstrap, gain, gap, inflation, widen

UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Sample:
    """The scored clips. Every array is (clip,), and a clip's value is the mean over its questions."""

    values: np.ndarray
    reference: np.ndarray | None
    families: np.ndarray
    """Numbered from zero."""
    higher_is_better: bool
    questions: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        return -self.values if self.higher_is_better else self.values

    def gains(self, reference: np.ndarray) -> np.ndarray:
        return gain(-reference if self.higher_is_better else reference, self.errors)


@dataclass(frozen=True)
class Group:
    clips: int
    families: int
    score: Estimate
    reference: float | None
    gain: Estimate | None


@dataclass(frozen=True)
class Contrast:
    """Above zero, the flagged clips make the model look better than it is."""

    gap: Estimate
    inflation: Estimate


def summarise(sample: Sample, chosen: np.ndarray) -> Group:
    def mean(values: np.ndarray) -> Estimate:
        rows = _by_family(sample, chosen, values)
        rows = rows[rows[:, 0] > 0]
        return widen(bootstrap(rows, lambda total: total[1] / total[0]), len(rows))

    clips, families, score = int(chosen.sum()), _family_count(sample, chosen), mean(sample.values)
    if sample.reference is None or not clips:
        return Group(clips, families, score, None, None)
    return Group(
        clips,
        families,
        score,
        float(np.average(sample.reference[chosen], weights=sample.questions[chosen])),
        mean(sample.gains(sample.reference)),
    )


def contrast(
    sample: Sample, gains: np.ndarray, leaked: np.ndarray, clean: np.ndarray | None, checked: np.ndarray
) -> Contrast:
    """What the `leaked` clips add to the mean of the `checked`. With no `clean`, all their gain counts."""
    sets = [leaked] if clean is None else [leaked, clean]
    if not all(chosen.any() for chosen in sets):
        return Contrast(UNKNOWN, UNKNOWN)
    rows = np.hstack([_by_family(sample, chosen, gains) for chosen in sets])
    rows = rows[rows[:, ::2].sum(axis=1) > 0]
    share = float(sample.questions[leaked].sum() / sample.questions[checked].sum())
    found = bootstrap(
        rows, lambda total: gap(total[1] / total[0], 0 if clean is None else total[3] / total[2])
    )
    found = widen(found, min(_family_count(sample, chosen) for chosen in sets))
    return Contrast(found, Estimate(*(inflation(share, end) for end in (found.value, found.low, found.high))))


def _by_family(sample: Sample, chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(family, 2): how many questions its chosen clips have, and the sum of their values."""
    counts = chosen * sample.questions
    return np.column_stack([np.bincount(sample.families, weights) for weights in (counts, counts * values)])


def _family_count(sample: Sample, chosen: np.ndarray) -> int:
    return len(np.unique(sample.families[chosen]))
