"""Files whose bytes are got by offset."""

import io
import os
from collections.abc import Callable
from typing import Any, BinaryIO, cast


class _RangedFile(io.BufferedIOBase):
    def __init__(self, size: int, read_at: Callable[[int, int], bytes], close: Callable[[], object]) -> None:
        self._size, self._read_at, self._close, self._position = size, read_at, close, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        left = max(0, self._size - self._position)
        wanted = left if size is None or size < 0 else min(size, left)
        content = self._read_at(self._position, wanted) if wanted else b""
        self._position += len(content)
        return content

    read1 = read

    def close(self) -> None:
        if not self.closed:
            self._close()
        super().close()


def ranged_file(
    size: int, read_at: Callable[[int, int], bytes], close: Callable[[], Any] = lambda: None
) -> BinaryIO:
    """`read_at` takes an offset and a count that stay within the size. Nothing is read ahead."""
    return cast(BinaryIO, _RangedFile(size, read_at, close))


def read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def window(file: BinaryIO, offset: int, size: int) -> BinaryIO:
    """A stretch of a file as if it were the whole. Closing it closes the file."""
    size = max(0, min(size, file.seek(0, os.SEEK_END) - offset))
    return ranged_file(size, lambda at, count: read_at(file, offset + at, count), file.close)
