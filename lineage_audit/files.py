"""Writes files whole or not at all, never into a dataset, and never over what is the user's."""

import hashlib
import itertools
import json
import logging
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lineage_audit.errors import AuditError
from lineage_audit.text import printable

# More than one block, since a file system may keep a tiny file in space that it has already reserved.
PROBE_BYTES = 16_384

log = logging.getLogger(__name__)


def refuse_inside(path: Path, roots: Iterable[Path], option: str) -> None:
    """`roots` hold the datasets, and `option` is the one that named `path`."""
    for root in roots:
        if path.resolve().is_relative_to(root.resolve()):
            what = "the current folder" if root.resolve() == Path.cwd() else root
            beside = root.resolve().parent / (path.name or "lineage-report")
            raise AuditError(
                f"{path} would be inside the dataset ({what}), which is never written to; "
                f"name a place outside it, such as {option} {beside}"
            )


@contextmanager
def writing_to(place: Path, option: str) -> Iterator[None]:
    """Names the place and its option when the disk is full, read-only or not the user's."""
    try:
        yield
    except OSError as error:
        raise cannot_write(place, error.strerror or str(error), option) from error


def cannot_write(place: Path, cause: str, option: str) -> AuditError:
    return AuditError(
        f"cannot write to {place}: {cause}; free some space or get permission, or choose another {option}"
    )


def require_writable(folder: Path, option: str) -> None:
    """Makes the folder and tries it, so that a long job does not fail at its end."""
    with writing_to(folder, option):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(PROBE_BYTES))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8. File names that are not valid Unicode keep their original bytes."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="surrogateescape", newline="")


def set_aside(path: Path) -> None:
    """Rename what may be the user's own, as `matches.csv` to `matches.kept-1.csv`, and say so."""
    names = (path.with_name(f"{path.stem}.kept-{number}{path.suffix}") for number in itertools.count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    log.warning(printable(f"{path} may hold work of yours, so it is kept as {kept.name}."))


def seal(path: Path) -> None:
    """Add a checksum to a file that holds a JSON object, by which it is later known to be unedited."""
    write_text(path, _sealed(path.read_text(encoding="utf-8")))


def is_sealed(path: Path) -> bool:
    try:
        text = path.read_text(encoding="utf-8")
        return _sealed(text) == text
    except (ValueError, AttributeError, RecursionError):
        return False


def _sealed(text: str) -> str:
    content = {name: value for name, value in json.loads(text).items() if name != "checksum"}
    checksum = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    return json.dumps(content | {"checksum": checksum}, indent=1) + "\n"
