"""Times each routine of our own against the library call that could replace it, on one thread.

python -m benchmarks.libraries
"""

import io
import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import av
import cv2
import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from lineage_audit import simulate
from lineage_audit.detectors import tracks
from lineage_audit.detectors.tracks.tracking import (
    background,
    colours,
    masks,
)
from lineage_audit.scanning.search import lists

SIDE = 128
KEYS, KEY_SIZE = 200_000, 98


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def ratio(theirs: Callable[[], object], ours: Callable[[], object], rounds: int) -> float:
    """The two take turns, so that a busy machine slows both."""
    return float(np.median([seconds(theirs) / seconds(ours) for _ in range(rounds)]))


def depths(places: np.ndarray, size: int, width: int) -> np.ndarray:
    mask = np.zeros(size, np.uint8)
    mask[places] = 1
    depth = cv2.distanceTransform(mask.reshape(-1, width), cv2.DIST_L2, 5).ravel()
    return (depth * masks.DEPTH_UNIT).astype(np.uint16)


def distances(stack: np.ndarray, picture: np.ndarray) -> np.ndarray:
    theirs, weights = colours.channels(picture[None]), np.array([[1.0, 1, 1, 0]])
    return np.array(
        [cv2.transform(cv2.absdiff(colours.channels(row[None]), theirs), weights)[0] for row in stack]
    )


def median(stack: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.partition(stack[chosen].view(np.uint8), len(chosen) // 2, axis=0)[len(chosen) // 2].view(
        np.uint32
    )


def convert(
    luma: np.ndarray, cb: np.ndarray, cr: np.ndarray, halved: int, out: np.ndarray, extremes: np.ndarray
) -> None:
    planes = [
        cv2.resize(p, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST) if halved else p for p in (cr, cb)
    ]
    tints = [cv2.convertScaleAbs(p, alpha=255 / 224, beta=128 - 128 * 255 / 224) for p in planes]
    levels = colours.channels(out)
    cv2.merge(
        [cv2.convertScaleAbs(luma, alpha=255 / 219, beta=-16 * 255 / 219), *tints, np.zeros_like(luma)],
        levels,
    )
    least, most = colours.channels(extremes)
    cv2.min(least, levels, least)
    cv2.max(most, levels, most)


REPLACEMENTS = {
    "Depth in the foreground, by distanceTransform": (masks, "depths", depths),
    "Colour distances, by absdiff and transform": (colours, "_distances", distances),
    "The median frame, by numpy's partition": (background, "median", median),
    "Gathering frames, by merge, min and max": (colours, "_convert", convert),
}


def decoded(clip: simulate.Planned) -> list[tuple[np.ndarray, ...]]:
    """Each frame's Y, Cb and Cr planes."""
    file = io.BytesIO()
    simulate.encode(simulate.render(clip.event, clip.look, SIDE), file, clip.look.crf)
    with av.open(io.BytesIO(file.getvalue())) as video:
        frames = [frame.to_ndarray(format="yuv420p") for frame in video.decode(video=0)]
    return [(frame[:SIDE], *frame[SIDE:].reshape(2, SIDE // 2, SIDE // 2)) for frame in frames]


def time_tracker() -> None:
    settings = simulate.Settings(world="billiards", train=10, independent=0, nearby=0, exact=0, rerenders=1)
    clips = [decoded(clip) for clip in simulate.plan(settings)]

    def track_all() -> None:
        for clip in clips:
            film = tracks.Film(SIDE, SIDE, len(clip))
            for planes in clip:
                film.add(*planes, halved=True)
            tracks.track(film)

    for name, replacement in REPLACEMENTS.items():
        times = ratio(patch.object(*replacement)(track_all), track_all, rounds=11)
        print(f"{name}: tracking takes {times:.2f} times as long")


def time_lists() -> None:
    """Both search the same lists of keys from 20 scenes, for noisy copies of a quarter of them."""
    rng = np.random.default_rng(0)

    def directions(count: int) -> np.ndarray:
        return lists.unit_rows(rng.standard_normal((count, KEY_SIZE), np.float32))

    keys = lists.unit_rows(directions(20)[rng.integers(20, size=KEYS)] + directions(KEYS))
    queries = lists.unit_rows(keys[::4] + 0.5 * directions(KEYS // 4))
    ours = lists.Lists.of(keys.__getitem__, np.arange(KEYS))
    centres = faiss.IndexFlatIP(KEY_SIZE)
    centres.add(ours.centres)
    theirs = faiss.IndexIVFFlat(centres, KEY_SIZE, len(ours.centres), faiss.METRIC_INNER_PRODUCT)
    theirs.add(keys)
    theirs.nprobe = lists.PROBES
    times = ratio(partial(theirs.search, queries, 12), partial(ours.nearest, queries, 12), rounds=3)
    print(f"Lists, by faiss's IndexIVFFlat: the search takes {times:.1f} times as long")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        time_tracker()
        time_lists()
