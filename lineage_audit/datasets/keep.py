"""Writes the clips to keep in the form that the user's own loader takes, and reads that form back."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import msgspec

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.source import KeepList
from lineage_audit.errors import AuditError
from lineage_audit.files import replacing, write_text
from lineage_audit.tables import read_text


def write_keep_list(dataset: Dataset, ids: Iterable[str], folder: Path, stem: str) -> Path | None:
    """Write `folder/stem.<suffix>` and return it, or None if a plain list of ids is the loader's form.

    A dataset of several lists or containers gets the folder `folder/stem/`, with a file for each.
    """
    kept, lists = set(ids), dataset.keep_lists
    if len(lists) > 1:  # A split may draw on only some of a dataset's files.
        everything = dataset.ids()
        lists = {name: render for name, render in lists.items() if render(everything) != render(set())}
    if not lists:
        return None
    if len(lists) == 1:
        ((name, render),) = lists.items()
        target = folder / f"{stem}{PurePosixPath(name).suffix}"
        files = {target: render}
    else:
        target = folder / stem
        files = {_within(target, name): render for name, render in lists.items()}
    for root in dataset.roots:
        if target.resolve().is_relative_to(root.resolve()) or (
            len(files) > 1 and root.resolve().is_relative_to(target.resolve())
        ):
            raise AuditError(
                f"{target} would be written over or into the dataset {root}; choose another --out"
            )
    for path, render in files.items():
        if isinstance(content := render(kept), str):
            write_text(path, content)
        else:
            with replacing(path) as scratch:
                scratch.write_bytes(content)
    return target


def _within(folder: Path, name: str) -> Path:
    """Names inside an archive are the user's text, and must not steer where a file goes."""
    return folder.joinpath(*(step for step in name.replace("\\", "/").split("/") if step != ".."))


def read_keep_list(path: Path, whole: Dataset) -> Dataset | None:
    """The clips of `whole` that a file or folder from `write_keep_list` selects, if it is one."""
    forms = {name: form for name, form in whole.keep_lists.items() if isinstance(form, KeepList)}
    if path.is_dir():
        files = {name: file for name in whole.keep_lists if (file := _within(path, name)).is_file()}
        found = {name: _ids_in(file, forms.get(name)) for name, file in files.items()}
        if found and (unread := [name for name, ids in found.items() if ids is None]):
            raise AuditError(
                f"{files[unread[0]]}: not a selection of the clips of {whole.name}; scan it by itself"
            )
    else:
        found = {name: ids for name, form in forms.items() if (ids := _ids_in(path, form))}
        if len(found) > 1:
            raise AuditError(
                f"{path}: it may select from {' or '.join(sorted(found)[:2])}; pass that one as --root"
            )
    if not found:
        return None
    kept = {id_ for each in found.values() for id_ in each or ()}
    part = whole.select(kept, str(path))
    missing = dict.fromkeys(
        sorted(kept - part.ids()), f"{path.name} names it, but {whole.name} has no such clip"
    )
    return replace(part, unreadable=part.unreadable | missing, roots=(*whole.roots, path))


def _ids_in(file: Path, form: KeepList | None) -> list[str] | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError):
        return form.ids_in(read_text(file).lstrip("\ufeff")) if form else None
    return None
