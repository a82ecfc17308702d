"""Turns arrays of any number type, and unusual frames, into 8-bit images that look as they should."""

from collections.abc import Iterable
from typing import NamedTuple

import av
import numpy as np

from lineage_audit.datasets.decoding import pyav

FORMATS = {1: "gray", 3: "rgb24", 4: "rgba"}
"""By the number of channels."""
# Pictures are scaled alike from a few frames spread over the clip, so that scaling adds no motion.
SAMPLED_FRAMES = 5
# A few wild depth readings must not flatten the rest.
OUTLIER_PERCENT = 0.05
# Room for values that the sampled frames did not reach, as a share of their range.
HEADROOM = 0.1
# Resampling overshoots a range such as 0 to 1 by about this share.
OVERSHOOT = 0.1
BYTE_RANGE = (0.0, 255.0)
# The colour matrices that FFmpeg's scaler takes, by their numbers in ITU-T H.273. It refuses YCgCo, ICtCp and
# others, whose first plane is brightness all the same, so those are read as unspecified.
SCALABLE_MATRICES = frozenset({0, 1, 2, 4, 5, 6, 7, 9})
UNSPECIFIED = 2


def sampled(count: int) -> list[int]:
    return sorted({round(step * (count - 1) / (SAMPLED_FRAMES - 1)) for step in range(SAMPLED_FRAMES)})


def value_range(samples: Iterable[np.ndarray]) -> tuple[float, float]:
    """The values to show as black and white, for a clip with these frames.

    The usual ranges of pictures are kept. Anything else, such as depth in millimetres, is stretched.
    """
    values = np.concatenate([frame.ravel()[:: frame.size // 2**18 | 1] for frame in samples])
    fractional = values.dtype.kind in "fb"
    values = values[np.isfinite(values)].astype(np.float64)
    if not values.any():
        return (0.0, 1.0) if fractional else BYTE_RANGE
    least, most = values.min(), values.max()
    for low, high in [(0.0, 1.0), (-1.0, 1.0), BYTE_RANGE, (0.0, 65535.0)]:
        slack = OVERSHOOT * (high - low) * fractional
        if low - slack <= least and most <= high + slack:
            whole = high == 255 and (values == values.round()).all()
            if high == 1 or whole or (high == 255 and most > 64):
                return low, high
    # Depth sensors write the lowest or highest value where they have no reading.
    readings = values[(values != 0) & (values != 65535)]
    if not readings.size or readings.min() == readings.max():
        return min(0.0, least), max(1.0, most)
    low, high = np.percentile(readings, [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT])
    if low == high:
        low, high = readings.min(), readings.max()
    if not fractional and low >= 0 and high - low > 65535 / 2 and high <= 65535:
        return 0.0, 65535.0
    return low - HEADROOM * (high - low), high + HEADROOM * (high - low)


def to_image(pixels: np.ndarray, shown: tuple[float, float] = BYTE_RANGE) -> av.VideoFrame:
    """An image from (row, column[, channel]), with the values `shown` as black and white."""
    if pixels.dtype != np.uint8:
        low, high = shown
        with np.errstate(all="ignore"):
            scaled = (pixels.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low))
        pixels = (np.fmin(np.fmax(scaled, 0), 255) + 0.5).astype(np.uint8)  # fmax makes NaN black.
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    layout = FORMATS[pixels.shape[2] if pixels.ndim == 3 else 1]
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format=layout)


def is_depth(image: av.VideoFrame) -> bool:
    """Whether it is 16-bit or float grey, of which a plain conversion may leave only black or white."""
    return image.format.name.startswith(("gray16", "grayf32"))


class Look(NamedTuple):
    """What it takes to show a view's images as a player would."""

    quarter_turns: int = 0
    mirrored: bool = False
    """Whether the rows must be turned over, before the turns."""
    shown: tuple[float, float] | None = None
    """The values of a depth image to show as black and white."""
    swapped: bool = False
    """Whether red and blue have changed places."""

    def mend(self, image: av.VideoFrame) -> av.VideoFrame:
        """An image that needs only its turns, and that FFmpeg can scale."""
        if image.colorspace not in SCALABLE_MATRICES:
            image.colorspace = UNSPECIFIED
        if pyav.RELEASE == 17:  # It also refuses rare transfer curves and primaries, which the rest ignore.
            image.color_trc = image.color_primaries = UNSPECIFIED
        if self.shown and is_depth(image):
            image = to_image(image.to_ndarray(), self.shown)
        if self.mirrored or self.swapped:
            colours = image.to_ndarray(format="bgr24" if self.swapped else "rgb24", **pyav.ONE_THREAD)
            image = to_image(colours[::-1] if self.mirrored else colours)
        return image


def look_of(first: av.VideoFrame) -> Look:
    """A video's, from its first frame."""
    shown = value_range([first.to_ndarray()]) if is_depth(first) else None
    mirrored = False
    if (tag := first.side_data.get("DISPLAYMATRIX")) is not None:
        a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist()
        mirrored = a * d < b * c  # FFmpeg's angle is then what is left after turning the rows over.
    return Look(round(first.rotation / 90) % 4, mirrored, shown)
