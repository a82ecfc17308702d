"""How large a clip may be. Past these a clip is refused before it costs time or memory."""

from lineage_audit.errors import UnreadableClipError

# Twice the area of 8K, which leaves room for square and panoramic frames.
MAX_PIXELS = 8192 * 8192
# A day of footage, and its frames at 60 a second.
MAX_HOURS = 24
MAX_SECONDS = MAX_HOURS * 3600
MAX_FRAMES = MAX_SECONDS * 60
# Uncompressed frames of one view, or of one packed array: over half an hour of 640×480 colour at 30 fps.
MAX_ARRAY_BYTES = 64 * 1024**3
# What is read in one piece: an image, a video inside a table, a chunk of an array.
MAX_PIECE_BYTES = 1024**3
# States of one clip: an hour of 1,000 quantities at 30 steps a second.
MAX_STATE_VALUES = 128 * 1024**2
# Cameras that one array, or one sample, may hold. A longer axis counts clips.
MAX_CAMERAS = 8
# A compressed tar, or one member of a zip, once unpacked. Public ones hold up to hundreds of gigabytes.
MAX_UNPACKED_BYTES = 1024**4
# Folders in a zip or at an address. A server that follows a link to a folder above it has no end of them.
MAX_FOLDER_DEPTH = 64
# Clips that one file may declare: ten times the largest PhyWorld file.
MAX_CLIPS = 30_000_000


def check_frame_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableClipError(f"frames of {width}×{height} are over the limit of {MAX_PIXELS:,} pixels")


def check_length(frames: int, seconds: float = 0) -> None:
    if frames > MAX_FRAMES or seconds > MAX_SECONDS:
        raise UnreadableClipError(f"the clip is over the limit of {MAX_HOURS} hours or {MAX_FRAMES:,} frames")


def check_amount(amount: int, limit: int, unit: str = "bytes") -> None:
    if amount > limit:
        raise UnreadableClipError(f"it holds {amount:,} {unit}, over the limit of {limit:,}")
