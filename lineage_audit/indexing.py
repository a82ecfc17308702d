"""Writes a dataset's fingerprints to one file, which others can scan against without the videos."""

from pathlib import Path
from typing import NamedTuple

from lineage_audit.datasets import DEFAULT_OPTIONS, DatasetSource, ReadOptions
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.index_file import is_index, write_index
from lineage_audit.report.folder import refuse_within
from lineage_audit.runtime.session import Session, cache_folder, in_session, refuse_inside
from lineage_audit.runtime.workers import start_workers
from lineage_audit.scanning.sides import WHOLE, catalogue_of, open_side, protected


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
    cache: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    read_options: ReadOptions = DEFAULT_OPTIONS,
    progress: bool = False,
) -> Index:
    """Fingerprint every clip of a dataset. The file `out` can then stand in for it in `scan`."""
    path, source = Path(out), open_side(dataset, read_options)
    roots = protected([source], dataset, read_options)
    refuse_within(path, roots)
    refuse_inside(cache_folder(cache), roots, "--cache")
    if path.is_dir() or (path.exists() and path.stat().st_size and not is_index(path)):
        raise AuditError(f"{path} exists and is not an index; name a new file, such as --out train.lineage")

    def job(session: Session) -> Index:
        catalogue = catalogue_of(source, WHOLE, session)
        if not catalogue.entries:
            clip, cause = next(iter(catalogue.unchecked.items()))
            raise AuditError(f"{catalogue.name}: no clip could be read ({clip}: {cause})")
        if catalogue.recorded:
            catalogue.notes.append("an index holds no recorded states, so only pictures are compared with it")
        write_index(catalogue, path, session)
        return Index(path, len(catalogue.clips()), catalogue.digest(), catalogue.unchecked, catalogue.notes)

    return in_session(job, cache_folder(cache), start_workers(workers, scheduler), progress)
