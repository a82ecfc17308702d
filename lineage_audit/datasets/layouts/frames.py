"""Folders of numbered pictures, one folder a clip."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Clip
from lineage_audit.datasets.decoding.decoder import FALLBACK_FRAME_RATE
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import digest_text, open_file, stamp_of
from lineage_audit.datasets.names import NUMBER, label_of, natural_key
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError

# Up to this many sequences in a folder are one clip's cameras or passes (`img_`, `flow_x_`, `flow_y_`).
MAX_VIEWS = 4


@dataclass(frozen=True, slots=True)
class FrameFiles(Pictures):
    folder: Path
    files: str
    """The names in order, joined by "/". One string takes a quarter of the memory of a tuple of them."""
    frame_rate: float
    name: str = ""

    def stamp(self) -> str:
        stamps = []
        for name in self.pictures():
            try:
                stamps.append(stamp_of(f"{self.folder}{os.sep}{name}"))
            except UnreadableClipError:
                stamps.append(name)  # The other frames can still be compared.
        return f"{self.folder.absolute()}:{digest_text(stamps)}:{self.frame_rate}"

    def pictures(self) -> Sequence[Any]:
        return self.files.split("/")

    def read(self, picture: str) -> bytes:
        with open_file(self.folder / picture) as file:
            limits.check_amount(os.fstat(file.fileno()).st_size, limits.MAX_PIECE_BYTES)
            return file.read()


def sequences(names: Iterable[str]) -> dict[str, list[str]]:
    """Numbered pictures in order, by what their names have in common: `img_*.jpg`."""
    numbered = {name: pieces for name in names if len(pieces := NUMBER.split(name)) > 1}
    # The counter is the last number, unless that only tells a few cameras apart, as in `0001_cam2.png`.
    lasts = {pieces[-2] for pieces in numbered.values()}
    befores = {pieces[-4] for pieces in numbered.values() if len(pieces) > 3}
    counter = -4 if len(lasts) <= MAX_VIEWS < len(befores) else -2
    found: dict[str, list[str]] = {}
    for name in sorted(numbered, key=natural_key):
        pieces = numbered[name]
        pieces[counter if len(pieces) > 3 else -2] = "*"
        pieces[-1] = pieces[-1].lower()
        found.setdefault("".join(pieces), []).append(name)
    if len(found) > len(numbered) / 2:  # Names that hold a time or a hash have nothing in common.
        return {"*": sorted(numbered, key=natural_key)}
    return found


def clips(source: Source, names: Iterable[str], numbers: range | None = None) -> list[Clip]:
    """The clips that a folder's pictures make, from the frames with these `numbers` if given."""
    found = sequences(names)
    if numbers is not None:
        found = {
            pattern: kept
            for pattern, files in found.items()
            if (kept := [name for name in files if int(NUMBER.findall(name)[-1]) in numbers])
        }
    rate = source.options.frame_rate or FALLBACK_FRAME_RATE
    views = [
        FrameFiles(source.path, "/".join(files), rate, pattern if len(found) > 1 else "")
        for pattern, files in found.items()
    ]
    # Sequences in the dataset's own folder, or many of them, or ones of unlike length, are separate clips.
    lengths = [len(files) for files in found.values()]
    if len(views) == 1 or (source.id and 0 < len(views) <= MAX_VIEWS and max(lengths) - min(lengths) <= 1):
        return [Clip(source.id or source.path.resolve().name, tuple(views), label_of(source.id))]
    return [Clip(id_ := source.id_of(view.name), (view,), label_of(id_)) for view in views]
