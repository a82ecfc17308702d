"""Times listing and reading each dataset layout, small and large, and decoding against plain PyAV.

    python benchmarks/layouts.py [--large 20000] [--rows 3000000] [--only NAME] [FOLDER_OF_VIDEOS ...]

Figures are CPU time on one core. A layout scales if its cost per clip is the same at both sizes.
"""

import argparse
import gzip
import io
import json
import os
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import av
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import robot_layouts
from PIL import Image

from lineage_audit.datasets import Clip, open_dataset
from lineage_audit.datasets.decoding.video import VideoFile

SMALL = 200
FRAMES, SIDE, RATE = 32, 128, 10
# Raw frames are smaller, so that the large datasets fit on any disk.
RAW_FRAMES, RAW_SIDE = 8, 32
CLIPS_READ = 100
EPISODES_PER_FILE = 1000
REPEATS = 5


def footage(length: int, side: int, seed: int = 0) -> np.ndarray:
    """(frame, row, column, colour): a square sliding over a background of the seed's own shade."""
    frames = np.full((length, side, side, 3), seed * 97 % 200, np.uint8)
    for step, frame in enumerate(frames):
        frame[side // 4 : side // 2, step : step + side // 4] = 255
    return frames


def encode(frames: np.ndarray) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=RATE)
        stream.height, stream.width = frames.shape[1:3]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())
    return file.getvalue()


def videos(root: Path, count: int, video: bytes) -> Path:
    for index in range(count):
        (root / f"{index}.mp4").write_bytes(video)
    return root


def csv_list(root: Path, count: int, video: bytes) -> Path:
    path = videos(root, count, video) / "list.csv"
    path.write_text("path,label\n" + "".join(f"{index}.mp4,a\n" for index in range(count)))
    return path


def webdataset(root: Path, count: int, video: bytes) -> Path:
    with tarfile.open(root / "shard.tar", "w") as shard:
        for index in range(count):
            info = tarfile.TarInfo(f"{index}.mp4")
            info.size = len(video)
            shard.addfile(info, io.BytesIO(video))
    return root


def gzipped_tar(root: Path, count: int, video: bytes) -> Path:
    plain = webdataset(root, count, video) / "shard.tar"
    (root / "shard.tar.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
    plain.unlink()
    return root


def zipped(root: Path, count: int, video: bytes) -> Path:
    with zipfile.ZipFile(root / "videos.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for index in range(count):
            archive.writestr(f"{index}.mp4", video)
    return root


def embedded_parquet(root: Path, count: int, video: bytes) -> Path:
    cells = [{"bytes": video, "path": f"{index}.mp4"} for index in range(count)]
    pq.write_table(pa.table({"video": cells}), root / "a.parquet", row_group_size=100, use_dictionary=False)
    return root


def phyworld(root: Path, count: int, video: bytes, filled: bool = True) -> Path:
    with h5py.File(root / "a.hdf5", "w") as file:
        for start in range(0, count, 10_000):
            rows, name = min(10_000, count - start), f"{start // 10_000:05d}"
            batch = file.create_dataset(f"video_streams/{name}", (rows,), h5py.vlen_dtype(np.uint8))
            file.create_dataset(f"position_streams/{name}", (rows, FRAMES, 2, 2), np.float32)
            for row in range(rows * filled):
                batch[row] = np.frombuffer(video, np.uint8)
    return root


def lerobot_v3(root: Path, count: int, video: bytes) -> Path:
    joined = root / "videos/top/chunk-000/file-000.mp4"
    for folder in (joined.parent, root / "meta/episodes/chunk-000", root / "data/chunk-000"):
        folder.mkdir(parents=True)
    with av.open(io.BytesIO(video)) as source, av.open(str(joined), "w") as container:
        original = source.streams.video[0]
        stream = container.add_stream_from_template(original)
        packets = [packet for packet in source.demux() if packet.size]
        for episode in range(min(count, EPISODES_PER_FILE)):
            for packet in packets:
                copy, shift = av.Packet(bytes(packet)), episode * original.duration
                copy.pts, copy.dts, copy.duration = packet.pts + shift, packet.dts + shift, packet.duration
                copy.is_keyframe, copy.time_base, copy.stream = packet.is_keyframe, packet.time_base, stream
                container.mux(copy)
    index = np.arange(count)
    files, places = np.divmod(index, EPISODES_PER_FILE)
    for file in range(files[-1] + 1):
        if file:
            os.link(joined, joined.with_name(f"file-{file:03d}.mp4"))
        steps = index[files == file].repeat(FRAMES)
        table = pa.table({"episode_index": steps, "action": [[0.0] * 7] * len(steps)})
        pq.write_table(table, root / f"data/chunk-000/file-{file:03d}.parquet")
    episodes = {"episode_index": index, "length": [FRAMES] * count}
    episodes["videos/top/from_timestamp"] = places * FRAMES / RATE
    for prefix in ("data", "videos/top"):
        episodes |= {f"{prefix}/chunk_index": 0 * index, f"{prefix}/file_index": files}
    pq.write_table(pa.table(episodes), root / "meta/episodes/chunk-000/file-000.parquet")
    features = {"top": {"dtype": "video"}, "action": {"dtype": "float32"}}
    (root / "meta/info.json").write_text(
        json.dumps({"codebase_version": "v3.0", "fps": RATE, "features": features})
    )
    return root


def robomimic(root: Path, count: int, video: bytes) -> Path:
    with h5py.File(root / "a.hdf5", "w") as file:
        for index in range(count):
            file[f"data/demo_{index}/obs/agentview"] = footage(RAW_FRAMES, RAW_SIDE)
            file[f"data/demo_{index}/actions"] = np.zeros((RAW_FRAMES, 7))
    return root


def time_first_npy(root: Path, count: int, video: bytes, save: Callable[..., None] = np.save) -> Path:
    save(root / "a", np.stack([footage(RAW_FRAMES, RAW_SIDE, seed)[..., 0] for seed in range(count)], 1))
    return root


def compressed_npz(root: Path, count: int, video: bytes) -> Path:
    return time_first_npy(root, count, video, np.savez_compressed)


def frame_folders(root: Path, count: int, video: bytes) -> Path:
    picture = io.BytesIO()
    Image.fromarray(footage(1, RAW_SIDE)[0]).save(picture, "JPEG")
    for index in range(count):
        (root / str(index)).mkdir()
        for step in range(RAW_FRAMES):
            (root / f"{index}/img_{step:05d}.jpg").write_bytes(picture.getvalue())
    return root


def cpu_seconds(job: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def read_clips(clips: list[Clip]) -> None:
    """Everything that a scan asks of a clip."""
    for clip in clips:
        for view in clip.views:
            view.stamp(), view.digest(), sum(1 for _ in view.frames())
        if clip.states:
            clip.states()


def plain_decoding(paths: list[Path]) -> None:
    for path in paths:
        with av.open(str(path)) as container:
            container.streams.video[0].thread_count = 1
            sum(1 for _ in container.decode(video=0))


def our_decoding(paths: list[Path], faithful: bool) -> None:
    for path in paths:
        sum(1 for _ in VideoFile(path).frames(faithful))


def compare_decoding(name: str, paths: list[Path]) -> None:
    jobs = [(plain_decoding, paths), (our_decoding, paths, True), (our_decoding, paths, False)]
    plain, faithful, fast = np.min([[cpu_seconds(*job) for job in jobs] for _ in range(REPEATS)], axis=0)
    print(f"| {name} | {1e3 * plain / len(paths):.2f} | {faithful / plain:.2f}× | {fast / plain:.2f}× |")


def time_layout(make: Callable[..., Path], count: int, content: bytes | np.ndarray) -> tuple[float, float]:
    """Microseconds a clip to list, and milliseconds a clip to read."""
    with tempfile.TemporaryDirectory() as scratch:
        path = make(Path(scratch), count, content)
        clips = open_dataset(path).clips
        assert len(clips) == count
        read_clips(clips[-1:])  # What is paid once a file stays out of the cost per clip.
        return cpu_seconds(open_dataset, path) / count * 1e6, cpu_seconds(
            read_clips, clips[-CLIPS_READ:]
        ) / CLIPS_READ * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--large", type=int, default=20_000, help="clips in the large datasets")
    parser.add_argument(
        "--rows", type=int, default=3_000_000, help="rows of the PhyWorld file that is only listed"
    )
    parser.add_argument("--only", action="append", help="time only this layout; may be repeated")
    arguments = parser.parse_args()
    video = encode(footage(FRAMES, SIDE))

    print("| Videos | Plain PyAV, ms a clip | Ours, faithful | Ours, default |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        compare_decoding(
            f"{SIDE}×{SIDE}, {FRAMES} frames", list(videos(Path(scratch), SMALL, video).iterdir())
        )
    for folder in arguments.folders:
        compare_decoding(folder.name, sorted(folder.glob("*.mp4"))[:CLIPS_READ])

    sizes = f"{SMALL} / {arguments.large:,} clips"
    print(f"\n| Layout | Listing, µs a clip ({sizes}) | Reading, ms a clip ({sizes}) |\n|---|---|---|")
    layouts = [videos, csv_list, webdataset, gzipped_tar, zipped, embedded_parquet, phyworld, lerobot_v3]
    for make in [*layouts, robomimic, time_first_npy, compressed_npz, frame_folders, *robot_layouts.LAYOUTS]:
        if arguments.only and make.__name__ not in arguments.only:
            continue
        content = footage(RAW_FRAMES, RAW_SIDE) if make in robot_layouts.LAYOUTS else video
        small, large = (time_layout(make, count, content) for count in (SMALL, arguments.large))
        print(
            f"| {make.__name__} | {small[0]:.0f} / {large[0]:.0f} | {small[1]:.2f} / {large[1]:.2f} |",
            flush=True,
        )

    with tempfile.TemporaryDirectory() as scratch:
        seconds = cpu_seconds(open_dataset, phyworld(Path(scratch), arguments.rows, video, filled=False))
    print(f"\nListing {arguments.rows:,} PhyWorld rows takes {seconds:.1f} s.")


if __name__ == "__main__":
    main()
