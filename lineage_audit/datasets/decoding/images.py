"""Views whose frames are stored as separate pictures."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import av

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Frame, numbers_in
from lineage_audit.datasets.decoding import pixels
from lineage_audit.datasets.decoding.stills import StillDecoder
from lineage_audit.datasets.decoding.stored import digest_text, reading
from lineage_audit.errors import UnreadableClipError


class Pictures:
    """A view of encoded pictures. One that is damaged is left out, and reported after the rest."""

    __slots__ = ()
    frame_rate: float
    swapped: bool = False
    """Whether the pictures were written with red and blue in each other's place."""

    def pictures(self) -> Sequence[Any]:
        """One item a frame, for `read`."""
        raise NotImplementedError

    def read(self, picture: Any) -> bytes:
        return bytes(picture)

    def digest(self) -> str:
        digest = hashlib.sha256(f"pictures at {float(self.frame_rate)}".encode())
        pictures = self._within_limits()
        for number in range(len(pictures)):
            try:
                digest.update(hashlib.sha256(self._content(pictures, number)).digest())
            except UnreadableClipError:
                digest.update(b"unreadable")  # `frames` gives the cause.
        return digest_text(digest.hexdigest(), "swapped") if self.swapped else digest.hexdigest()

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        pictures, decoder = self._within_limits(), StillDecoder()
        # Time counts from the first picture that decodes.
        origin = next(self._decodable(pictures, range(len(pictures)), decoder), (0,))[0] if span else None
        numbers = numbers_in(span, self.frame_rate, len(pictures) - (origin or 0))
        shown, failures, cause = None, 0, ""
        for number in range(numbers.start + (origin or 0), numbers.stop + (origin or 0)):
            try:
                image, look = decoder.decode(self._content(pictures, number))
            except UnreadableClipError as error:
                failures, cause = failures + 1, cause or f"frame {number + 1}: {error}"
                continue
            if pixels.is_depth(image):
                shown = shown or self._depth_range(pictures, image)
            origin = number if origin is None else origin
            image = look._replace(shown=shown, swapped=self.swapped).mend(image)
            yield Frame(image, (number - origin) / self.frame_rate, look.quarter_turns)
        if failures:
            raise UnreadableClipError(f"{failures} of {len(pictures)} frames cannot be read ({cause})")

    def _within_limits(self) -> Sequence[Any]:
        with reading():
            pictures = self.pictures()
        if not len(pictures):
            raise UnreadableClipError("the clip has no frames")
        limits.check_length(len(pictures))
        return pictures

    def _content(self, pictures: Sequence[Any], number: int) -> bytes:
        with reading():
            return self.read(pictures[number])

    def _decodable(
        self, pictures: Sequence[Any], numbers: Sequence[int], decoder: StillDecoder
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        for number in numbers:
            with suppress(UnreadableClipError):
                yield number, decoder.decode(self._content(pictures, number))[0]

    def _depth_range(self, pictures: Sequence[Any], otherwise: av.VideoFrame) -> tuple[float, float]:
        sampled = self._decodable(pictures, pixels.sampled(len(pictures)), StillDecoder())
        depths = [image for _, image in sampled if pixels.is_depth(image)] or [otherwise]
        return pixels.value_range(image.to_ndarray() for image in depths)
