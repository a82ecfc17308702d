"""Where a command's results go. It replaces only what the same command wrote and nobody has changed."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import msgspec

from lineage_audit.errors import AuditError
from lineage_audit.files import refuse_inside, replacing, require_writable, set_aside, write_text, writing_to

MANIFEST = ".lineage-audit-files.json"
OUTDATED = "outdated"
# These have file names in common, and a loader must not be handed one's lists for the other's.
RIVALS = {"scan": "split", "split": "scan"}


class Manifest(msgspec.Struct):
    files: dict[str, dict[str, str]]
    """By command, and then by name within the folder: the SHA-256 of what was written, or "" if unknown."""
    schema: int = 2


class OutputFolder:
    """Opening one moves the previous run's files to `outdated/`, where they stay until this run succeeds.

    Open it before anything that may fail, so that no failure leaves an earlier result looking current.
    """

    def __init__(self, path: str | Path, command: str, inputs: Iterable[object] = ()) -> None:
        """The paths among `inputs` are what the user gave the run to read."""
        self.path, self._command = Path(path), command
        named = chain.from_iterable(one if isinstance(one, list | tuple) else [one] for one in inputs)
        self._inputs = [Path(given) for given in named if isinstance(given, str | os.PathLike)]
        if self.path.exists() and not self.path.is_dir():
            raise AuditError(f"{self.path} is a file; --out takes a folder")
        refuse_inside(self.path, self._inputs, "--out")
        written = self._manifest().files
        if any((self.path / name).exists() for name in written.get(RIVALS.get(command, ""), ())):
            raise AuditError(f"{self.path} holds the files of `{RIVALS[command]}`; choose another --out")
        self._refuse_inputs(self._written())
        with writing_to(self.path, "--out"):
            self._withdraw()

    def prepare(self, roots: Iterable[Path], reserved: Iterable[str] = ()) -> None:
        """Call once the datasets are open, with their `roots`, and before any long work.

        `reserved` are names such as `train.txt`. A file of the user's by such a name is likely to be in use.
        """
        self._inputs += roots
        refuse_inside(self.path, self._inputs, "--out")
        for name in reserved:
            if os.path.lexists(self.path / name):
                raise AuditError(
                    f"{self.path / name} was not written by lineage-audit and would be lost; "
                    "choose another --out"
                )
        require_writable(self.path, "--out")

    @contextmanager
    def writing(self, last: str = "") -> Iterator[Path]:
        """Yield a scratch folder whose files then move in. The file `last` says that the others are there."""
        with writing_to(self.path, "--out"), tempfile.TemporaryDirectory(".writing", ".", self.path) as made:
            yield (scratch := Path(made))
            new = {p.relative_to(scratch).as_posix(): _digest(p) for p in scratch.rglob("*") if p.is_file()}
            self._refuse_inputs(new)
            written = self._written()
            for name in new:
                self._make_room(name, written)
            self._record(written | new)
            for name in sorted(new, key=lambda name: name == last):
                (scratch / name).replace(self.path / name)
            for name in [name for name in written if name.startswith(f"{OUTDATED}/")]:
                self._clear(name, written)
                self._prune(name)
                del written[name]
            self._record(written | new)

    def _withdraw(self) -> None:
        written = self._written()
        if not (current := [name for name in written if not name.startswith(f"{OUTDATED}/")]):
            return
        moved = {}
        for name in current:
            if self._is_unchanged(name, written):
                self._make_room(f"{OUTDATED}/{name}", written)
                moved[f"{OUTDATED}/{name}"] = written[name]
                # Another run of the same command may have been quicker.
                with suppress(FileNotFoundError):
                    (self.path / name).replace(self.path / OUTDATED / name)
            else:
                self._clear(name, written)
            self._prune(name)
            del written[name]
        self._record(written | moved)

    def _make_room(self, name: str, written: dict[str, str]) -> None:
        for folder in (self.path / parent for parent in reversed(Path(name).parents[:-1])):
            if folder.is_symlink() or folder.is_file():
                set_aside(folder)
            folder.mkdir(exist_ok=True)
        self._clear(name, written)

    def _clear(self, name: str, written: dict[str, str]) -> None:
        with suppress(FileNotFoundError):
            if self._is_unchanged(name, written):
                (self.path / name).unlink()
            elif os.path.lexists(self.path / name):
                set_aside(self.path / name)

    def _prune(self, name: str) -> None:
        """Remove the folders above a file, as far as they are empty."""
        for folder in Path(name).parents[:-1]:
            with suppress(OSError):
                (self.path / folder).rmdir()

    def _is_unchanged(self, name: str, written: dict[str, str]) -> bool:
        path = self.path / name
        return name in written and path.is_file() and not path.is_symlink() and _digest(path) == written[name]

    def _manifest(self) -> Manifest:
        try:
            found = msgspec.convert(json.loads((self.path / MANIFEST).read_bytes()), Manifest | list[str])
        except (OSError, ValueError, RecursionError, msgspec.ValidationError):
            return Manifest({})
        if isinstance(found, list):  # Schema 1 gave only the names.
            return Manifest({"split" if "split.json" in found else "scan": dict.fromkeys(found, "")})
        return found

    def _written(self) -> dict[str, str]:
        """The folder may have come from someone else, so its manifest cannot reach outside it."""
        inside, files = self.path.resolve(), self._manifest().files.get(self._command, {})
        return {
            name: digest
            for name, digest in files.items()
            if Path(name).name not in ("", "..") and (inside / name).parent.resolve().is_relative_to(inside)
        }

    def _record(self, written: dict[str, str]) -> None:
        manifest = Manifest(self._manifest().files | {self._command: dict(sorted(written.items()))})
        write_text(self.path / MANIFEST, json.dumps(msgspec.structs.asdict(manifest), indent=1) + "\n")

    def _refuse_inputs(self, names: Iterable[str]) -> None:
        inputs = {given.resolve() for given in self._inputs}
        for name in names:
            path = (self.path / name).resolve()
            if inputs.intersection([path, *path.parents]):
                raise AuditError(
                    f"{self.path / name} is an input of this run, and would be replaced; "
                    "choose another --out, or copy it elsewhere first"
                )


class OutputFile:
    """A result that is one file. `is_ours` tells an unchanged one of the same command by its content."""

    def __init__(self, path: str | Path, roots: Iterable[Path], is_ours: Callable[[Path], bool]) -> None:
        self.path, self._is_ours = Path(path), is_ours
        refuse_inside(self.path, roots, "--out")
        if self.path.exists() and not self.path.is_file():
            raise AuditError(f"{self.path} exists and is not a file; --out takes a file's name")
        require_writable(self.path.parent, "--out")

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch path, which becomes the file once the block succeeds."""
        with writing_to(self.path, "--out"), replacing(self.path) as scratch:
            yield scratch
            if self.path.exists() and self.path.stat().st_size and not self._is_ours(self.path):
                set_aside(self.path)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
