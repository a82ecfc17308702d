"""A run: the cache, the workers and the progress display that its stages share."""

import logging
import sqlite3
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, ProgressColumn
from rich.progress import Task as Bar
from rich.text import Text

from lineage_audit.detectors import compiling
from lineage_audit.errors import OUT_OF_MEMORY, AuditError, is_out_of_memory
from lineage_audit.files import refuse_inside
from lineage_audit.runtime.cache import cache_folder, mend, usable_file
from lineage_audit.runtime.store import MissingValueError, Store, explained
from lineage_audit.runtime.usage import recording
from lineage_audit.runtime.workers import Result, Task, Workers, start_workers

T = TypeVar("T")

# A worker hands in what it has this often, which bounds the finished work that a kill can lose.
HAND_IN_SECONDS = 0.25
# With fewer, one worker would be left with the last batch while the others stood idle.
BATCHES_A_WORKER = 4
UNSHARED_CACHE = (
    "The cluster cannot see the cache or cannot write beside it, so it will decode the videos and this "
    "machine will compare them. With --cache on shared storage, it does both."
)

log = logging.getLogger(__name__)


class _Remarks(ProgressColumn):
    """Says what an unfinished bar is waiting for."""

    def render(self, task: Bar) -> Text:
        return Text("compiling the tracker, this once" * (not task.finished and compiling.is_under_way()))


@dataclass
class Session:
    cache_file: Path
    cache: Store
    workers: Workers
    display: Progress
    readers: Workers
    """Those that decode the datasets: the `workers`, or else a cluster that cannot see the cache."""

    @contextmanager
    def bar(self, description: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield the function that advances a progress bar. Later rounds of a stage lengthen its bar."""
        earlier = next((task for task in self.display.tasks if task.description == description), None)
        bar = earlier.id if earlier else self.display.add_task(description, total=0, visible=False)
        total += int(earlier.total or 0) if earlier else 0
        self.display.update(bar, total=total, visible=total > 0)
        yield lambda steps: self.display.advance(bar, steps)

    def batches(
        self,
        description: str,
        work: Callable[[list[Task]], Iterable[Result]],
        items: Sequence[Task],
        most: int = 1,
        workers: Workers | None = None,
    ) -> Iterator[list[tuple[Task, Result | None]]]:
        """Work on items in batches of at most `most`, and yield each batch's items with their results.

        `work` runs in a worker, and gives one result for each item, in order. If it is a generator, a slow
        batch is handed in by parts. A batch that crashes its worker is tried again item by item, and an
        item that crashes one all by itself has the result None. Batches come in no fixed order.
        """
        workers = workers or self.workers
        size = min(most, max(1, len(items) // (BATCHES_A_WORKER * workers.count)))
        queue = deque(list(items[start : start + size]) for start in range(0, len(items), size))
        with self.bar(description, len(items)) as advance:
            for batch, results in workers.run(partial(_for_a_while, work), queue):
                if results is None and len(batch) > 1:
                    queue.extend([item] for item in batch)
                    continue
                done: list[tuple[Task, Result | None]]
                done = [*zip(batch, results, strict=False)] if results else [(batch[0], None)]
                if rest := batch[len(done) :]:
                    queue.append(rest)
                advance(len(done))
                yield done

    def each(
        self, description: str, work: Callable[[Task], Result], items: Sequence[Task]
    ) -> Iterator[tuple[Task, Result | None]]:
        """As `batches`, one item at a time."""
        for (done,) in self.batches(description, partial(_on_each, work), items):
            yield done

    def run(self, description: str, work: Callable[[Task], Result], tasks: list[Task]) -> Iterator[Result]:
        """Run tasks that must all succeed. Results come in the order of the tasks."""
        early: dict[int, Result] = {}
        given = 0
        for (number, _), result in self.each(description, partial(_numbered, work), list(enumerate(tasks))):
            if result is None:
                raise AuditError(
                    f"{description}: a worker crashed twice; if memory is short, lower --workers"
                )
            early[number] = result
            while given in early:
                yield early.pop(given)
                given += 1


def _for_a_while(work: Callable[[list[Task]], Iterable[Result]], batch: list[Task]) -> list[Result]:
    due, results = time.monotonic() + HAND_IN_SECONDS, []
    for result in (made := work(batch)):
        results.append(result)
        if isinstance(made, Iterator) and time.monotonic() > due:
            break
    return results


def _on_each(work: Callable[[Task], Result], batch: list[Task]) -> list[Result]:
    return list(map(work, batch))


def _numbered(work: Callable[[Task], Result], task: tuple[int, Task]) -> Result:
    return work(task[1])


def run_job(
    job: Callable[[Session], T],
    roots: Iterable[Path] = (),
    cache: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> T:
    """Open a run on the datasets under `roots`, and do a job in it. The rest are `scan`'s arguments."""
    roots = list(roots)
    refuse_inside(folder := cache_folder(cache), roots, "--cache")
    pool, file = start_workers(workers, scheduler), usable_file(folder)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), _Remarks())

    def attempt() -> T:
        display = Progress(*columns, console=Console(stderr=True), disable=not progress, refresh_per_second=2)
        with (
            explained(file, "--cache"),
            pool,
            display,
            Store.open(file, write=True) as store,
            recording(store, roots),
        ):
            if pool.sees(file):
                return job(Session(file, store, pool, display, pool))
            log.warning(UNSHARED_CACHE)
            with Workers(workers) as local:
                return job(Session(file, store, local, display, pool))

    try:
        try:
            return attempt()
        except (sqlite3.Error, zlib.error, MissingValueError) as error:
            # A value also goes missing when another run has mended the cache.
            if not (mend(file) or isinstance(error, MissingValueError)):
                raise
        return attempt()
    except (MemoryError, ImportError) as error:
        if not is_out_of_memory(error):
            raise
        raise AuditError(OUT_OF_MEMORY) from error
