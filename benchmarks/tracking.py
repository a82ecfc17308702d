"""Measures tracked motion alone: tracking error, retrieval, recall at 1% false removals, and cost.

python benchmarks/tracking.py simulated collision billiards balls [--distractors 100000]
python benchmarks/tracking.py footage PATH...
"""

import io
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import click
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from threadpoolctl import threadpool_limits

from lineage_audit import simulate
from lineage_audit.detectors import tracks
from lineage_audit.detectors.motion.tracked import TrackedMotion

SIDE = 128
TOGETHER = "recoloured+background+rotated_zoomed+tilted+recompressed"
FLAT_KINDS = ("recompressed", "recoloured", "background", "rotated_zoomed", "tilted", TOGETHER, "all")
RATE = 0.01
SHORTLIST = TrackedMotion.shortlist

seconds: Counter[str] = Counter()
calls: Counter[str] = Counter()
_scalers: dict[str, VideoReformatter] = defaultdict(VideoReformatter)


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.process_time()
    yield
    seconds[name] += time.process_time() - start
    calls[name] += 1


def scaled(frames: list[av.VideoFrame], width: int, height: int, pixels: str) -> np.ndarray:
    scale = _scalers[pixels].reformat
    return np.array(
        [scale(f, width, height, pixels, interpolation="AREA", threads=1).to_ndarray() for f in frames]
    )


def follow(file: io.BytesIO | Path) -> tuple[bool, tracks.Tracks | None]:
    """Whether the gate lets a video in, and its tracks."""
    with timed("decode"), av.open(file) as video:
        video.streams.video[0].thread_count = 1
        frames = list(itertools.islice(video.decode(video=0), 128))
    grey = scaled(frames[: tracks.GATE_FRAMES], 64, 64, "gray")
    with timed("worth_tracking"):
        wanted = tracks.worth_tracking(grey)
    if not wanted:
        return False, None
    zoom = min(1, SIDE / max(frames[0].width, frames[0].height))
    pictures = scaled(frames, round(frames[0].width * zoom), round(frames[0].height * zoom), "rgb24")
    with timed("track"):
        return True, tracks.track(pictures)


def film(clip: simulate.Planned) -> tracks.Tracks | None:
    file = io.BytesIO()
    simulate.encode(simulate.render(clip.event, clip.look, SIDE), file, clip.look.crf)
    return follow(io.BytesIO(file.getvalue()))[1]


def errors(clip: simulate.Planned, found: tracks.Tracks | None) -> list[float]:
    """Each true object's median distance from its nearest track, in pixels."""
    centres = clip.look.camera.project(clip.event, SIDE)[0]
    if found is None:
        return [np.inf] * centres.shape[1]
    gaps = np.linalg.norm(found.pixel_centres((SIDE, SIDE))[:, None] - centres[:, :, None], axis=-1)
    return np.nanmedian(gaps, axis=0).min(1).tolist()


class Index:
    def __init__(self, clips: list[tracks.Tracks]) -> None:
        with timed("keys"):
            keys = [tracks.keys(clip, query=False) for clip in clips]
        calls["keys"] += len(clips) - 1
        self.vectors, self.owners = {}, {}
        for kind in set().union(*keys):
            self.vectors[kind] = np.concatenate([each[kind] for each in keys if kind in each])
            self.owners[kind] = np.repeat(np.arange(len(keys)), [len(each.get(kind, ())) for each in keys])

    def shortlist(self, test: tracks.Tracks) -> list[int]:
        """As in a scan, the kinds of key take turns."""
        rankings = [
            self.owners[kind][np.argsort(-(queries @ self.vectors[kind].T).max(0))[:SHORTLIST]].tolist()
            for kind, queries in tracks.keys(test, query=True).items()
            if kind in self.vectors
        ]
        turns = itertools.chain.from_iterable(itertools.zip_longest(*rankings))
        return [owner for owner in dict.fromkeys(turns) if owner is not None][:SHORTLIST]


def run_world(settings: simulate.Settings, distractors: int) -> None:
    clips = [(clip, film(clip)) for clip in simulate.plan(settings)]
    names, trains = zip(*((c.name, found) for c, found in clips if c.side == "train" and found), strict=True)
    index = crowd = Index(list(trains))
    if distractors:
        world, rng = settings.make_world(), np.random.default_rng(settings.seed)
        states = (simulate.PLAIN.camera.project(world.draw(rng), SIDE) for _ in range(distractors))
        crowd = Index([*trains, *(tracks.Tracks.from_pixels(*each, (SIDE, SIDE), 0.03) for each in states)])

    rows = defaultdict(list)
    for clip, found in (pair for pair in clips if pair[0].side == "test"):
        best, traced, retrieved = tracks.NO_MATCH, False, False
        if found:
            shortlist = index.shortlist(found)
            with timed("compare"):
                evidence = [match.evidence for match in tracks.compare(found, [trains[i] for i in shortlist])]
            best, traced = max(evidence), names[shortlist[np.argmax(evidence)]] == clip.source
            if clip.relationship == "rerender" and clip.source in names:
                retrieved = names.index(clip.source) in crowd.shortlist(found)
        kind = clip.look_kind if clip.relationship == "rerender" else clip.relationship
        rows[kind].append((best, traced, retrieved, *errors(clip, found)))

    threshold = np.quantile([row[0] for row in rows.pop("independent")], 1 - RATE, method="higher")
    nearby = np.mean([row[0] > threshold for row in rows.pop("nearby")])
    print(f"\n{settings.world}: threshold {threshold:.1f} nats; nearby clips above it {nearby:.2f}")
    print(f"| Kind | Recall | Evidence | Error, px | Within 1 px | Listed of {len(trains) + distractors:,} |")
    for kind in settings.kinds:
        table = np.array(rows[kind], float)
        best, traced, retrieved, misses = *table.T[:3], table[:, 3:]
        print(
            f"| {kind} | {np.mean((best > threshold) * traced):.2f} | {np.median(best):.0f} "
            f"| {np.median(misses):.2f} | {np.mean(misses < 1):.2f} | {retrieved.mean():.2f} |",
            flush=True,
        )


@click.group()
def main() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


@main.result_callback()
def print_costs(_: None) -> None:
    decode = seconds["decode"] / calls["decode"]
    for name in seconds:
        each = seconds[name] / calls[name]
        print(f"{name}: {1000 * each:.2f} ms a call, {each / decode:.2f} × decoding")


@main.command()
@click.argument("worlds", nargs=-1, required=True)
@click.option("--seed", default=1)
@click.option("--train", default=1000)
@click.option("--distractors", default=0, help="True-state events added to train when measuring retrieval.")
def simulated(worlds: tuple[str, ...], seed: int, train: int, distractors: int) -> None:
    for world in worlds:
        kinds = ("viewpoint",) if world == "balls" else FLAT_KINDS
        counts = {"train": train, "exact": 0, "rerenders": train // 10, "nearby": train // 20}
        run_world(simulate.Settings(world, seed, independent=train // 2, kinds=kinds, **counts), distractors)


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def footage(paths: tuple[Path, ...]) -> None:
    """How many of the MP4 files in these folders, or named here, pass the gate and are tracked."""
    files = [file for path in paths for file in (sorted(path.rglob("*.mp4")) if path.is_dir() else [path])]
    results = [follow(file) for file in files]
    passed, tracked = sum(wanted for wanted, _ in results), sum(found is not None for _, found in results)
    print(f"{len(files)} clips, {passed} pass the gate, {tracked} are tracked")


if __name__ == "__main__":
    main()
