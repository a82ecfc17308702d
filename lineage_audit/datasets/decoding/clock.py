"""Gives frames times that always increase, from stamps that may be stray, shuffled or restarted."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import av

# H.264 and HEVC store a frame at most this many places from where they show it.
LOOKAHEAD = 16
# A step of up to this many frame periods is taken on trust. A longer one is checked against what follows.
USUAL_STEP = 1.5
# A clock that goes back further than this, in seconds, and stays there was restarted.
CLOCK_RESTART = 0.5


@dataclass(slots=True)
class Stamped:
    image: av.VideoFrame
    stamp: float | None
    """In seconds."""
    left_out: int = 0


class Clock:
    def __init__(self, period: float, origin: float | None = None, longest_step: float = math.inf) -> None:
        """`origin` is the stamp at time 0, by default the first. A step over `longest_step` is a restart."""
        self.period, self.origin, self.longest_step = period, origin, longest_step

    def timed(self, frames: Iterator[Stamped]) -> Iterator[tuple[Stamped, float]]:
        ahead: deque[Stamped] = deque()
        time = -math.inf
        while frame := ahead.popleft() if ahead else next(frames, None):
            if self.origin is None:
                self.origin = frame.stamp or 0.0
            step = self.period * (1 + frame.left_out)
            if frame.stamp is None:
                time = max(0.0, time + step)
            elif time == -math.inf or 0 < frame.stamp - self.origin - time < USUAL_STEP * step:
                time = frame.stamp - self.origin
            else:
                ahead.extend(islice(frames, LOOKAHEAD - len(ahead)))
                time = self._settle(frame, ahead, time)
            yield frame, time

    def _settle(self, frame: Stamped, ahead: deque[Stamped], time: float) -> float:
        """The time of a frame whose stamp does not simply follow on from `time`."""
        assert frame.stamp is not None and self.origin is not None
        stated, period = frame.stamp - self.origin, self.period
        coming = [
            (other.stamp - self.origin, place)
            for place, other in enumerate(ahead)
            if other.stamp is not None and other.stamp - self.origin > time
        ]
        soonest, place = min(coming, default=(math.inf, 0))
        if time < stated <= soonest:
            if stated - time <= max(self.longest_step, USUAL_STEP * period):
                return stated  # A true pause.
        elif time < stated <= soonest + LOOKAHEAD * period:
            ahead[place].stamp = frame.stamp  # They are stamped in the order in which they are stored.
            return soonest
        elif coming:
            # A stray, if there is room for it and its like before the clock is heard from again.
            share = (soonest - time) / (place + 2)
            if share > period / 2 or stated > time - CLOCK_RESTART:
                return time + min(period, share)
        self.origin = frame.stamp - (time + period)
        return time + period
