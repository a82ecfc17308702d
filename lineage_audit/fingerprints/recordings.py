"""Stores the states and actions that clips record, as fingerprints with no pictures."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from lineage_audit.datasets import Clip
from lineage_audit.datasets.names import counted
from lineage_audit.datasets.places import ahead
from lineage_audit.datasets.places.remembered import remembering
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Signal
from lineage_audit.detectors.states import FEWEST_STEPS
from lineage_audit.errors import UnreadableClipError
from lineage_audit.fingerprints.catalogue import Catalogue, Entry
from lineage_audit.fingerprints.library import Library
from lineage_audit.fingerprints.packing import pack
from lineage_audit.runtime.guard import guarded
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of

BATCH = 128

Job = tuple[Clip, Entry | None]


def recordings(catalogue: Catalogue, signals: Sequence[Signal], session: Session) -> list[Entry]:
    """They are read on every scan: a table can change while its video does not."""
    if catalogue.recordings is None:
        catalogue.recordings = _read_all(catalogue, signals, session) if catalogue.recorded else []
    return catalogue.recordings


def add_unfilmed(catalogue: Catalogue, signals: Sequence[Signal], session: Session) -> None:
    """A clip without views enters the catalogue by its recording."""
    if not (clips := {clip.id for clip in catalogue.recorded if not clip.views}):
        return
    if all(signal.filmed for signal in signals):
        cause = "it has no camera images, and its states are left out (see --detectors, or index --states)"
        catalogue.unchecked |= dict.fromkeys(clips - catalogue.unchecked.keys(), cause)
        return
    catalogue.entries += [entry for entry in recordings(catalogue, signals, session) if entry.clip in clips]
    catalogue.entries.sort(key=lambda entry: entry[:3])


def _read_all(catalogue: Catalogue, signals: Sequence[Signal], session: Session) -> list[Entry]:
    views = catalogue.clips()
    jobs: list[Job] = [(clip, views[clip.id][0]) for clip in catalogue.recorded if clip.id in views]
    jobs += [(clip, None) for clip in catalogue.recorded if not clip.views]
    entries, read = [], partial(_read, session.cache_file, signals)
    for batch in session.batches(f"Reading {catalogue.split} states", read, jobs, BATCH):
        fresh = {}
        for (clip, entry), result in batch:
            if not isinstance(result, bytes):
                cause = result or "the reader crashed"
                catalogue.unchecked.setdefault(clip.id, f"its recorded states cannot be read: {cause}")
                continue
            key = key_of("recording", hashlib.sha256(result).hexdigest())
            entries.append(Entry(clip.id, entry.camera if entry else "", key))
            fresh[key] = result
        session.cache.put([item for item in fresh.items() if item[0] not in session.cache])
    return sorted(entries)


def _read(cache_file: Path, signals: Sequence[Signal], batch: list[Job]) -> list[bytes | str]:
    """For each clip, its packed recording or the cause of its having none."""
    results: list[bytes | str] = []
    with Library.open([cache_file], signals) as library, remembering(cache_file.parent):
        tables_of = (getattr(clip.states, "__self__", None) for clip, _ in batch)
        ahead.peek(table.path for table in tables_of if hasattr(table, "path"))  # type: ignore[union-attr]
        for clip, entry in batch:
            loaders = {"states": clip.states, "actions": clip.actions}
            try:
                with guarded():
                    tables = {name: np.asarray(load(), "<f4") for name, load in loaders.items() if load}
            except UnreadableClipError as error:
                results.append(str(error))
                continue
            if len(tables) == 2 and np.array_equal(tables["states"], tables["actions"]):
                del tables["states"]
            steps = max(map(len, tables.values()))
            if not entry and steps < FEWEST_STEPS:
                results.append(f"it has no camera images, and only {counted(steps, 'step')}")
                continue
            seconds = library[entry.key].duration if entry else steps / clip.step_rate
            results.append(pack(_recording(tables, seconds, signals)))
    return results


def _recording(tables: dict[str, np.ndarray], seconds: float, signals: Sequence[Signal]) -> Fingerprint:
    """It has a sample for each step, and lasts as long as the clip."""
    steps = np.arange(max(1, *map(len, tables.values())), dtype=np.int32)
    attempted = {signal.name: signal for signal in signals if not signal.filmed}
    arrays = {name: signal.of_tables(tables) for name, signal in attempted.items()}
    return Fingerprint((len(steps), 1, 1), steps, steps * seconds / len(steps), attempted, arrays)
