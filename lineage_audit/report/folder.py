"""An output folder that holds the files of one run, and loses nothing else."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from lineage_audit.errors import AuditError
from lineage_audit.files import write_text

MANIFEST = ".lineage-audit-files.json"


class OutputFolder:
    def __init__(self, path: str | Path, roots: Sequence[Path], inputs: Iterable[str | Path | None] = ()):
        """`roots` hold the datasets, and `inputs` are the other files that the run reads."""
        self.path = Path(path)
        self._inputs = {Path(given).resolve() for given in (*roots, *inputs) if given}
        refuse_within(self.path, roots)
        if self.path.exists() and not self.path.is_dir():
            raise AuditError(f"{self.path} is a file; --out takes a folder")
        self._refuse_inputs(self._written())
        self.path.mkdir(parents=True, exist_ok=True)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        """For names such as `train.txt`, which a file of the user's own may have."""
        written = self._written()
        for name in names:
            if name not in written and (self.path / name).exists():
                raise AuditError(
                    f"{self.path / name} was not written by lineage-audit and would be lost; "
                    "choose another --out"
                )

    @contextmanager
    def replacing(self, last: str) -> Iterator[Path]:
        """Yield a scratch folder whose files then replace those of the previous run.

        The file `last` goes first and comes last, so that it never stands beside another run's files.
        """
        with tempfile.TemporaryDirectory(dir=self.path, prefix=".writing-") as scratch:
            yield Path(scratch)
            new = [
                path.relative_to(scratch).as_posix() for path in Path(scratch).rglob("*") if path.is_file()
            ]
            self._refuse_inputs(new)
            for name in [last, *self._written()]:
                (self.path / name).unlink(missing_ok=True)
                for folder in Path(name).parents[:-1]:
                    with suppress(OSError):
                        (self.path / folder).rmdir()
            write_text(self.path / MANIFEST, json.dumps(sorted(new)) + "\n")
            for name in sorted(new, key=lambda name: name == last):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).replace(self.path / name)

    def _written(self) -> list[str]:
        """The folder may have come from someone else, so its list cannot reach outside it."""
        try:
            names = json.loads((self.path / MANIFEST).read_bytes())
            inside = self.path.resolve()
            return [name for name in names if (inside / name).resolve().is_relative_to(inside)]
        except (OSError, ValueError, TypeError):
            return []

    def _refuse_inputs(self, names: Iterable[str]) -> None:
        inside = self.path.resolve()
        for name in names:
            path = (inside / name).resolve()
            if self._inputs.intersection([path, *path.parents]):
                raise AuditError(
                    f"{self.path / name} is an input of this run, and would be replaced; "
                    "choose another --out, or copy it elsewhere first"
                )


def refuse_within(out: Path, roots: Iterable[Path]) -> None:
    for root in roots:
        if out.resolve().is_relative_to(root.resolve()):
            what = "the current folder" if root.resolve() == Path.cwd() else root
            beside = root.resolve().parent / (out.name or "lineage-report")
            raise AuditError(
                f"{out} would be inside the dataset ({what}), which is never written to; "
                f"name a place outside it, such as --out {beside}"
            )
