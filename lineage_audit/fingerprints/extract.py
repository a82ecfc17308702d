"""Decodes a view once and keeps its fingerprint."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lineage_audit.datasets import View
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Signal
from lineage_audit.detectors.registry import SIGNALS
from lineage_audit.errors import UnreadableClipError
from lineage_audit.fingerprints.pictures import Decoded

# At most 16 samples a second. Motion holds little that is faster.
SAMPLE_SECONDS = 0.06


def extract(
    view: View, alive: Callable[..., None], signals: Sequence[Signal] = SIGNALS
) -> tuple[Fingerprint, str | None]:
    """The fingerprint of what decodes and, if that is not all of the view, the cause.

    `alive` is the guard's.
    """
    filmed = {signal.name: signal for signal in signals if signal.filmed}
    read = [signal for signal in filmed.values() if not signal.derived]
    readers = [signal.reader(partial(alive, rest=True)) for signal in read]
    samples: list[tuple[int, float]] = []
    count, size, problem = 0, (0, 0), None
    try:
        for frame in view.frames():
            alive()
            if not count:
                height, width = frame.image.height, frame.image.width
                size = (width, height) if frame.quarter_turns % 2 else (height, width)
            count += 1 + frame.left_out
            picture = Decoded(frame, not samples or frame.time - samples[-1][1] >= SAMPLE_SECONDS)
            if picture.sampled:
                samples.append((count - 1, frame.time))
            if frame.pace and not any(reader.every_frame for reader in readers):
                frame.pace.seconds = SAMPLE_SECONDS
            for reader in readers:
                if picture.sampled or reader.every_frame:
                    reader.add(picture)
    except UnreadableClipError as error:
        problem = str(error)
    if not samples:
        raise UnreadableClipError(problem or "the video has no frames")
    if not picture.sampled:  # The last frame is always a sample.
        samples.append((count - 1, frame.time))
        picture.sampled = True
        for reader in readers:
            if not reader.every_frame:
                reader.add(picture)
    numbers, times = zip(*samples, strict=True)
    arrays = {signal.name: reader.finish() for signal, reader in zip(read, readers, strict=True)}
    whole = Fingerprint((count, *size), np.array(numbers, np.int32), np.array(times), filmed, arrays)
    arrays |= {name: signal.of_view(whole) for name, signal in filmed.items() if signal.derived}
    return whole, problem
