"""Spares the decoder the frames that are not needed and that no other frame depends on."""

import heapq
import math

import av

from lineage_audit.datasets.clip import Pace

# Where every packet is one frame with a true time stamp, and the decoder honours `skip_frame`.
FORMATS = ("mov", "matroska")
CODECS = ("h264", "hevc")


class Thinner:
    def __init__(self, stream: av.VideoStream) -> None:
        self.pace = Pace()
        self._codec = stream.codec_context
        self._rate = float(stream.guessed_rate or 0)
        self._frames_per_tick = self._rate * float(stream.time_base or 0)
        self._first: int | None = None
        self._latest = -math.inf
        self._offered: list[int] = []

    def prepare(self, packet: av.Packet) -> None:
        """Call before decoding each packet."""
        pts = packet.pts
        spare = False
        if pts is not None:
            # Only a frame that is stored after a later one is offered, so the last frame never is.
            if self.pace.seconds and self._first is not None and self._first < pts < self._latest:
                stride = max(1, math.ceil(self.pace.seconds * self._rate - 1e-6))
                spare = (
                    round((pts - self._first) * self._frames_per_tick) % stride > 0 and not packet.is_discard
                )
            if not packet.is_discard:
                self._latest = max(self._latest, pts)
            if spare:
                heapq.heappush(self._offered, pts)
        self._codec.skip_frame = "NONREF" if spare else "DEFAULT"

    def left_out_before(self, pts: int | None) -> int:
        """Call with each decoded frame's time stamp, in order."""
        if self._first is None:
            self._first = pts
        count = 0
        while self._offered and pts is not None and self._offered[0] <= pts:
            count += heapq.heappop(self._offered) < pts
        return count
