"""MCAP files and ROS bags, as their own libraries write them."""

import base64
import json

import av
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from lineage_audit.datasets import ReadOptions, open_dataset
from tests.datasets.making import footage, ids, picture, read, sent, shows, upright, write, write_video

RED = footage() * np.array([1, 0, 0], np.uint8)
START = 1_700_000_000


def write_bag(path, topics, **options):
    """`topics` gives each one's type and the fields of its messages, which are stamped 0.1 s apart."""
    old = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if old else Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg("std_msgs/Header header\nuint8[] data", "lab/msg/Blob"))
    compression = options.pop("compression", None)
    writer = rosbag1.Writer(path) if old else rosbag2.Writer(path, version=9, **options)
    if compression:
        writer.set_compression(compression, rosbag2.CompressionFormat.ZSTD)
    with writer:
        for topic, (kind, messages) in topics.items():
            connection = writer.add_connection(topic, kind, typestore=store)
            for number, fields in enumerate(messages):
                stamp = store.types["builtin_interfaces/msg/Time"](START + number // 10, number % 10 * 10**8)
                header = store.types["std_msgs/msg/Header"](*[number] * old, stamp, "")
                serialize = store.serialize_ros1 if old else store.serialize_cdr
                writer.write(connection, 5000 + number, serialize(store.types[kind](header, **fields), kind))
    return path


def raw(frames, encoding):
    size = {
        "height": frames.shape[1],
        "width": frames.shape[2],
        "step": frames[0, 0].nbytes,
        "is_bigendian": 0,
    }
    return "sensor_msgs/msg/Image", [
        size | {"encoding": encoding, "data": np.frombuffer(frame.tobytes(), np.uint8)} for frame in frames
    ]


def compressed(contents, form="jpeg"):
    return "sensor_msgs/msg/CompressedImage", [
        {"format": form, "data": np.frombuffer(c, np.uint8)} for c in contents
    ]


def joints(value):
    fields = {
        "name": ["a", "b"],
        "position": np.full(2, value),
        "velocity": np.zeros(0),
        "effort": np.zeros(0),
    }
    return "sensor_msgs/msg/JointState", [fields] * 12


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.bag", {}),
        ("a #1?", {}),
        ("a", {"storage_plugin": rosbag2.StoragePlugin.MCAP}),
        ("a", {"compression": rosbag2.CompressionMode.MESSAGE}),
    ],
)
def test_a_bag_is_one_clip_with_its_cameras_and_joints(tmp_path, name, options):
    topics = {
        "/front": compressed(picture(frame, "JPEG") for frame in footage(1)),
        "/wrist": raw(RED[..., ::-1], "bgr8"),
        "/joint_states": joints(1.0),
        "/joint_command": joints(2.0),
    }
    plain = write_bag(tmp_path / ("a.bag" if name == "a.bag" else "a"), topics, **options)
    plain.rename(tmp_path / name)
    dataset = open_dataset(tmp_path)
    assert (ids(dataset), dataset.unreadable) == ([name], {})
    clip = sent(dataset.clips[0])
    front, wrist = clip.views
    assert (shows(front, footage(1)), shows(wrist, RED)) == (True, True)
    assert front.digest() != wrist.digest()
    assert [frame.time for frame in wrist.frames(span=(1, 2))] == pytest.approx([1, 1.1])
    assert (clip.states().tolist(), clip.actions().tolist()) == ([[1, 1]] * 12, [[2, 2]] * 12)


def test_depth_bayer_yuv_and_video_topics(tmp_path):
    grey = footage()[..., 0]
    with av.open(write_video(tmp_path / "v.h264", g="4", bf="0")) as video:
        packets = [bytes(packet) for packet in video.demux() if packet.size]
    depth = grey.astype(np.uint16) * 257
    topics = {
        "/bayer": raw(grey.repeat(2, 1).repeat(2, 2), "bayer_rggb8"),
        "/depth": raw(depth, "16UC1"),
        "/packed": compressed((bytes(12) + picture(frame) for frame in depth), "16UC1; compressedDepth png"),
        "/video": compressed(packets, "h264"),
        "/yuv": raw(np.stack([grey * 0, grey], 3), "yuv422"),
        "/z_late": compressed(packets[2:], "h264"),
    }
    *views, late = open_dataset(write_bag(tmp_path / "a.bag", topics)).clips[0].views
    assert [shows(view, footage()) for view in views] == [True] * 5
    assert shows(late, footage()[4:])
    assert [frame.time for frame in late.frames()][:2] == pytest.approx([0, 0.1])


def test_what_a_bag_holds_and_is_not_read_is_unchecked(tmp_path):
    contents = [picture(frame, "JPEG") for frame in footage()]
    topics = {
        "/front": compressed([*contents[:-1], b"noise"]),
        "/odd": raw(footage(), "nv24"),
        "/blob": ("lab/msg/Blob", [{"data": np.zeros(9, np.uint8)}]),
    }
    path = write_bag(tmp_path / "a.bag", topics)
    write(tmp_path / "cut.bag", path.read_bytes()[:5000])
    dataset = open_dataset(tmp_path)
    assert dataset.unreadable.keys() == {"a.bag/blob", "cut.bag"}
    (frames, cause), (_, odd) = map(read, dataset.clips[0].views)
    assert (len(frames), cause) == (11, "1 of its messages cannot be read (it is not a picture)")
    assert "nv24" in odd
    (clip,) = open_dataset(path, ReadOptions(ignore=["blob", "odd"])).clips
    assert [view.name for view in clip.views] == ["/front"]


def write_mcap(path, encoding, **options):
    fields = [
        {"name": "data", "number": 2, "type": "TYPE_BYTES"},
        {"name": "format", "number": 3, "type": "TYPE_STRING"},
    ]
    described = descriptor_pb2.FileDescriptorProto(
        name="a.proto",
        package="foxglove",
        syntax="proto3",
        message_type=[{"name": "CompressedImage", "field": fields}],
    )
    kind = message_factory.GetMessages([described])["foxglove.CompressedImage"]
    schema = descriptor_pb2.FileDescriptorSet(file=[described]).SerializeToString()
    with path.open("wb") as file:
        writer = McapWriter(file, chunk_size=1000, **options)
        writer.start()
        writer.add_metadata("episode", {"task": "pour"})
        form = ("protobuf", schema) if encoding == "protobuf" else ("jsonschema", b"{}")
        channel = writer.register_channel(
            "cam", encoding, writer.register_schema("foxglove.CompressedImage", *form)
        )
        for number, content in enumerate(map(picture, footage())):
            as_json = json.dumps({"format": "png", "data": base64.b64encode(content).decode()}).encode()
            data = kind(data=content, format="png").SerializeToString() if encoding == "protobuf" else as_json
            writer.add_message(channel, number * 10**8, data, 0)
        writer.finish()
    return path


@pytest.mark.parametrize(("encoding", "options"), [("protobuf", {}), ("json", {"use_chunking": False})])
def test_mcap_with_foxgloves_messages(tmp_path, encoding, options):
    (clip,) = open_dataset(write_mcap(tmp_path / "a.mcap", encoding, **options)).clips
    assert shows(clip.views[0], footage())
    assert (clip.label, read(clip.views[0])[0][-1].time) == ("pour", pytest.approx(1.1))


def test_an_interrupted_mcap_is_unchecked_and_still_compared(tmp_path):
    whole = write_mcap(tmp_path / "a.mcap", "protobuf").read_bytes()
    dataset = open_dataset(write(tmp_path / "a.mcap", whole[: len(whole) // 2]))
    assert "cut off" in dataset.unreadable["a.mcap"]
    frames = upright(read(dataset.clips[0].views[0])[0])
    assert 0 < len(frames) < 12
    assert np.array_equal(frames, footage()[: len(frames)])
