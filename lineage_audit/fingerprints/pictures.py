"""Decoded frames as the small arrays that signals are read from."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from lineage_audit.datasets import Frame
from lineage_audit.datasets.decoding.pyav import ONE_THREAD
from lineage_audit.detectors.signals.reducing import FRAME_SIDE

# Setting up a scaler costs as much as a dozen small frames, so each is kept from view to view.
_GREY = VideoReformatter()
_QUICKLY: dict[str, Any] = {"interpolation": Interpolation.AREA, **ONE_THREAD}


class Decoded:
    """The `Picture` of one frame."""

    def __init__(self, frame: Frame, sampled: bool) -> None:
        self.image, self.sampled, self.quarter_turns = frame.image, sampled, frame.quarter_turns
        self.size = round(frame.image.width * frame.pixel_aspect), frame.image.height

    @cached_property
    def grey(self) -> np.ndarray:
        image = _GREY.reformat(self.image, FRAME_SIDE, FRAME_SIDE, "gray", **_QUICKLY)
        grey = _rows(image.planes[0])[:, :FRAME_SIDE]
        return np.rot90(grey, self.quarter_turns) if self.quarter_turns else grey

    def planes(self, width: int, height: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
        image = self.image
        usual = image.format.name == "yuv420p" and image.color_range != ColorRange.JPEG
        halved = usual and (image.width, image.height) == (width, height) and image.planes[0].line_size > 0
        if not halved:
            scaler = _scaler(width, height)
            image = scaler.reformat(image, width, height, "yuv444p", dst_color_range="MPEG", **_QUICKLY)
        luma, cb, cr = map(_rows, image.planes)
        return luma, cb, cr, halved


@lru_cache(maxsize=8)
def _scaler(width: int, height: int) -> VideoReformatter:
    """One for each size that colours are asked at."""
    return VideoReformatter()


def _rows(plane: Any) -> np.ndarray:
    """With their padding. This takes half as long as PyAV's own conversion."""
    return np.ndarray((plane.height, plane.line_size), np.uint8, plane)
