"""Writes robot datasets of any size for layouts.py. Each episode has the same `frames`, from one camera."""

import io
import json
import struct
from pathlib import Path

import h5py
import numpy as np
import zarr
from mcap.writer import Writer
from PIL import Image
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

EPISODES_PER_SHARD = 100
COMPRESSED = "sensor_msgs/msg/CompressedImage"


def _jpegs(frames: np.ndarray) -> list[bytes]:
    files = [io.BytesIO() for _ in frames]
    for frame, file in zip(frames, files, strict=True):
        Image.fromarray(frame).save(file, "JPEG")
    return [file.getvalue() for file in files]


def _field(number: int, content: bytes) -> bytes:
    length, varint = len(content), b""
    while length >= 0x80:
        length, varint = length >> 7, varint + bytes([length & 0x7F | 0x80])
    return bytes([number << 3 | 2]) + varint + bytes([length]) + content


def rlds(root: Path, count: int, frames: np.ndarray) -> Path:
    values = {"image": _jpegs(frames), "language_instruction": [b"pour"] * len(frames)}
    entries = [
        _field(1, f"steps/{name}".encode())
        + _field(2, _field(1, b"".join(_field(1, step) for step in steps)))
        for name, steps in values.items()
    ]
    example = _field(1, b"".join(_field(1, entry) for entry in entries))
    shards = count // EPISODES_PER_SHARD
    for shard in range(shards):
        record = struct.pack("<Q4x", len(example)) + example + bytes(4)
        (root / f"a-train.tfrecord-{shard:05d}-of-{shards:05d}").write_bytes(record * EPISODES_PER_SHARD)
    step = {
        "featuresDict": {"features": {"image": {"type": "Image"}, "language_instruction": {"type": "Text"}}}
    }
    features = {"featuresDict": {"features": {"steps": {"sequence": {"feature": step}}}}}
    (root / "features.json").write_text(json.dumps(features))
    split = {"name": "train", "shardLengths": [EPISODES_PER_SHARD] * shards}
    (root / "dataset_info.json").write_text(json.dumps({"name": "a", "splits": [split]}))
    return root


def replay_buffer(root: Path, count: int, frames: np.ndarray) -> Path:
    group = zarr.open_group(root, mode="w", zarr_format=2)
    group.create_array("meta/episode_ends", data=np.arange(1, count + 1) * len(frames))
    group.create_array("data/img", data=np.tile(frames, (count, 1, 1, 1)), chunks=frames.shape)
    return root


def _copies(first: Path, count: int) -> Path:
    content = first.read_bytes()
    for index in range(1, count):
        first.with_stem(str(index)).write_bytes(content)
    return first.parent


def _messages(frames: np.ndarray) -> tuple[list[bytes], str, str]:
    """In ROS 1's encoding, with the definition of their type and its checksum."""
    store = get_typestore(Stores.ROS1_NOETIC)
    header = store.types["std_msgs/msg/Header"](0, store.types["builtin_interfaces/msg/Time"](0, 0), "")
    messages = [store.types[COMPRESSED](header, "jpeg", np.frombuffer(j, np.uint8)) for j in _jpegs(frames)]
    return [bytes(store.serialize_ros1(m, COMPRESSED)) for m in messages], *store.generate_msgdef(COMPRESSED)


def mcap(root: Path, count: int, frames: np.ndarray) -> Path:
    messages, definition, _ = _messages(frames)
    with (root / "0.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        schema = writer.register_schema(COMPRESSED, "ros1msg", definition.encode())
        channel = writer.register_channel("/camera", "ros1", schema)
        for step, message in enumerate(messages):
            writer.add_message(channel, step * 10**8, message, 0)
        writer.finish()
    return _copies(root / "0.mcap", count)


def ros_bag(root: Path, count: int, frames: np.ndarray) -> Path:
    messages, definition, checksum = _messages(frames)
    with rosbag1.Writer(root / "0.bag") as writer:
        connection = writer.add_connection("/camera", COMPRESSED, msgdef=definition, md5sum=checksum)
        for step, message in enumerate(messages):
            writer.write(connection, step * 10**8, message)
    return _copies(root / "0.bag", count)


def _episodes(path: Path, count: int, frames: np.ndarray, group: str, camera: str) -> Path:
    with h5py.File(path, "w") as file:
        for index in range(count):
            file[f"{group}_{index}/{camera}"] = frames
            file[f"{group}_{index}/actions"] = np.zeros((len(frames), 7))
    return path


def maniskill(root: Path, count: int, frames: np.ndarray) -> Path:
    return _episodes(root / "a.h5", count, frames, "traj", "obs/sensor_data/base/rgb")


def minari(root: Path, count: int, frames: np.ndarray) -> Path:
    return _episodes(root / "main_data.hdf5", count, frames, "episode", "observations")


def physion(root: Path, count: int, frames: np.ndarray) -> Path:
    with h5py.File(root / "0.hdf5", "w") as file:
        for step, picture in enumerate(_jpegs(frames)):
            file[f"frames/{step:04d}/images/_img"] = np.frombuffer(picture, np.uint8)
    return _copies(root / "0.hdf5", count)


LAYOUTS = [rlds, replay_buffer, mcap, ros_bag, maniskill, minari, physion]
