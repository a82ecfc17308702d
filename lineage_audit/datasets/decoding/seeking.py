"""Reaches a time in a video without decoding what comes before, and with the times of a full decoding."""

from __future__ import annotations

import atexit
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import BinaryIO

import av

from lineage_audit.datasets.clip import Frame
from lineage_audit.datasets.decoding.clock import LOOKAHEAD
from lineage_audit.datasets.decoding.decoder import INDEXED_FORMATS, Decoder

# How many seconds before its target to seek, in turn, since a seek may land past it.
SEEK_LEADS = (0, 2, 20)
# Opening a file takes longer the longer it is, and LeRobot keeps thousands of episodes in one file a camera.
KEPT_OPEN = 8

_idle: dict[tuple[str, bool, int], Seeker] = {}


@contextmanager
def seeker_of(stamp: str, open_: Callable[[], BinaryIO], faithful: bool, track: int) -> Iterator[Seeker]:
    """The one that last read this video, unless it is still at work."""
    key = (stamp, faithful, track)
    seeker = _idle.pop(key, None) or Seeker(open_(), faithful, track)
    try:
        yield seeker
    except BaseException as error:
        if not isinstance(error, GeneratorExit):  # Which only means that no more frames are wanted.
            seeker.close()
        raise
    finally:
        if not seeker.file.closed and _idle.setdefault(key, seeker) is not seeker:
            seeker.close()
        if len(_idle) > KEPT_OPEN:
            _idle.pop(next(iter(_idle))).close()


@atexit.register
def close_idle() -> None:
    while _idle:
        _idle.popitem()[1].close()


class Seeker:
    def __init__(self, file: BinaryIO, faithful: bool, track: int) -> None:
        self.file, self.faithful, self.track = file, faithful, track
        self.decoder = Decoder(file, faithful, track)
        self._fresh = True
        self._origin: float | None = None

    def close(self) -> None:
        self.decoder.container.close()
        self.file.close()

    def frames_from(self, seconds: float) -> Iterator[Frame]:
        """The rest of the video, from a frame that is no later than this time."""
        if seconds > LOOKAHEAD * self.decoder.period:
            reach = self._seek if self.decoder.format in INDEXED_FORMATS else self._skim
            latest = seconds - self._doubt()
            for lead in (lead for lead in SEEK_LEADS if lead < latest):
                frames = reach(latest - lead)
                if frames is None:
                    break
                first = next(frames, None)
                if first and first.time <= latest:
                    return chain([first], frames)
        decoder = self._rewound()
        return decoder.frames(decoder.packets())

    def _doubt(self) -> float:
        """How far off the first time after a seek may be, if it is that of a frame which was not decoded."""
        shuffled = self.decoder.stamped_as_stored and self.decoder.stream.codec_context.has_b_frames
        return (LOOKAHEAD + 1) * self.decoder.period if shuffled else 0.0

    def _rewound(self) -> Decoder:
        if not self._fresh:
            self.decoder.container.close()
            self.decoder = Decoder(self.file, self.faithful, self.track)
        self._fresh = False
        return self.decoder

    def _find_origin(self) -> float:
        """The stamp at time 0. It takes two frames to tell, since the first stamp may be stray."""
        if self._origin is None:
            decoder = self._rewound()
            list(islice(decoder.frames(decoder.packets()), 2))
            self._origin = decoder.clock.origin or 0.0
        return self._origin

    def _seek(self, seconds: float) -> Iterator[Frame] | None:
        origin, decoder = self._find_origin(), self.decoder
        self._fresh = False
        try:
            decoder.container.seek(math.floor((origin + seconds) / decoder.tick), stream=decoder.stream)
        except av.FFmpegError:
            return None
        decoder.resume(origin)
        return decoder.frames(decoder.packets())

    def _skim(self, seconds: float) -> Iterator[Frame] | None:
        """Where there is no index, pass over the packets undecoded. None if their clock is not steady."""
        origin, look = self._find_origin(), self.decoder.look
        target = origin + seconds
        decoder = self._rewound()
        packets = decoder.packets()
        since_key: list[av.Packet] = []
        previous = None
        for packet in packets:
            stamp = packet.pts if packet.dts is None else packet.dts
            if stamp is None:
                return None
            if previous is not None and not 0 < (stamp - previous) * decoder.tick <= decoder.longest_step:
                return None
            previous = stamp
            if packet.is_keyframe and packet.pts is not None and packet.pts * decoder.tick <= target:
                since_key = []
            since_key.append(packet)
            if stamp * decoder.tick > target:
                break
        decoder.look = look
        decoder.resume(origin)
        return decoder.frames(chain(since_key, packets))
