"""Says which files are known to hold no video. Any other file that is not read is unchecked."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from lineage_audit.datasets import names
from lineage_audit.datasets.decoding.probing import is_sound_only
from lineage_audit.datasets.decoding.stored import HEAD_BYTES, LFS_POINTER, reading
from lineage_audit.datasets.names import suffix_of
from lineage_audit.errors import UnreadableClipError

# Text that stands in for content which lies elsewhere: Git LFS, git-annex, and playlists.
POINTERS = (LFS_POINTER, b"/annex/objects/", b"#EXTM3U", b"ffconcat", b"[playlist]")
# The kinds of picture that may hold many frames.
ANIMATED_SUFFIXES = {".webp", ".png", ".tif", ".tiff"}
ONLY_POINTS = "the file only points to its content, as a playlist or a Git LFS pointer does; fetch that first"
EITHER = re.compile(rb"OggS|....ftyp", re.DOTALL)
ADVICE = "if it holds none, pass --ignore"

Opener = Callable[[], BinaryIO]


def is_video(name: str, opener: Opener) -> bool:
    """Whether a file is an encoded video, by its suffix or else by its first bytes."""
    suffix = suffix_of(name)
    if suffix in names.VIDEO_SUFFIXES:
        return True
    with reading(), opener() as file:
        head = file.read(HEAD_BYTES)
        file.seek(0)
        if suffix not in names.SOUND_SUFFIXES:
            return bool(names.VIDEO_SIGNATURE.match(head))
        # Sound comes in the same containers as video, under the same brands, so only its tracks tell.
        with suppress(UnreadableClipError):
            return bool(names.VIDEO_SIGNATURE.match(head) or EITHER.match(head)) and not is_sound_only(file)
        return False


def check_harmless(name: str, opener: Opener) -> None:
    """Raise `UnreadableClipError` unless this file, which no layout reads, is known to hold no video."""
    suffix = suffix_of(name)
    if is_animated(name, opener):
        raise UnreadableClipError("the picture has many frames, which are not read; convert it to a video")
    if suffix in names.HARMLESS_SUFFIXES:
        return
    with reading(), opener() as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(POINTERS) or suffix == ".dvc":
        raise UnreadableClipError(ONLY_POINTS)
    if suffix in names.ARCHIVE_SUFFIXES:
        raise UnreadableClipError(f"the archive is not read, and may hold video; unpack it, or {ADVICE}")
    if suffix or not is_text(head):  # Such as LICENSE, Makefile and _SUCCESS.
        raise UnreadableClipError(f"this kind of file is not read, and may hold video; {ADVICE}")


def is_text(head: bytes) -> bool:
    return not names.CONTROL_BYTE.search(head)


def is_animated(name: str, opener: Opener) -> bool:
    if suffix_of(name) not in ANIMATED_SUFFIXES:
        return False
    from PIL import Image

    try:
        with reading(), opener() as file, Image.open(file) as picture:
            return getattr(picture, "is_animated", False)
    except UnreadableClipError:
        return False  # If it is a frame of a clip, decoding gives the cause.
