"""How a copy lies on its source, in space and in time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

Span = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of an upright picture's width and height."""
WHOLE_BOX: Box = (0.0, 0.0, 1.0, 1.0)
# Seconds by which two pieces that merely touch may seem to overlap.
OVERLAP = 0.05


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch that runs without a jump in both clips, in seconds."""

    test_span: Span
    train_span: Span


@dataclass(frozen=True, slots=True)
class Alignment:
    pieces: tuple[Piece, ...]
    """In the order of the test clip. There are several where frames were removed or the copy was recut."""
    train_box: Box = WHOLE_BOX
    """The part of the train picture that the test clip shows: less than all of it after a crop."""
    test_box: Box = WHOLE_BOX
    """Where the test picture shows it: less than all of it in an inset, in a tile or between bars."""
    mirrored: bool = False
    """Whether the train picture was mirrored left to right, before any turn."""
    turn: int = 0
    """Degrees clockwise by which the train picture was turned: 0, 90, 180 or 270."""
    speed: float = 1.0
    """Seconds of the train clip for each second of the test clip, within a piece."""
    backwards: bool = False

    @property
    def test_span(self) -> Span:
        return self.pieces[0].test_span[0], self.pieces[-1].test_span[1]

    @property
    def train_span(self) -> Span:
        return min(p.train_span[0] for p in self.pieces), max(p.train_span[1] for p in self.pieces)

    def joined(self, others: Iterable["Alignment"]) -> "Alignment":
        """With the pieces of other windows too. Those that overlap in both clips become one."""
        pieces: list[Piece] = []
        for piece in sorted(
            {p for each in (self, *others) for p in each.pieces}, key=lambda p: (p.test_span, p.train_span)
        ):
            spans = [piece.test_span, piece.train_span]
            before = [pieces[-1].test_span, pieces[-1].train_span] if pieces else []
            if before and all(
                max(a[0], b[0]) < min(a[1], b[1]) - OVERLAP for a, b in zip(spans, before, strict=True)
            ):
                pieces.pop()
                spans = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(spans, before, strict=True)]
            pieces.append(Piece(*((round(start, 3), round(stop, 3)) for start, stop in spans)))
        return replace(self, pieces=tuple(pieces))
