"""What a scan says of one test clip."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal

from lineage_audit.detectors.alignment import Alignment
from lineage_audit.detectors.interface import LEAKS, Relationship, Span

# An unflagged match that chance gives less often than this, and that agrees this well, is `nearby`.
NEARBY_P = 0.1
NEARBY_AGREEMENT = 0.5
# How many unflagged links a finding keeps, for a later change of rate.
OTHERS_KEPT = 4

Decision = Literal["confirmed", "dismissed"]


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
    decision: Decision | None = None
    """A reviewer's word on the pair, which overrides the p-value."""
    accepted: bool = False
    """A known finding: still flagged, but it does not fail the gate."""
    alignment: Alignment | None = None
    """For a copy, its pieces and how it was changed."""
    train_digest: str = ""
    """Of the train clip's content, so that a decision lapses when that changes."""
    train_dataset: str = field(default="", compare=False)
    """The dataset that the train clip is in, as the user named it."""
    tells_label: bool = False
    """For `same-scene`: the split's scenes give its labels away, so the clip counts as a leak."""

    @property
    def counts_as_scene(self) -> bool:
        """Whether it makes its clip a leak by the scene alone."""
        return self.tells_label and not self.decision

    def is_flagged(self, rate: float) -> bool:
        if self.decision:
            return self.decision == "confirmed"
        return self.relationship in LEAKS and self.p_value <= rate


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
    """Every train clip that it is flagged for: exact, then copies, then rerenders, each strongest first."""
    others: tuple[Link, ...]
    """The closest of those that it is not flagged for."""
    decision: Decision | None = None
    accepted: bool = False
    digest: str = ""
    """Of the test clip's content, so that a decision does not pass to another clip of the same name."""
    alignment: Alignment | None = None
    """Of the strongest match, if that is a copy."""
    train_dataset: str | None = field(default=None, compare=False)
    """The dataset that `train` is in, as the user named it."""

    @staticmethod
    def of(test: str, split: str, links: Iterable[Link], rate: float, digest: str = "") -> "Finding":
        """`links` come strongest first."""
        links = list(links)
        dismissed = [link for link in links if link.decision == "dismissed"]
        links = [link for link in links if link.decision != "dismissed"]
        leaks = [link for link in links if link.relationship in LEAKS]
        # The footage that a clip was cut from says more than another rendering of it does.
        flagged = (link for link in leaks if link.is_flagged(rate))
        matches = sorted(flagged, key=lambda link: LEAKS.index(link.relationship))
        others = [link for link in leaks if not link.is_flagged(rate)][:OTHERS_KEPT]
        for kind in ("nearby", "same-scene"):
            others += [link for link in links if link.relationship == kind][:1]
        p_value = leaks[0].p_value if leaks else 1.0
        relationship, best = (matches[0].relationship, matches[0]) if matches else _resemblance(others)
        decision: Decision | None = "dismissed" if dismissed and not matches else None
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
            others=tuple(others + dismissed),
            decision="confirmed" if any(link.decision for link in matches) else decision,
            accepted=any(link.accepted for link in matches) or bool(best and best.accepted),
            digest=digest,
            train_dataset=best.train_dataset if best else None,
            alignment=matches[0].alignment if matches else None,
        )

    @property
    def links(self) -> list[Link]:
        """Strongest first."""
        return sorted(self.matches + self.others, key=attrgetter("p_value"))

    @property
    def link(self) -> Link | None:
        """The one that `train` names."""
        return (
            self.matches[0] if self.matches else _resemblance([o for o in self.others if not o.decision])[1]
        )

    @property
    def tells_label(self) -> bool:
        """Whether it is in a scene of train, in a split whose scenes give the labels away."""
        return any(link.counts_as_scene for link in self.others)

    def at_rate(self, rate: float) -> "Finding":
        if all(link.is_flagged(rate) for link in self.matches) and not any(
            o.is_flagged(rate) for o in self.others
        ):
            return self
        return Finding.of(self.test, self.split, self.links, rate, self.digest)


def _resemblance(others: list[Link]) -> tuple[Relationship, Link | None]:
    for link in others:
        if link.tells_label:
            return "same-scene", link
    for link in others:
        if (
            link.relationship != "same-scene"
            and link.p_value <= NEARBY_P
            and link.agreement >= NEARBY_AGREEMENT
        ):
            return "nearby", link
    for link in others:
        if link.relationship == "same-scene":
            return "same-scene", link
    return "independent", None


@dataclass(frozen=True, slots=True)
class Unchecked:
    split: str
    clip: str
    reason: str
