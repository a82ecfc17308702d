"""Writes simulated splits to disk."""

import os
import secrets
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from lineage_audit.errors import AuditError
from lineage_audit.simulate import records
from lineage_audit.simulate.backgrounds import read_image
from lineage_audit.simulate.encoding import encode
from lineage_audit.simulate.lineage import Planned, Settings, plan
from lineage_audit.simulate.rendering import render, sense

DEVELOPMENT = "development"
_PICTURES = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")


def write_split(
    out: Path,
    settings: Settings,
    *,
    development: bool = True,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Planned]:
    """Fill the new or empty folder `out`, and return the main split's clips. A failure leaves it empty."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise AuditError(f"{out}: already exists and is not an empty folder; choose another")
    for path in settings.backgrounds:
        read_image(str(path), settings.size, settings.size)

    scratch = out / f".unfinished-{secrets.token_hex(4)}"
    parts = {"main": scratch} | ({DEVELOPMENT: scratch / DEVELOPMENT} if development else {})
    plans = {part: plan(settings, part) for part in parts}
    try:
        jobs = []
        for part, folder in parts.items():
            _write_records(folder, plans[part], settings, part)
            jobs += [partial(_write_clip, folder, clip, settings.size) for clip in plans[part]]
        with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
            try:
                for done, _ in enumerate(pool.map(lambda job: job(), jobs), 1):
                    progress(done, len(jobs))
            finally:
                pool.shutdown(cancel_futures=True)
        for entry in sorted(scratch.iterdir()):
            entry.rename(out / entry.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return plans["main"]


def find_backgrounds(folder: Path) -> tuple[Path, ...]:
    """The picture files in and under a folder."""
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in _PICTURES}
    paths = (path for path in folder.rglob("*") if not path.name.startswith(".") and path.is_file())
    if found := tuple(sorted(path for path in paths if path.suffix.lower() in suffixes)):
        return found
    raise AuditError(f"{folder}: no pictures found; backgrounds may be {', '.join(_PICTURES)}")


def _write_records(folder: Path, clips: Sequence[Planned], settings: Settings, part: str) -> None:
    for side in ("train", "test"):
        (folder / side).mkdir(parents=True)
    records.write_lineage(folder, clips, settings, part)
    records.write_truth(folder, clips)
    records.write_states(folder, clips, settings.size)


def _write_clip(folder: Path, clip: Planned, size: int) -> None:
    frames = render(clip.event, clip.look, size)
    encode(frames[clip.look.shown(len(frames))], folder / clip.id, clip.look.crf, clip.look.rate)
    if name := records.sensor_file(clip):
        (folder / name).parent.mkdir(exist_ok=True)
        np.savez_compressed(folder / name, schema=records.SCHEMA, **vars(sense(clip.event, clip.look, size)))
