"""Measures how certain the close look is, on real clips that all show separate events.

python -m benchmarks.copies verified FOLDER [--clips 100]
python -m benchmarks.copies neighbours FOLDER... [--pairs 200]
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cv2
import numpy as np

from benchmarks import edits
from lineage_audit import scan
from lineage_audit.datasets import Clip, open_dataset
from lineage_audit.detectors.close.fitting import evenly
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.frame.keys import pictures
from lineage_audit.detectors.interface import Match
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.signals.tracks import TRACKS
from lineage_audit.fingerprints.extract import extract
from lineage_audit.scanning.close_look.pairs import look_at

FRAMES = 16
# The correlation of pictures from which two clips count as neighbours in one scene.
SAME_SCENE = 0.6


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=Path)
@click.option("--clips", default=100)
@click.option("--cache", type=Path)
def verified(folder: Path, clips: int, cache: Path | None) -> None:
    """Re-encodes a sample of the clips at 128×128 and CRF 28, and scans for them among all."""
    every = open_dataset(folder).clips
    with TemporaryDirectory() as test:
        sources = {}
        for number in np.random.default_rng(0).permutation(len(every))[:clips]:
            video = edits.read(every[number])
            frames = np.stack([cv2.resize(f, (128, 128), interpolation=cv2.INTER_AREA) for f in video.frames])
            edits.write(edits.Video(frames, video.rate, crf=28), Path(test, f"{number}.mp4"))
            sources[f"{number}.mp4"] = every[number].id
        report = scan(folder, test, cache=cache)
    missed = [
        sources[f.test]
        for f in report.clips
        if not any(m.verified and m.train == sources[f.test] for m in f.matches)
    ]
    print(f"of {len(sources)}, {len(report.flagged)} flagged and {len(sources) - len(missed)} verified")
    print("not verified:", *missed)


@main.command()
@click.argument("folders", type=Path, nargs=-1)
@click.option("--pairs", default=200, help="How many of the closest pairs get a close look, doubtful or not.")
def neighbours(folders: list[Path], pairs: int) -> None:
    """Ranks all pairs by their nearest frames, and looks at the closest, and at each clip's closest."""
    clips = [clip for folder in folders for clip in open_dataset(folder).clips]
    views = [extract(clip.views[0], lambda **_: None, [MAPS, TRACKS])[0] for clip in clips]
    keys = np.stack(
        [pictures(view.grey[np.resize(evenly(len(view.times), FRAMES), FRAMES)])[:, 0] for view in views]
    )
    distances = np.array([np.log(1.0001 - (keys @ ours.T).max(axis=1)).mean(axis=1) for ours in keys])
    distances = np.minimum(distances, distances.T) + np.diag(np.full(len(clips), np.inf))
    in_one_scene = distances < np.log(1 - SAME_SCENE)
    print(f"{len(clips) * (len(clips) - 1) // 2:,} pairs, {in_one_scene.sum() // 2:,} of them in one scene")
    closest = zip(
        *np.unravel_index(np.argsort(distances, axis=None)[: 2 * pairs], distances.shape), strict=True
    )
    chosen = {
        (min(pair), max(pair))
        for pair in (*closest, *enumerate(distances.argmin(axis=1)))
        if in_one_scene[pair]
    }
    outcomes: Counter[str] = Counter()
    for a, b in sorted(chosen):
        outcomes[outcome := _outcome([clips[a], clips[b]], [views[a], views[b]])] += 1
        if outcome in ("copy", "simple", "still"):
            print(outcome, clips[a].id, clips[b].id)
    print(f"looked at {len(chosen):,}:", dict(outcomes))


def _outcome(clips: list[Clip], views: list[Fingerprint]) -> str:
    match = Match("copy", 1, 1, 1, views[0].span, views[1].span)
    verdict = look_at(match, [clip.views[0] for clip in clips], views, doubt=False)
    return verdict.outcome if verdict else "unreadable"


if __name__ == "__main__":
    main()
