"""Opens a log of any of the formats as topics of decoded messages."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, NamedTuple, Protocol
from urllib.parse import quote

from lineage_audit.datasets.decoding.stored import open_file, read_head, reading
from lineage_audit.datasets.places.copies import local_copy
from lineage_audit.errors import UnreadableClipError

MCAP_MAGIC, ROS1_MAGIC = b"\x89MCAP0\r\n", b"#ROSBAG V"


class Topic(NamedTuple):
    name: str
    type: str
    definition: bytes
    """Of its type and of those inside it. Empty if the log has none."""
    encoding: str
    """Of its messages: `ros1`, `cdr`, `protobuf`, `json` or some other."""


class Log(Protocol):
    fault: str | None
    """Why the log is known not to be whole."""
    task: str | None

    def topics(self) -> list[Topic]:
        """Those that have messages."""

    def stored(self, topic: Topic) -> Iterator[tuple[int, bytes]]:
        """When each message was logged, in nanoseconds, and its bytes."""


@contextmanager
def open_log(path: Path) -> Iterator[Log]:
    """`path` is a file, or the folder of a ROS 2 bag."""
    import rosbags.rosbag1
    import rosbags.rosbag2

    with ExitStack() as stack:
        with reading():
            file = None if path.is_dir() else stack.enter_context(open_file(path))
            head = read_head(file) if file else b""
            log: Log
            if file and head.startswith(MCAP_MAGIC):
                log = _Mcap(file)
            elif head.startswith(ROS1_MAGIC) or path.suffix.lower() == ".bag":
                log = _Bag(stack.enter_context(rosbags.rosbag1.Reader(_Reached(path))), "ros1")
            else:
                log = _Bag(stack.enter_context(rosbags.rosbag2.Reader(_Reached(path))), "cdr")
        yield log


def messages(log: Log, topic: Topic) -> Iterator[tuple[int, Any]]:
    """A topic's messages, whose fields are attributes, and when each was logged."""
    with reading():
        decode, stored = _decoder(topic), log.stored(topic)
    while True:
        with reading():
            if (found := next(stored, None)) is None:
                return
            message = decode(found[1])
        yield found[0], message


class _Mcap:
    def __init__(self, file: BinaryIO) -> None:
        from mcap.reader import SeekingReader

        self.file, self.fault, self.task = file, None, None
        file.seek(-len(MCAP_MAGIC), 2)
        ended = file.read() == MCAP_MAGIC
        file.seek(0)
        self.reader = SeekingReader(file, validate_crcs=True)
        self.summary = self.reader.get_summary() if ended else None
        if not ended:
            self.fault = "the file is cut off, as when a recording is interrupted"
        for record in self.reader.iter_metadata() if self.summary and self.summary.metadata_indexes else ():
            self.task = self.task or record.metadata.get("task")
        if self.summary and not (self.summary.chunk_indexes and self.summary.channels):
            self.summary = None

    def topics(self) -> list[Topic]:
        if self.summary:
            counts = self.summary.statistics and self.summary.statistics.channel_message_counts
            channels = [c for c in self.summary.channels.values() if not counts or counts.get(c.id)]
            found = {_topic_of(self.summary.schemas.get(c.schema_id), c) for c in channels}
        else:
            found = {_topic_of(schema, channel) for schema, channel, _ in self._in_stored_order()}
        return sorted(found)

    def stored(self, topic: Topic) -> Iterator[tuple[int, bytes]]:
        found = self.reader.iter_messages([topic.name]) if self.summary else self._in_stored_order()
        return ((m.log_time, m.data) for schema, channel, m in found if _topic_of(schema, channel) == topic)

    def _in_stored_order(self) -> Iterator[tuple[Any, Any, Any]]:
        """For a file with no index. One that is known to be cut off gives what it has."""
        from mcap.reader import NonSeekingReader

        self.file.seek(0)
        with suppress(*[UnreadableClipError] * bool(self.fault)), reading():
            yield from NonSeekingReader(self.file, validate_crcs=True).iter_messages(log_time_order=False)


def _topic_of(schema: Any, channel: Any) -> Topic:
    return Topic(
        channel.topic, schema.name if schema else "", schema.data if schema else b"", channel.message_encoding
    )


class _Bag:
    def __init__(self, reader: Any, encoding: str) -> None:
        self.reader, self.encoding = reader, encoding
        self.fault: str | None = None
        custom = reader.storage.metadata.custom if encoding == "cdr" else None
        self.task: str | None = (custom or {}).get("task")

    def _topic_of(self, connection: Any) -> Topic:
        return Topic(connection.topic, connection.msgtype, connection.msgdef.data.encode(), self.encoding)

    def topics(self) -> list[Topic]:
        return sorted({self._topic_of(each) for each in self.reader.connections if each.msgcount})

    def stored(self, topic: Topic) -> Iterator[tuple[int, bytes]]:
        connections = [each for each in self.reader.connections if self._topic_of(each) == topic]
        return ((time, data) for _, time, data in self.reader.messages(connections))


class _Reached:
    """A path whose bytes `rosbags` reaches as all our others are reached."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getattr__(self, name: str) -> Any:
        return getattr(self.path, name)

    def __truediv__(self, name: Any) -> _Reached:
        return _Reached(self.path / name)

    def __str__(self) -> str:
        """SQLite takes this for an address, and hands it back unread."""
        return quote(str(local_copy(self.path) if self.path.suffix == ".db3" else self.path))

    def open(self, *_: Any, **__: Any) -> BinaryIO:
        return open_file(self.path)


@lru_cache(maxsize=64)
def _decoder(topic: Topic) -> Callable[[bytes], Any]:
    if topic.encoding in ("ros1", "cdr"):
        return _ros_decoder(topic)
    if topic.encoding == "protobuf":
        from google.protobuf import descriptor_pb2, message_factory

        files = descriptor_pb2.FileDescriptorSet.FromString(topic.definition).file
        return message_factory.GetMessages(list({file.name: file for file in files}.values()))[
            topic.type
        ].FromString
    if topic.encoding == "json":
        return lambda data: json.loads(data, object_hook=_json_message)
    raise UnreadableClipError(f"messages encoded as {topic.encoding} are not read")


def _json_message(fields: dict[str, Any]) -> SimpleNamespace:
    if isinstance(fields.get("data"), str):
        fields["data"] = base64.b64decode(fields["data"])
    return SimpleNamespace(**fields)


def _ros_decoder(topic: Topic) -> Callable[[bytes], Any]:
    from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

    package, _, name = topic.type.replace("/msg/", "/").partition("/")
    kind, text = f"{package}/msg/{name}", topic.definition.decode()
    # ROS 2 bags from before 2023 hold no definitions, and the standard ones are then all there is.
    types = get_typestore(Stores.EMPTY if text else Stores.LATEST)
    if "IDL: " in text:
        for piece in text.split("=" * 80 + "\n")[1:]:
            types.register(get_types_from_idl(piece.partition("\n")[2]))
    elif text:
        types.register(get_types_from_msg(text, kind))
    deserialize = types.deserialize_ros1 if topic.encoding == "ros1" else types.deserialize_cdr
    return lambda data: deserialize(data, kind)
