"""What a scan says of one test clip."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from detectors.interface import LEAKS, Relationship, Span

# An unflagged match that chance gives less often than this, and that agrees this well, is `nearby`.
NEARBY_P = 0.1
NEARBY_AGREEMENT = 0.5
# How many unflagged links a finding keeps, for a later change of rate.
OTHERS_KEPT = 4


@dataclass(frozen=True, slots=True)
class Link:
    """The evidence between a test clip and one train clip."""

    train: str
    train_split: str
    relationship: Relationship
    """What the pair is, if it is more than chance."""
    detector: str
    evidence: str
    """The part of the detector that found it, such as `motion.field`."""
    p_value: float
    """The share of independent clips that match something this well. 0 if exact or verified."""
    agreement: float
    test_span: Span
    train_span: Span
    verified: bool = False
    camera: str = ""
    train_camera: str = ""

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Link":
        spans: dict[str, Any] = {name: tuple(data[name]) for name in ("test_span", "train_span")}
        return Link(**{name: data[name] for name in Link.__slots__ if name in data} | spans)


@dataclass(frozen=True, slots=True)
class Finding:
    test: str
    split: str
    relationship: Relationship
    flagged: bool
    train: str | None
    """The strongest match or, for `nearby` and `same-scene`, the clip that it resembles."""
    train_split: str | None
    detector: str | None
    p_value: float
    test_span: Span | None
    train_span: Span | None
    verified: bool
    matches: tuple[Link, ...]
    """Every train clip that it is flagged for, strongest first."""
    others: tuple[Link, ...]
    """The closest of those that it is not flagged for."""

    @staticmethod
    def of(test: str, split: str, links: Iterable[Link], rate: float) -> "Finding":
        """`links` come strongest first."""
        links = list(links)
        leaks = [link for link in links if link.relationship in LEAKS]
        matches = [link for link in leaks if link.p_value <= rate]
        others = leaks[len(matches) :][:OTHERS_KEPT]
        for kind in ("nearby", "same-scene"):
            others += [link for link in links if link.relationship == kind][:1]
        p_value = leaks[0].p_value if leaks else 1.0
        relationship, best = (matches[0].relationship, matches[0]) if matches else _resemblance(others)
        return Finding(
            test=test,
            split=split,
            relationship=relationship,
            flagged=bool(matches),
            train=best.train if best else None,
            train_split=best.train_split if best else None,
            detector=best.detector if best else None,
            p_value=p_value,
            test_span=best.test_span if best else None,
            train_span=best.train_span if best else None,
            verified=any(link.verified for link in matches),
            matches=tuple(matches),
            others=tuple(others),
        )

    def at_rate(self, rate: float) -> "Finding":
        return Finding.of(self.test, self.split, self.matches + self.others, rate)


def _resemblance(others: list[Link]) -> tuple[Relationship, Link | None]:
    for link in others:
        if (
            link.relationship != "same-scene"
            and link.p_value <= NEARBY_P
            and link.agreement >= NEARBY_AGREEMENT
        ):
            return "nearby", link
    for link in others:
        if link.relationship in ("same-scene", "copy"):
            return "same-scene", link
    return "independent", None


@dataclass(frozen=True, slots=True)
class Unchecked:
    split: str
    clip: str
    reason: str
