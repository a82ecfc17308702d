"""The files that say what a simulated split holds: truth.csv, lineage.json and states.npz."""

import csv
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Final, Literal
from zipfile import BadZipFile

import msgspec
import numpy as np

from lineage_audit.errors import AuditError
from lineage_audit.simulate.events import Event
from lineage_audit.simulate.lineage import Planned, Settings
from lineage_audit.simulate.looks import Look
from lineage_audit.version import __version__

SCHEMA: Final = 1
LINEAGE = "lineage.json"
STATES = "states.npz"
_EVENT_ARRAYS = ("positions", "velocities", "radii", "masses", "actions", "screen")


@dataclass(frozen=True)
class TrueStates:
    """A clip's event, and where its camera shows the objects, whether or not something hides them."""

    event: Event
    centres: np.ndarray
    """(frame, object, xy) pixels, y down; the centre of the top left pixel is (0, 0)."""
    radii: np.ndarray
    """(frame, object) pixels."""


class RecordedClip(msgspec.Struct, frozen=True):
    clip: str
    """train/NAME or test/NAME."""
    family: str
    relationship: str | None
    source: str | None
    """For a nearby clip, its neighbour."""
    look_kind: str
    look: Look
    sensors: str | None


class Lineage(msgspec.Struct, frozen=True):
    """What lineage.json holds."""

    schema: Literal[1]
    version: str
    part: str
    settings: Settings
    world: dict[str, Any]
    clips: list[RecordedClip]


def sensor_file(clip: Planned) -> str | None:
    """Where the exact depth, segmentation and point cloud behind a depth video go."""
    return f"sensors/{Path(clip.name).stem}.npz" if clip.look.render_pass == "depth" else None


def write_truth(folder: Path, clips: Sequence[Planned]) -> None:
    with (folder / "truth.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["test", "relationship", "kind", "family", "source"])
        for clip in clips:
            if clip.side == "test":
                kind = clip.look_kind if clip.relationship == "rerender" else clip.relationship
                # `source` lists clips of the same event, which a nearby clip's neighbour is not.
                source = None if clip.relationship == "nearby" else clip.source
                table.writerow([clip.name, clip.relationship, kind, clip.family, source])


def write_lineage(folder: Path, clips: Sequence[Planned], settings: Settings, part: str) -> None:
    recorded = [
        RecordedClip(
            clip.id,
            clip.family,
            clip.relationship,
            clip.source and f"train/{clip.source}",
            clip.look_kind,
            clip.look,
            sensor_file(clip),
        )
        for clip in clips
    ]
    world = asdict(settings.make_world())  # type: ignore[call-overload]
    record = Lineage(SCHEMA, __version__, part, settings, world, recorded)
    (folder / LINEAGE).write_bytes(msgspec.json.encode(record, enc_hook=_plain) + b"\n")


def _plain(value: np.generic | Path) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)


def read_lineage(split: Path) -> Lineage:
    """The settings of a simulated split, and each clip's family and look."""
    path = Path(split, LINEAGE)
    try:
        return msgspec.json.decode(path.read_bytes(), type=Lineage, dec_hook=lambda kind, text: kind(text))
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        raise AuditError(f"{path}: not the lineage record of a simulated split ({error})") from error


def write_states(folder: Path, clips: Sequence[Planned], size: int) -> None:
    centres, radii = zip(*(clip.look.camera.project(clip.event, size) for clip in clips), strict=True)
    arrays = {
        name: np.array([getattr(clip.event, name) for clip in clips])
        for name in _EVENT_ARRAYS
        if getattr(clips[0].event, name) is not None
    }
    arrays |= {"pixel_centres": np.array(centres), "pixel_radii": np.array(radii)}
    ids = [clip.id for clip in clips]
    np.savez_compressed(folder / STATES, schema=SCHEMA, clips=ids, allow_pickle=False, **arrays)


def read_states(split: Path) -> dict[str, TrueStates]:
    """The true states of a simulated split, by "train/NAME" or "test/NAME"."""
    path = split / STATES
    try:
        with np.load(path) as file:
            arrays = dict(file)
        if arrays["schema"] != SCHEMA:
            raise AuditError(f"{path}: schema {arrays['schema']}, but this version reads {SCHEMA}")
        states = {}
        for row, clip in enumerate(arrays["clips"].tolist()):
            fields = {name: arrays[name][row] for name in _EVENT_ARRAYS if name in arrays}
            if "screen" in fields:
                fields["screen"] = tuple(fields["screen"].tolist())
            states[clip] = TrueStates(
                Event(**fields), arrays["pixel_centres"][row], arrays["pixel_radii"][row]
            )
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise AuditError(f"{path}: not the states of a simulated split ({error})") from error
    return states
