"""What the stages of a scan share: the cache, the workers and the progress display."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import platformdirs
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.packing import VERSION
from lineage_audit.runtime.store import Store, is_damage
from lineage_audit.runtime.workers import Result, Task, Workers

T = TypeVar("T")


@dataclass
class Session:
    cache_file: Path
    cache: Store
    workers: Workers
    display: Progress

    @contextmanager
    def bar(self, description: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield the function that advances a progress bar."""
        bar = self.display.add_task(description, total=total, visible=total > 0)
        yield lambda steps: self.display.advance(bar, steps)

    def run(self, description: str, work: Callable[[Task], Result], tasks: list[Task]) -> Iterator[Result]:
        """Run tasks that must all succeed. Results come in the order of the tasks."""
        early: dict[int, Result] = {}
        given = 0
        with self.bar(description, len(tasks)) as advance:
            for (number, _), result in self.workers.run(partial(_numbered, work), deque(enumerate(tasks))):
                if result is None:
                    raise AuditError(
                        f"{description}: a worker died twice; if memory is short, lower --workers"
                    )
                advance(1)
                early[number] = result
                while given in early:
                    yield early.pop(given)
                    given += 1


def _numbered(work: Callable[[Task], Result], task: tuple[int, Task]) -> Result:
    return work(task[1])


def cache_folder(cache: str | Path | None) -> Path:
    return Path(cache) if cache else platformdirs.user_cache_path("lineage-audit")


def refuse_inside(path: Path, roots: Iterable[Path], option: str) -> None:
    for root in roots:
        if path.resolve().is_relative_to(root.resolve()):
            raise AuditError(
                f"{path} is inside the dataset {root}, which is never written to; change {option}"
            )


def in_session(job: Callable[[Session], T], cache: Path, workers: Workers, progress: bool) -> T:
    """Run a job. If the cache turns out to be damaged, start again with an empty one."""
    cache.mkdir(parents=True, exist_ok=True)
    file = cache.absolute() / f"fingerprints-v{VERSION}.sqlite"
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())

    def attempt() -> T:
        display = Progress(*columns, console=console, disable=not progress, refresh_per_second=2)
        with workers, display, Store.open(file, write=True) as store:
            workers.require([file], "the cache; put --cache on shared storage")
            return job(Session(file, store, workers, display))

    try:
        try:
            return attempt()
        except Exception as error:
            if not is_damage(error):
                raise
        for damaged in (file, file.with_name(f"{file.name}-journal")):
            damaged.unlink(missing_ok=True)
        return attempt()
    except sqlite3.Error as error:
        raise AuditError(
            f"{file}: {error}; free some space, or choose another folder with --cache"
        ) from error
