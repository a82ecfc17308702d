"""Views whose frames are stored as separate pictures."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import av

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Frame
from lineage_audit.datasets.decoding import pixels
from lineage_audit.datasets.decoding.decoder import PIXEL_LIMIT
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


class Pictures:
    """A view of encoded pictures. One that is damaged is left out, and reported after the rest."""

    __slots__ = ()
    frame_rate: float

    def pictures(self) -> Sequence[Any]:
        """One item a frame, for `read`."""
        raise NotImplementedError

    def read(self, picture: Any) -> bytes:
        return bytes(picture)

    def digest(self) -> str:
        digest = hashlib.sha256(f"pictures at {float(self.frame_rate)}".encode())
        with reading():
            for picture in self._within_limits():
                try:
                    with reading():
                        digest.update(hashlib.sha256(self.read(picture)).digest())
                except UnreadableClipError:
                    digest.update(b"unreadable")  # `frames` gives the cause.
        return digest.hexdigest()

    def frames(self, faithful: bool = False) -> Iterator[Frame]:
        with reading():
            pictures = self._within_limits()
            decoders: dict[str, Any] = {}
            shown, origin, failures, cause = None, None, 0, ""
            for index, picture in enumerate(pictures):
                try:
                    image = self._decode(picture, decoders)
                except UnreadableClipError as error:
                    failures, cause = failures + 1, cause or f"frame {index + 1}: {error}"
                    continue
                turns = round(image.rotation / 90) % 4
                if pixels.is_depth(image):
                    shown = shown or self._depth_range(pictures, image, decoders)
                    image = pixels.to_image(image.to_ndarray(), shown)
                origin = index if origin is None else origin
                yield Frame(image, (index - origin) / self.frame_rate, turns)
        if failures:
            raise UnreadableClipError(f"{failures} of {len(pictures)} frames cannot be read ({cause})")

    def _within_limits(self) -> Sequence[Any]:
        pictures = self.pictures()
        if not len(pictures):
            raise UnreadableClipError("the clip has no frames")
        limits.check_length(len(pictures))
        return pictures

    def _decode(self, picture: Any, decoders: dict[str, Any]) -> av.VideoFrame:
        with reading():
            content = self.read(picture)
            check_head(content)
            codec = CODECS.get(content[:2])
            if codec is None:
                raise UnreadableClipError("it is not a picture")
            if codec == "mjpeg" and JPEG_END not in content[content.rfind(JPEG_SCAN) :]:
                raise UnreadableClipError("the picture is cut off")  # FFmpeg would fill in the rest.
            if codec not in decoders:
                decoders[codec] = av.CodecContext.create(codec, "r")
                decoders[codec].thread_count = 1
                decoders[codec].options = dict(PIXEL_LIMIT)
            packet = av.Packet(content)
            packet.is_keyframe = True  # Otherwise the PNG decoder adds each picture to the one before.
            try:
                return decoders[codec].decode(packet)[0]
            except MemoryError:
                raise
            except (av.FFmpegError, IndexError) as error:
                problem = f"the picture is damaged, or has over {limits.MAX_PIXELS:,} pixels"
                raise UnreadableClipError(problem) from error

    def _depth_range(
        self, pictures: Sequence[Any], first: av.VideoFrame, decoders: dict[str, Any]
    ) -> tuple[float, float]:
        samples = [first.to_ndarray()]
        for index in pixels.sampled(len(pictures))[1:]:
            try:
                image = self._decode(pictures[index], decoders)
            except UnreadableClipError:
                continue
            if pixels.is_depth(image):
                samples.append(image.to_ndarray())
        return pixels.value_range(samples)
