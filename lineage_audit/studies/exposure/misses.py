"""Which misses matter: the inflation that is left once a detector's flags have been removed."""

from dataclasses import dataclass

import numpy as np

from lineage_audit.studies.exposure.design import LEAKS, REFERENCE, Settings
from lineage_audit.studies.exposure.findings import Errors, clean_error
from lineage_audit.studies.measures import Estimate, gain, gap, inflation, over_runs

SHARES = (0.1, 0.5)
# Its train clips are the source videos, so each kind of rerender differs from them in just that way.
LEAKY_MODEL = "exact"
NO_AUDIT = "no audit"
TOGETHER = "all"
RULES = {"a miss matters": "the 95% interval over blocks of the inflation left is above zero"}

Flags = dict[str, dict[str, np.ndarray]]
"""By detector and test set: (block, clip), true where flagged. Of the leaks, only those at the top dose."""


@dataclass(frozen=True)
class Remainder:
    detector: str
    kind: str
    share: float
    """Of the test set that leaked, before any removal."""
    caught: float
    inflation: Estimate
    """In arena widths."""
    relative: Estimate
    """The same, as a share of the model's error on independent clips."""
    matters: bool


def inflation_left(
    share: float,
    leak_gains: np.ndarray,
    leak_flags: np.ndarray,
    clean_gains: np.ndarray,
    clean_flags: np.ndarray,
) -> float:
    """Removal changes both the share of leaks and, as detectors miss some kinds more, their mean gain."""
    if leak_flags.all():
        return 0.0
    leaks, clean = share * np.mean(~leak_flags), (1 - share) * np.mean(~clean_flags)
    baseline = clean_gains if clean_flags.all() else clean_gains[~clean_flags]
    return inflation(leaks / (leaks + clean), gap(leak_gains[~leak_flags], baseline))


def remainders(errors: Errors, flags: Flags, settings: Settings) -> list[Remainder]:
    gains = {test: gain(errors[REFERENCE][test], clips) for test, clips in errors[LEAKY_MODEL].items()}
    gains |= {kind: gains[kind][:, -settings.sources :] for kind in LEAKS}
    nothing = {test: np.zeros(clips.shape, bool) for test, clips in gains.items()}
    found = []
    for detector, flagged in {NO_AUDIT: nothing, **flags}.items():
        for kind in LEAKS:
            clips = gains[kind], flagged[kind], gains["independent"], flagged["independent"]
            for share in SHARES:
                left = np.array([inflation_left(share, *block) for block in zip(*clips, strict=True)])
                estimate, relative = over_runs(left), over_runs(left / clean_error(errors, LEAKY_MODEL))
                caught = flagged[kind].mean()
                found.append(Remainder(detector, kind, share, caught, estimate, relative, estimate.low > 0))
    return found
