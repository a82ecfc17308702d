"""The layouts, one module each. A module is imported only when a dataset calls for it.

To add one, write a module with a `read` function and name it below.
"""

import importlib
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.decoding.stored import HEAD_BYTES, open_file, read_head, reading
from lineage_audit.datasets.places.archives import PACKED_TARS, tar_in
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError


class FileLayout(NamedTuple):
    """A file that holds clips. Its module has `read(source) -> Dataset`."""

    module: str
    signature: bytes
    """A pattern for its first bytes."""
    suffixes: tuple[str, ...]
    """A file so named that lacks the signature is reported as damaged, not passed over."""


class FolderLayout(NamedTuple):
    """A folder that describes its clips. Its module has `read(source) -> Dataset | None`.

    The walk goes on to whatever the result's `covered` leaves out.
    """

    module: str
    markers: tuple[str, ...]
    """It is tried on folders that hold one of these."""


FILE_LAYOUTS = [
    FileLayout("hdf5", rb"(.{512})?\x89HDF\r\n\x1a\n", (".hdf5", ".h5", ".hdf")),
    FileLayout("webdataset", rb".{257}ustar", (".tar",)),
    FileLayout("npy", rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,200}\.npy", (".npy", ".npz")),
    FileLayout("log", rb"\x89MCAP0|#ROSBAG V", (".mcap", ".bag", ".db3")),
    FileLayout("embedded", rb"PAR1", (".parquet",)),
]
FOLDER_LAYOUTS = [
    FolderLayout("lerobot", ("meta",)),
    FolderLayout("videofolder", ("metadata.csv", "metadata.jsonl", "metadata.parquet")),
    FolderLayout("rlds", ("features.json",)),
    FolderLayout("replay_buffer", (".zgroup", ".zarray", "zarr.json", "replay_buffer.zarr")),
    FolderLayout("log", ("metadata.yaml",)),
    FolderLayout("minari_arrow", ("metadata.json",)),
]
HDF5_LAYOUTS = ["phyworld", "robomimic", "aloha", "maniskill", "minari", "physion"]
"""Each has `read(source, file) -> Dataset | None`."""

CONTAINER_SUFFIXES = {suffix for layout in FILE_LAYOUTS for suffix in layout.suffixes}


def load(module: str) -> Any:
    return importlib.import_module(f"{__name__}.{module}")


def read_folder(source: Source, holds: Callable[[str], bool]) -> Iterator[Dataset]:
    """The clips that a folder's own metadata describes. `holds` says whether a name is in the folder."""
    for layout in FOLDER_LAYOUTS:
        if any(map(holds, layout.markers)):
            reader = load(layout.module)
            try:
                with reading():
                    part = reader.read(source)
            except UnreadableClipError as error:
                part = Dataset(source.id, (), [], {f"{source.id or '.'}/": str(error)})
            if part:
                yield part


def read_container(source: Source) -> Dataset | None:
    """The clips in a file of one of the file layouts. None if it is some other file."""
    named = [layout for layout in FILE_LAYOUTS if source.path.suffix.lower() in layout.suffixes]
    try:
        if source.path.name.lower().endswith(PACKED_TARS):
            with reading():
                return load("webdataset").read(source._replace(path=tar_in(source.path)))
        with reading(), open_file(source.path) as file:
            head = read_head(file) if named else file.read(HEAD_BYTES)
        signed = [layout for layout in FILE_LAYOUTS if re.match(layout.signature, head, re.DOTALL)]
        if not signed + named:
            return None
        reader = load((signed + named)[0].module)
        with reading():
            return reader.read(source)
    except UnreadableClipError as error:
        return Dataset(source.id, (), [], {source.id: str(error)})
