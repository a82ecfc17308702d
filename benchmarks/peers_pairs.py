"""Runs one peer on a split, and writes a table of pair scores for each of its settings.

python benchmarks/peers_pairs.py SPLIT OUT vpdq|tmk|imagehash|dinov2

It needs only the peers' own packages, so it can run in an environment apart from lineage-audit:
pip install av imagehash perception vpdq torch transformers  (vpdq builds against Debian's libav*-dev)
"""

import csv
import json
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import av
import click
import numpy as np
from PIL import Image

# As many matches for each test clip as `bench` looks at.
LISTED = 10

Settings = Iterator[tuple[str, np.ndarray]]
"""Each setting's name and its (test, train) scores. Higher is more alike."""


def closeness(distances: np.ndarray) -> np.ndarray:
    """Keeps the order, but has no ceiling, so a threshold beyond the development clips can still be met."""
    return -np.log(np.maximum(distances, 0) + 1e-6)


def cosine_distances(test: np.ndarray, train: np.ndarray) -> np.ndarray:
    test, train = (side.reshape(len(side), -1) for side in (test, train))
    lengths = np.outer(np.linalg.norm(test, axis=1), np.linalg.norm(train, axis=1))
    return 1 - test @ train.T / np.maximum(lengths, 1e-12)


def nearest_bits(test: Sequence[np.ndarray], train: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """From each clip's (frame, bit) hashes: for each test clip, Hamming distances (frame, train clip)."""
    signs = np.concatenate(train).astype(np.float32) * 2 - 1
    starts = np.cumsum([0, *map(len, train[:-1])])
    for bits in test:
        distances = (signs.shape[1] - (bits.astype(np.float32) * 2 - 1) @ signs.T) / 2
        yield np.minimum.reduceat(distances, starts, axis=1)


def is_video(path: Path) -> bool:
    """Some peers stop at the first damaged file. Left out, it has no scores, and so counts as no match."""
    try:
        av.open(str(path)).close()
    except av.FFmpegError as error:
        click.echo(f"Left out: {error}", err=True)
        return False
    return True


def spread_frames(path: Path, count: int) -> list[Image.Image]:
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        return [frames[int((n + 0.5) * len(frames) / count)].to_image() for n in range(count)]


def vpdq(test: Sequence[Path], train: Sequence[Path]) -> Settings:
    import vpdq

    def hashes(path: Path) -> np.ndarray:
        features = vpdq.computeHash(str(path), seconds_per_hash=0.25, thread_count=1)
        return np.array([np.unpackbits(np.frombuffer(bytes.fromhex(f.hex), np.uint8)) for f in features])

    # The package hashes and leaves matching to the caller. Its usual quality filter is left out, because
    # it would drop whole clips of plain scenes.
    nearest = list(nearest_bits(*([hashes(path) for path in side] for side in (test, train))))
    mean = np.array([distances.mean(axis=0) for distances in nearest]) / 256
    yield "mean-distance", closeness(mean)
    for tolerance in (15, 31, 50):
        matched = np.array([(distances <= tolerance).mean(axis=0) for distances in nearest])
        # Many pairs match on every frame, and the distance breaks those ties.
        yield f"share-within-{tolerance}", closeness(1 - matched + mean / 100)


def tmk(test: Sequence[Path], train: Sequence[Path]) -> Settings:
    from perception.hashers import TMKL1, TMKL2, PHashF, tools

    class FrameHasher(PHashF):
        """TMK's default one has no hash for a blank frame, and TMK then fails."""

        def _compute(self, image: np.ndarray) -> np.ndarray:
            found = super()._compute(image)
            return np.zeros(self.hash_length, np.float32) if found is None else found

    frame_hasher = FrameHasher(hash_size=16, exclude_first_term=True, freq_shift=1)
    hashers = TMKL1(frame_hasher), TMKL2(frame_hasher)

    def hashes(path: Path) -> list[np.ndarray]:
        found = tools.compute_synchronized_video_hashes(
            str(path), dict(enumerate(hashers)), hash_format="vector"
        )
        return [np.nan_to_num(np.float32(found[level])) for level in range(2)]

    (test_1, test_2), (train_1, train_2) = (
        map(np.array, zip(*map(hashes, side), strict=True)) for side in (test, train)
    )
    yield "level-1", closeness(cosine_distances(test_1, train_1))
    # The package's level 2 distance is a mean of cosines over its periods. Pair by pair it takes hours.
    periods = zip(*(np.split(side, len(hashers[1].T), axis=1) for side in (test_2, train_2)), strict=True)
    distances = np.mean([cosine_distances(*period) for period in periods], axis=0)
    np.testing.assert_allclose(distances[0, 0], hashers[1].compute_distance(test_2[0], train_2[0]), atol=1e-3)
    yield "level-2", closeness(distances)


def imagehash(test: Sequence[Path], train: Sequence[Path]) -> Settings:
    import imagehash

    kinds = {
        "phash-8": (imagehash.phash, 8),
        "phash-16": (imagehash.phash, 16),
        "dhash-16": (imagehash.dhash, 16),
    }

    def hashes(path: Path) -> dict[str, np.ndarray]:
        frames = [frame.convert("L") for frame in spread_frames(path, 8)]
        return {
            name: np.array([f(x, size).hash.ravel() for x in frames]) for name, (f, size) in kinds.items()
        }

    sides = [[hashes(path) for path in side] for side in (test, train)]
    for name in kinds:
        ours, theirs = (np.array([clip[name] for clip in side]) for side in sides)
        yield (
            f"{name}-nearest-frame",
            closeness(np.array([d.mean(0) + 1 for d in nearest_bits(ours, theirs)])),
        )
        whole = (side.reshape(len(side), 1, -1) for side in (ours, theirs))
        yield f"{name}-in-order", closeness(np.concatenate(list(nearest_bits(*whole))) + 1)


def dinov2(test: Sequence[Path], train: Sequence[Path]) -> Settings:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    mean, spread = np.float32(
        [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]
    )  # ImageNet's, as in its training.

    @torch.inference_mode()
    def embed(path: Path) -> np.ndarray:
        pixels = np.float32([frame.resize((112, 112)) for frame in spread_frames(path, 4)]) / 255
        return model(torch.from_numpy((pixels - mean) / spread).permute(0, 3, 1, 2)).pooler_output.numpy()

    ours, theirs = (np.array([embed(path) for path in side]) for side in (test, train))
    for name, pair in {"mean": (ours.mean(1), theirs.mean(1)), "in-order": (ours, theirs)}.items():
        scores = closeness(cosine_distances(*pair))
        yield name, scores
        # Copy detection with embeddings usually takes off what a query scores against its other neighbours.
        yield f"{name}-normalised", scores - np.sort(scores)[:, -LISTED:-1].mean(axis=1, keepdims=True)


PEERS = {"vpdq": vpdq, "tmk": tmk, "imagehash": imagehash, "dinov2": dinov2}
PACKAGES = {"tmk": "perception", "dinov2": "transformers"}


@click.command(help=__doc__)
@click.argument("split", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@click.argument("peer", type=click.Choice(list(PEERS)))
def main(split: Path, out: Path, peer: str) -> None:
    test, train = (sorted(filter(is_video, (split / side).iterdir())) for side in ("test", "train"))
    out.mkdir(parents=True, exist_ok=True)
    for setting, scores in PEERS[peer](test, train):
        with (out / f"{peer} {setting}.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["test", "train", "score"])
            for clip, row in zip(test, scores, strict=True):
                best = np.argsort(-row, kind="stable")[:LISTED]
                table.writerows((clip.name, train[at].name, float(row[at])) for at in best)
    package = PACKAGES.get(peer, peer)
    record = {"package": f"{package} {version(package)}", "cpu_seconds": round(time.process_time())}
    (out / f"{peer}.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main()
