"""Decodes single pictures."""

import io
from typing import Any

import av
import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.decoding import pixels
from lineage_audit.datasets.decoding.container import PIXEL_LIMIT, rule_out_memory
from lineage_audit.datasets.decoding.pixels import Look
from lineage_audit.datasets.decoding.stored import check_head, reading
from lineage_audit.errors import UnreadableClipError

CODECS = {
    b"\xff\xd8": "mjpeg",
    b"\x89P": "png",
    b"BM": "bmp",
    b"RI": "webp",
    b"II": "tiff",
    b"MM": "tiff",
    b"P5": "pgm",
    b"P6": "ppm",
    b"v/": "exr",
}
"""By a picture's first two bytes, since suffixes lie."""
JPEG_SCAN, JPEG_END = b"\xff\xda", b"\xff\xd9"
EXIF_MARKS = {"mjpeg": b"Exif\0\0", "png": b"eXIf", "webp": b"EXIF"}
ORIENTATIONS = {
    2: Look(2, mirrored=True),
    3: Look(2),
    4: Look(0, mirrored=True),
    5: Look(3, mirrored=True),
    6: Look(3),
    7: Look(1, mirrored=True),
    8: Look(1),
}
"""By EXIF's number. It is read by Pillow, since FFmpeg's releases differ in the formats they read it from."""
UPRIGHT = Look()


class StillDecoder:
    """Keeps its codecs from picture to picture, since setting one up costs more than a small picture."""

    def __init__(self) -> None:
        self._codecs: dict[str, Any] = {}

    def decode(self, content: bytes) -> tuple[av.VideoFrame, Look]:
        check_head(content)
        name = CODECS.get(content[:2])
        if name is None:
            raise UnreadableClipError("it is not a picture")
        if name == "tiff":
            return _tiff(content), UPRIGHT
        if name == "mjpeg" and JPEG_END not in content[content.rfind(JPEG_SCAN) :]:
            raise UnreadableClipError("the picture is cut off")  # FFmpeg would fill in the rest.
        if name not in self._codecs:
            self._codecs[name] = av.CodecContext.create(name, "r")
            self._codecs[name].thread_count = 1
            self._codecs[name].options = dict(PIXEL_LIMIT)
        codec, packet = self._codecs[name], av.Packet(content)
        packet.is_keyframe = True  # Otherwise the PNG decoder adds each picture to the one before.
        try:
            image = codec.decode(packet)[0]
        except (av.FFmpegError, IndexError) as error:
            rule_out_memory(error, min(codec.width * codec.height, limits.MAX_PIXELS))
            problem = f"the picture is damaged, or has over {limits.MAX_PIXELS:,} pixels"
            raise UnreadableClipError(problem) from error
        return image, _orientation(content) if name in EXIF_MARKS and EXIF_MARKS[name] in content else UPRIGHT


def _orientation(content: bytes) -> Look:
    from PIL import ExifTags, Image

    try:
        with reading(), Image.open(io.BytesIO(content), formats=["JPEG", "PNG", "WEBP"]) as picture:
            return ORIENTATIONS.get(picture.getexif().get(ExifTags.Base.Orientation, 1), UPRIGHT)
    except UnreadableClipError:  # The picture itself has decoded, and viewers show it as it is stored.
        return UPRIGHT


def _tiff(content: bytes) -> av.VideoFrame:
    """Upright. FFmpeg does not decode the float TIFF in which depth is kept, and Pillow does."""
    from PIL import Image

    with reading(), Image.open(io.BytesIO(content), formats=["TIFF"]) as picture:
        limits.check_frame_size(*picture.size)
        depth = picture.mode.startswith(("F", "I"))
        values = np.asarray(picture if depth else picture.convert("RGB"))
    if not depth:
        return pixels.to_image(values)
    if values.itemsize == 2:
        return av.VideoFrame.from_ndarray(values.astype(np.uint16), "gray16le")
    return av.VideoFrame.from_ndarray(values.astype(np.float32), "grayf32le")
