"""The files that say what a simulated split holds: truth.csv, lineage.json and states.npz."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from lineage_audit.errors import AuditError
from lineage_audit.simulate.events import Event
from lineage_audit.simulate.lineage import Planned, Settings
from lineage_audit.version import __version__

SCHEMA = 1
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
    record = {
        "schema": SCHEMA,
        "version": __version__,
        "part": part,
        "settings": asdict(settings),
        "world": asdict(settings.make_world()),  # type: ignore[call-overload]
        "clips": [
            {
                "clip": clip.id,
                "family": clip.family,
                "relationship": clip.relationship,
                "source": clip.source and f"train/{clip.source}",
                "look_kind": clip.look_kind,
                "look": asdict(clip.look),
                "sensors": sensor_file(clip),
            }
            for clip in clips
        ],
    }
    (folder / "lineage.json").write_text(json.dumps(record, default=str) + "\n", encoding="utf-8")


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
