"""Views of encoded video."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from lineage_audit.datasets.clip import Frame
from lineage_audit.datasets.decoding.decoder import Span, decode
from lineage_audit.datasets.decoding.stored import (
    digest_of,
    digest_text,
    open_file,
    read_head,
    reading,
    stamp_of,
)


class EncodedVideo:
    """A view of one whole video. Its digest is that of its bytes, in a file, a shard or a table alike."""

    __slots__ = ()

    def open(self) -> BinaryIO:
        raise NotImplementedError

    def digest(self) -> str:
        with reading(), self.open() as file:
            read_head(file)
            return digest_of(file)

    def frames(self, faithful: bool = False) -> Iterator[Frame]:
        with reading(), self.open() as file:
            yield from decode(file, faithful)


@dataclass(frozen=True, slots=True)
class VideoFile(EncodedVideo):
    path: Path
    name: str = ""

    def stamp(self) -> str:
        return stamp_of(self.path)

    def open(self) -> BinaryIO:
        return open_file(self.path)


@dataclass(frozen=True, slots=True)
class VideoSpan:
    """A time range of a video file."""

    path: Path
    span: Span
    name: str = ""

    def stamp(self) -> str:
        return f"{stamp_of(self.path)}:{tuple(self.span)}"

    def digest(self) -> str:
        return digest_text(_file_digest(self.path, stamp_of(self.path)), tuple(self.span))

    def frames(self, faithful: bool = False) -> Iterator[Frame]:
        with reading(), open_file(self.path) as file:
            yield from decode(file, faithful, self.span)


@lru_cache(maxsize=4096)
def _file_digest(path: Path, stamp: str) -> str:
    """Remembered, since a thousand episodes may share one file."""
    return VideoFile(path).digest()
