"""Says which features of an RLDS episode are its cameras, states, actions and task, and reads them."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import ArrayView, find_axes, may_hold_frames
from lineage_audit.datasets.clip import View
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stills import StillDecoder
from lineage_audit.datasets.names import PICTURE_SIGNATURE, VIDEO_SIGNATURE
from lineage_audit.datasets.tfrecord import Feature
from lineage_audit.errors import UnreadableClipError

STATE = re.compile(r"(.*/)?observation/(.*_)?(state|proprio|joint_pos(itions?)?|qpos)")
TASK = re.compile(r"(.*/)?(natural_)?(language_)?instruction|label")


class Spec(NamedTuple):
    """One leaf of `features.json`."""

    name: str
    depth: int
    """How many sequences it is inside. The steps of an episode are one."""
    shape: tuple[int, ...]
    """Of one step, with -1 for a length that varies."""
    dtype: np.dtype
    encoding: str
    """`picture`, `text`, or how a tensor is stored: `none`, `bytes` or `zlib`."""


def _specs(node: dict[str, Any], name: str = "", depth: int = 0) -> Iterator[Spec]:
    """Before 4.5, TensorFlow Datasets wrote `type` and `content` where it now writes a class and a field."""
    kind = (node.get("pythonClassName") or node.get("type") or "").rpartition(".")[2]
    body = node.get("content") or next((value for value in node.values() if isinstance(value, dict)), {})
    if "featuresDict" in node or kind == "FeaturesDict":
        for key, inner in body.get("features", body).items():
            yield from _specs(inner, f"{name}/{key}".lstrip("/"), depth)
    elif "feature" in body:
        yield from _specs(body["feature"], name, depth + (kind != "Optional"))
    else:
        sides = body.get("shape", [])
        shape = tuple(
            int(side or -1) for side in (sides.get("dimensions", []) if isinstance(sides, dict) else sides)
        )
        dtype = body.get("dtype", "uint8" if kind in ("Image", "Video") else "string")
        if kind in ("Image", "Video"):
            yield Spec(name, depth + (kind == "Video"), shape[-3:], np.dtype(dtype), "picture")
        elif dtype in ("string", "str", "object") and kind != "ClassLabel":
            yield Spec(name, depth, shape, np.dtype(object), "text")
        elif kind != "ClassLabel":
            yield Spec(
                name,
                depth,
                shape,
                np.dtype(dtype.replace("bfloat16", "uint16")),
                body.get("encoding") or "none",
            )


class Schema:
    def __init__(self, features: dict[str, Any]) -> None:
        self.specs = sorted(_specs(features), key=lambda spec: spec.name)
        tables = [
            s for s in self.specs if s.depth == 1 and s.dtype.kind in "biuf" and s.encoding != "picture"
        ]
        tables = [spec for spec in tables if len(spec.shape) < 2 and -1 not in spec.shape]
        self.actions = [spec for spec in tables if re.fullmatch(r"(steps/)?actions?(/.*)?", spec.name)]
        self.states = sorted((s for s in tables if STATE.fullmatch(s.name)), key=lambda s: len(s.name))[:1]
        self.task = next(
            (s.name for s in self.specs if s.encoding == "text" and TASK.fullmatch(s.name)), None
        )
        self._videos: list[str] | None = None

    def learn_from(self, shard: Path) -> None:
        """A feature of strings may hold encoded pictures or a video, which only its content shows."""
        if self._videos is not None:
            return
        videos = []
        for at, spec in enumerate(self.specs):
            if spec.encoding == "text" and spec.depth < 2:
                try:
                    head = b"".join(Feature(shard, 0, spec.name).values(most=1))
                except (UnreadableClipError, TypeError):
                    continue
                if PICTURE_SIGNATURE.match(head):
                    self.specs[at] = spec._replace(dtype=np.dtype(np.uint8), encoding="picture")
                elif VIDEO_SIGNATURE.match(head):
                    videos.append(spec.name)
        self._videos = videos

    def views(self, shard: Path, record: int, rate: float) -> tuple[View, ...]:
        return tuple(
            view for spec in self.specs if (view := _view(Feature(shard, record, spec.name), spec, rate))
        )

    def unread(self) -> dict[str, str]:
        """The cause for each feature that may hold video, and is no view."""
        names = [
            spec.name
            for spec in self.specs
            if not _view(Feature(Path(), 0, spec.name), spec, 1) and _may_move(spec)
        ]
        cause = "this feature may hold frames, in a form that is not read; if it holds none, pass --ignore"
        return dict.fromkeys(names + (self._videos or []), cause)


def _view(feature: Feature, spec: Spec, rate: float) -> View | None:
    name = spec.name.removeprefix("steps/").removeprefix("observation/")
    if spec.depth != 1 or spec.encoding == "text":
        return None
    if spec.encoding == "picture" and spec.dtype.kind != "f":
        return StepPictures(feature, rate, name)
    axes = None if -1 in spec.shape else find_axes((2, *spec.shape), spec.dtype, 0)
    return ArrayView(Steps(feature, spec), axes, rate, name=name) if axes and axes.clip is None else None


def _may_move(spec: Spec) -> bool:
    if spec.encoding in ("picture", "text"):
        return spec.encoding == "picture" and spec.depth > 0
    sides = [limits.MAX_FRAMES if side < 0 else side for side in spec.shape]
    # Outside the steps, (H, W, 3) is one picture, such as a goal.
    return may_hold_frames((*[2] * spec.depth, *sides), spec.dtype) and (
        spec.depth > 0 or sides[-1] > 4 or len(sides) > 3
    )


@dataclass(frozen=True, slots=True)
class StepPictures(Pictures):
    feature: Feature
    frame_rate: float
    name: str

    def stamp(self) -> str:
        return f"{self.feature.stamp()}:{self.frame_rate}"

    def pictures(self) -> Sequence[Any]:
        return list(self.feature.values())


@dataclass(frozen=True, slots=True)
class Steps:
    """A feature as an array whose first axis is the step."""

    feature: Feature
    spec: Spec

    def stamp(self) -> str:
        return self.feature.stamp()

    def load(self) -> np.ndarray:
        values, (_, _, shape, dtype, encoding) = self.feature.values(), self.spec
        if isinstance(values, list):
            size = math.prod(shape) * dtype.itemsize
            limits.check_amount(size * len(values), 8 * limits.MAX_PIECE_BYTES)
            if encoding == "zlib":
                values = [zlib.decompressobj().decompress(step, size) for step in values]
            elif encoding == "picture":  # Each float is stored as the four bytes of a pixel of a PNG.
                decoder = StillDecoder()
                values = [decoder.decode(step)[0].to_ndarray(format="rgba").tobytes() for step in values]
            values = np.frombuffer(b"".join(values), dtype)
        return values.astype(dtype, copy=False).reshape(-1, *shape)
