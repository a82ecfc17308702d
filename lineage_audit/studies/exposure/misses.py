"""Which misses matter: the inflation that is left once a detector's flags have been removed."""

from dataclasses import dataclass

import numpy as np

from lineage_audit.measures.estimates import Estimate, gain, gap, inflation, over_runs
from lineage_audit.studies.exposure.design import LEAKS, REFERENCE, Settings
from lineage_audit.studies.exposure.findings import Errors, clean_error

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
    gains = _scanned_gains(errors, settings)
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


def check_impact(errors: Errors, scans: list[dict], settings: Settings) -> dict[str, Estimate]:
    """The inflation of the whole scanned test set: from its true lineage, and as `impact` put it."""
    gains = _scanned_gains(errors, settings)
    leaks, clean = np.hstack([gains[kind] for kind in LEAKS]), gains["independent"]
    share = leaks.shape[1] / (leaks.shape[1] + clean.shape[1])
    known = [inflation(share, gap(*block)) for block in zip(leaks, clean, strict=True)]
    # Null, and so NaN, where a scan flagged nothing.
    told = {name: np.array([scan["impact"][name] for scan in scans], float) for name in scans[0]["impact"]}
    return {"true lineage": over_runs(known)} | {name: over_runs(values) for name, values in told.items()}


def scanned(settings: Settings) -> dict[str, slice]:
    """Which clips of which test sets the detectors meet: the leaks at the top dose, and independent clips."""
    return dict.fromkeys(LEAKS, slice(-settings.sources, None)) | {"independent": slice(None)}


def _scanned_gains(errors: Errors, settings: Settings) -> dict[str, np.ndarray]:
    return {
        test: gain(errors[REFERENCE][test], errors[LEAKY_MODEL][test])[:, clips]
        for test, clips in scanned(settings).items()
    }
