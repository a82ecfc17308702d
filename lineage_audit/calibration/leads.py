"""The test statistic: how far a match leads its runners-up, and what train shows of that against itself."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lineage_audit.calibration.tail import Tail
from lineage_audit.detectors.interface import LEAKS, Match
from lineage_audit.scanning.evidence import Evidence

# A pair that a detector calls `nearby` may be a rerender that drifts, as a generator's replay does. Not if it
# agrees this well before it parts: then the pictures are the same, and the parting is real.
PARTED = 0.8


def claims(evidence: Evidence) -> Iterator[tuple[float, Match]]:
    """Each match with its lead. One that is `nearby` is also put forward as a rerender."""
    for match in evidence.matches:
        yield (lead := evidence.lead(match)), match
        if match.relationship == "nearby" and match.agreement < PARTED and lead > 0:
            yield lead, replace(match, relationship="rerender")


def best_leads(probe: Sequence[Evidence]) -> dict[str, float]:
    """By detector, the longest lead of a match that could be flagged: infinite if it is verified."""
    leads = dict.fromkeys((evidence.detector for evidence in probe), 0.0)
    for evidence in probe:
        for lead, match in claims(evidence):
            if match.relationship in LEAKS:
                leads[evidence.detector] = max(leads[evidence.detector], math.inf if match.verified else lead)
    return leads


def fit_tails(priors: Mapping[str, Tail], probes: Sequence[Mapping[str, float]]) -> dict[str, Tail]:
    """`probes` holds the `best_leads` of train clips against the rest of train, which no leak can touch."""
    leads = np.array([[probe.get(name, np.nan) for name in priors] for probe in probes])
    leads = leads.reshape(len(probes), len(priors))
    plain = leads > [prior.limit for prior in priors.values()]
    in_family, judged = plain.any(axis=1, keepdims=True), ~np.isnan(leads)
    kept, families = judged & ~in_family, (judged & in_family).sum(axis=0)
    return {
        name: prior.fitted(leads[kept[:, at], at], families[at], plain[:, at].sum())
        for at, (name, prior) in enumerate(priors.items())
    }
