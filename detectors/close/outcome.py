"""What the close look says of a pair."""

from typing import Literal, NamedTuple

from lineage_audit.detectors.alignment import Alignment

Outcome = Literal["copy", "simple", "still", "title", "separate", "altered", "unrelated", "unclear"]
SAME: tuple[Outcome, ...] = ("copy", "simple", "still")


class Verdict(NamedTuple):
    outcome: Outcome
    """One of:

    - `copy`: the same footage, for certain.
    - `simple`: nothing tells them apart, but so little happens that separate events could coincide.
    - `still`: nothing tells them apart, and nothing moves.
    - `title`: all that they share is an opening or a closing.
    - `separate`: another take in the same scene, or other footage under the same overlay.
    - `altered`: not the same footage, though it may have been made from it.
    - `unrelated`: no part of the one picture lies on the other.
    - `unclear`: the pixels do not say.
    """
    alignment: Alignment | None = None
    agreement: float = 0.0
    promising: bool = False
    """Whether the two agree as a part of a copy would."""
    motionless: bool = False
    """Whether they look alike, and move too little to agree or disagree."""

    @property
    def is_same(self) -> bool:
        return self.outcome in SAME
