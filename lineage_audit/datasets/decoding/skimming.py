"""Reads only the key frames of a view, for a corpus that is too large to decode."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import av

from lineage_audit.datasets.clip import Frame, View
from lineage_audit.datasets.decoding import pixels
from lineage_audit.datasets.decoding.clock import LOOKAHEAD
from lineage_audit.datasets.decoding.decoder import INDEXED_FORMATS, Decoder
from lineage_audit.datasets.decoding.stored import digest_text, reaching
from lineage_audit.datasets.decoding.video import EncodedVideo

# Frames closer than this many seconds are passed over. In some codecs every frame is a key frame.
CLOSEST = 0.9


@dataclass(frozen=True, slots=True)
class Skimmed:
    """A view of frames at most about `gap` seconds apart."""

    view: View
    gap: float

    @property
    def name(self) -> str:
        return self.view.name

    def stamp(self) -> str:
        return f"{self.view.stamp()}:skimmed {self.gap:g}"

    def digest(self) -> str:
        return digest_text(self.view.digest(), "skimmed", self.gap)

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        """The last frame only marks where the view ends, and may repeat a picture. A span is read whole."""
        if span:
            yield from self.view.frames(faithful, span)
            return
        if isinstance(self.view, EncodedVideo):
            with reaching(), self.view.opened() as file:
                decoder = Decoder(file, faithful)
                with decoder.container:
                    if decoder.format in INDEXED_FORMATS:
                        yield from _counted(_key_frames(decoder, self.gap), decoder.period)
                        decoder.check()
                        return
        yield from _thinned(self.view.frames(faithful))


def skimmed(view: View, gap: float) -> View:
    """A gap of 0 leaves the view whole."""
    return Skimmed(view, gap) if gap else view


def _thinned(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Where key frames cannot be told, or are no cheaper, all frames are decoded and most are dropped."""
    last, dropped, held = -math.inf, 0, None
    for frame in frames:
        held = frame._replace(left_out=dropped + frame.left_out)
        dropped = held.left_out + 1
        if frame.time - last >= CLOSEST:
            yield held
            last, dropped, held = frame.time, 0, None
    if held:
        yield held


def _counted(frames: Iterable[Frame], period: float) -> Iterator[Frame]:
    last = -period
    for frame in frames:
        if frame.time > last:
            yield frame._replace(left_out=max(0, round((frame.time - last) / period) - 1))
            last = frame.time


def _key_frames(decoder: Decoder, gap: float) -> Iterator[Frame]:
    """Each key frame is decoded alone. The frames after it are decoded only once `gap` has gone by."""
    codec, packets = decoder.stream.codec_context, (p for p in decoder.packets() if p.pts is not None)
    opening = list(islice(packets, 4 * LOOKAHEAD))
    origin = min((p.pts for p in opening if not p.is_discard and p.pts is not None), default=0)
    aspect = float(decoder.stream.sample_aspect_ratio or 1)
    waiting: list[av.Packet] = []
    frame, end = None, 0.0

    def newest(batch: list[av.Packet | None]) -> Frame | None:
        images: list[av.VideoFrame] = []
        for packet in batch:
            try:
                images = codec.decode(packet) or images
            except av.FFmpegError:
                # Frames that follow a key frame in the file may need those before it, which were passed over.
                decoder.damaged |= bool(packet and packet.is_keyframe)
        if not images or (image := images[-1]).pts is None:
            return None
        decoder.count += 1
        look = decoder.look = decoder.look or pixels.look_of(image)
        return Frame(look.mend(image), max(0, image.pts - origin) * decoder.tick, look.quarter_turns, aspect)

    for packet in chain(opening, packets):
        time = ((packet.pts or 0) - origin) * decoder.tick
        end, since, found = max(end, time), time - frame.time if frame else math.inf, None
        if packet.is_keyframe:
            waiting = []
            codec.flush_buffers()
            if since >= CLOSEST:
                found = newest([packet, None])
                codec.flush_buffers()
        waiting.append(packet)
        if not packet.is_keyframe and since > gap:
            found, waiting = newest([*waiting]), []
        if found:
            yield (frame := found)
    if frame := frame or newest([*waiting, None]):
        yield frame
        yield frame._replace(time=end)
