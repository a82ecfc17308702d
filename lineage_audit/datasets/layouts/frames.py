"""Folders of numbered pictures, one folder a clip."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from lineage_audit.datasets import harmless, limits
from lineage_audit.datasets.clip import Clip
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import digest_text, open_file, stamp_of
from lineage_audit.datasets.names import NUMBER, label_of, natural_key
from lineage_audit.datasets.places.ahead import Stretch
from lineage_audit.datasets.places.path import VirtualPath
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError

# Up to this many sequences in a folder are one clip's cameras or passes (`img_`, `flow_x_`, `flow_y_`).
MAX_VIEWS = 4
# Up to this many pictures for each video in a folder may be its thumbnails; more are frames.
MAX_THUMBNAILS = 3


@dataclass(frozen=True, slots=True)
class FrameFiles(Pictures):
    folder: Path
    files: str
    """The names in order, joined by "/". One string takes a quarter of the memory of a tuple of them."""
    frame_rate: float
    name: str = ""

    def stamp(self) -> str:
        stamps, local = [], not isinstance(self.folder, VirtualPath)
        for name in self.pictures():
            try:
                stamps.append(stamp_of(f"{self.folder}{os.sep}{name}" if local else self.folder / name))
            except UnreadableClipError:
                stamps.append(name)  # The other frames can still be compared.
        return f"{self.folder.absolute()}:{digest_text(stamps)}:{self.frame_rate}"

    def stretches(self) -> Iterator[Stretch]:
        return (Stretch(self.folder / name) for name in self.pictures())

    def pictures(self) -> Sequence[Any]:
        return self.files.split("/")

    def read(self, picture: str) -> bytes:
        with open_file(self.folder / picture) as file:
            limits.check_amount(file.seek(0, os.SEEK_END), limits.MAX_PIECE_BYTES)
            file.seek(0)
            return file.read()

    def numbers(self) -> range:
        """From the number in the first frame's name to that in the last's."""
        numbers = self._counters()
        return range(min(numbers), max(numbers) + 1)

    def numbered(self, numbers: range) -> "FrameFiles":
        return self._of(
            [name for name, n in zip(self.pictures(), self._counters(), strict=True) if n in numbers]
        )

    def during(self, start: float, end: float) -> "FrameFiles":
        first, stop = (round(min(seconds * self.frame_rate, 2**62)) for seconds in (start, end))
        return self._of(self.pictures()[first:stop])

    def _counters(self) -> list[int]:
        """Of the numbers in each name, the last one that changes."""
        numbers = [NUMBER.findall(name) for name in self.pictures()]
        pairs = zip(reversed(numbers[0]), reversed(numbers[-1]), strict=False)
        place = next((at for at, (first, last) in enumerate(pairs, 1) if first != last), 1)
        return [int(found[-min(place, len(found))]) for found in numbers]

    def _of(self, names: Sequence[str]) -> "FrameFiles":
        if not names:
            raise UnreadableClipError("the folder holds none of the listed frames")
        return replace(self, files="/".join(names))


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


def among(source: Source, pictures: list[str], videos: list[str]) -> list[str]:
    """Those of a folder's pictures that are frames, and neither thumbnails of its `videos` nor animations."""
    pictures = [name for name in pictures if NUMBER.search(name)]
    if videos:
        # A thumbnail shares its video's name, or its numbers.
        stems = {name.rpartition(".")[0] for name in videos}
        numbers = {tuple(NUMBER.findall(stem)) for stem in stems}
        others = [
            name
            for name in pictures
            if tuple(NUMBER.findall(name)) not in numbers
            and not any(name[:at] in stems for at, letter in enumerate(name) if not letter.isalnum())
        ]
        if len(pictures) - len(others) <= MAX_THUMBNAILS * len(videos):
            pictures = others if len(others) > MAX_THUMBNAILS else []

    def is_animated(name: str) -> bool:
        return harmless.is_animated(name, partial(open_file, source.path / name))

    # Opening every frame would cost more than all the rest of listing, so the first of each name speaks.
    firsts = {NUMBER.sub("", name): name for name in reversed(pictures)}
    if any(map(is_animated, firsts.values())):
        return [name for name in pictures if not is_animated(name)]
    return pictures


def clips(source: Source, names: Iterable[str], rate: float) -> list[Clip]:
    """The clips that a folder's numbered pictures make."""
    found = sequences(names)
    views = [
        FrameFiles(source.path, "/".join(files), rate, pattern if len(found) > 1 else "")
        for pattern, files in found.items()
    ]
    return clips_of(source, views)


def clips_of(source: Source, views: Sequence[Any]) -> list[Clip]:
    """Sequences in the dataset's own folder, or many of them, or of unlike length, are separate clips."""
    lengths = [len(view.pictures()) for view in views]
    if len(views) == 1 or (source.id and 0 < len(views) <= MAX_VIEWS and max(lengths) - min(lengths) <= 1):
        return [Clip(source.id or source.path.resolve().name, tuple(views), label_of(source.id))]
    return [Clip(id_ := source.id_of(view.name), (view,), label_of(id_)) for view in views]
