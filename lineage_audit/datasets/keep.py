"""Writes the clips to keep in the form that the user's own loader takes."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from lineage_audit.datasets.clip import Dataset
from lineage_audit.errors import AuditError
from lineage_audit.files import replacing, write_text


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
        # Names inside an archive are the user's text, and must not steer where a file goes.
        files = {
            target.joinpath(*(step for step in name.replace("\\", "/").split("/") if step != "..")): render
            for name, render in lists.items()
        }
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
