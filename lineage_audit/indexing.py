"""Writes a dataset's fingerprints to one file, which others can scan against without the videos."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from lineage_audit.datasets import DEFAULT_OPTIONS, DatasetSource, ReadOptions
from lineage_audit.detectors.registry import QUICK, SIGNALS, signals_of
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.index_file import HEADER, is_index, write_index
from lineage_audit.fingerprints.index_store import reading_index
from lineage_audit.fingerprints.recordings import recordings
from lineage_audit.fingerprints.sides import WHOLE, catalogue_of, listing, open_side, protected
from lineage_audit.runtime.outputs import OutputFile
from lineage_audit.runtime.session import Session, run_job
from lineage_audit.runtime.store import explained
from lineage_audit.scanning.search.stored import store_search_keys
from lineage_audit.screening import INDEX_GAP


class Index(NamedTuple):
    path: Path
    clips: int
    digest: str
    """The one that reports give for this dataset, whether they read the videos or the index."""
    unchecked: dict[str, str]
    """The cause for each clip that could not be read in full. Scans against the index list them too."""
    notes: list[str]


def index(
    dataset: DatasetSource,
    out: str | Path,
    *,
    states: bool = False,
    quick: bool = False,
    gap: float = INDEX_GAP,
    cache: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    read_options: ReadOptions = DEFAULT_OPTIONS,
    progress: bool = False,
) -> Index:
    """Fingerprint every clip of a dataset. The file `out` can then stand in for it in `scan`.

    With `states`, it also holds the states and actions that the clips record, for anyone to read.
    `quick` keeps only key frames, and decodes between those that are more than `gap` seconds apart.
    """
    if quick and states:
        raise AuditError("a quick index holds only key frames; give --quick or --states, not both")
    if not 1 <= gap <= 3600:
        raise AuditError(f"the gap between key frames is from 1 to 3,600 seconds, not {gap:g}")
    with listing(cache, dataset):
        path, source = Path(out), open_side(dataset, read_options)
    roots = protected([source], dataset, read_options)
    file = OutputFile(path, roots, is_ours=_has_header)
    if path.exists() and path.stat().st_size and not is_index(path):
        raise AuditError(f"{path} exists and is not an index; name a new file, such as --out train.lineage")

    def job(session: Session) -> Index:
        signals = signals_of(QUICK) if quick else [s for s in SIGNALS if states or s.filmed]
        catalogue = catalogue_of(source, WHOLE, session, signals, gap=gap * quick)
        if not catalogue.entries:
            clip, cause = next(iter(catalogue.unchecked.items()))
            raise AuditError(f"{catalogue.name}: no clip could be read ({clip}: {cause})")
        if states:
            recordings(catalogue, SIGNALS, session)
        elif catalogue.unfilmed():
            raise AuditError(f"{catalogue.name}: some of its clips have only recorded states; pass --states")
        elif catalogue.recorded or catalogue.recordings:
            catalogue.recordings = []
            catalogue.notes.append(
                "the index was made without --states, so only pictures are compared with it"
            )
        with file.writing() as scratch, explained(path, "--out"):
            write_index(catalogue, scratch, session, partial(store_search_keys, catalogue, session))
        return Index(path, len(catalogue.clips()), catalogue.digest(), catalogue.unchecked, catalogue.notes)

    return run_job(job, roots, cache, workers, scheduler, progress)


def _has_header(path: Path) -> bool:
    """Any database, and any file with our suffix, passes for an index until it is opened."""
    try:
        with reading_index(path) as store:
            return HEADER in store
    except AuditError:
        return False
