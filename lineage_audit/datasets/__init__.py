"""Each on-disk layout becomes clips, and a clip becomes frames. The only code that decodes."""

from pathlib import Path

from lineage_audit.datasets.clip import Clip, Dataset, Frame, View
from lineage_audit.datasets.video import VideoFile
from lineage_audit.errors import AuditError

__all__ = ["Clip", "Dataset", "Frame", "View", "open_dataset"]

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif", ".ts"}


def open_dataset(path: str | Path) -> Dataset:
    root = Path(path)
    files = [file for file in root.rglob("*") if file.suffix.lower() in VIDEO_SUFFIXES]
    if not files:
        raise AuditError(f"{path}: no videos found")
    clips = [Clip(file.relative_to(root).as_posix(), (VideoFile(file),)) for file in files]
    return Dataset(str(path), (root,), sorted(clips, key=lambda clip: clip.id))
