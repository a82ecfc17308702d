"""Writes small splits of generated footage."""

from benchmarks import edits
from benchmarks.footage import RATE, footage


def save(path, frames, rate=RATE, crf=23):
    path.parent.mkdir(parents=True, exist_ok=True)
    edits.write(edits.Video(frames, rate, crf), path)
    return path


def small_split(root, train=3, test=3):
    """Unrelated clips on both sides."""
    for event in range(train):
        save(root / f"train/{event}.mp4", footage(event, frames=24))
    for event in range(100, 100 + test):
        save(root / f"test/{event}.mp4", footage(event, frames=24))
    return root / "train", root / "test"


def by_clip(report):
    return {finding.test.rpartition(".")[0]: finding for finding in report.clips}
