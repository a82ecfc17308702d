"""Runs tasks in other processes, so that one that crashes takes nothing else with it."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from pathlib import Path
from typing import Any, TypeVar

import loky

from lineage_audit.errors import OUT_OF_MEMORY, AuditError
from lineage_audit.runtime.processes import WORKER_ENVIRONMENT, perform, settle_in

Task = TypeVar("Task")
Result = TypeVar("Result")

# Outside Linux, also how long workers outlive a scan that was killed.
IDLE_SECONDS = 30


class Workers:
    """A pool of local processes."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or loky.cpu_count()
        self._executor: Any = None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._stop(at_once=kind is not None)

    def sees(self, path: Path) -> bool:
        try:
            self.require([path], "needed")
        except AuditError:
            return False
        return True

    def require(self, paths: Sequence[Path], what: str) -> None:
        """Raise if some worker cannot see these paths. Local ones always can."""

    def run(self, work: Callable[[Task], Result], tasks: deque[Task]) -> Iterator[tuple[Task, Result | None]]:
        """Yield each task with its result as it ends, or with None if it kills a worker all by itself.

        The caller may add to `tasks` meanwhile.
        """
        running: dict[Future, Task] = {}
        while tasks or running:
            while tasks and len(running) < 2 * self.count:
                task = tasks.popleft()
                running[self._submit(work, task)] = task
            done = wait(running, return_when=FIRST_COMPLETED).done
            if any(map(_lost, done)):
                # The whole pool is gone. Only running them singly tells which task was to blame.
                done = wait(running).done
                self._stop(at_once=True)
            for future in sorted(done, key=_lost):
                task = running.pop(future)
                yield task, self._alone(work, task) if _lost(future) else future.result()

    def _alone(self, work: Callable[[Task], Result], task: Task) -> Result | None:
        future = self._submit(work, task)
        if not _lost(future):
            return future.result()
        self._stop(at_once=True)
        # No crash sends this signal, but the system does when memory runs out. loky gives it only as text.
        if "SIGKILL" in str(future.exception()):
            raise AuditError(f"the system killed a worker twice, which usually means that {OUT_OF_MEMORY}")
        return None

    def _submit(self, work: Callable[[Task], Result], task: Task) -> Future:
        self._executor = self._executor or self._start()
        try:
            return self._executor.submit(perform, work, task)
        except BrokenExecutor as error:
            future: Future = Future()
            future.set_exception(error)
            return future

    def _start(self) -> Executor:
        warnings.filterwarnings("ignore", "A worker stopped while", module="loky")  # It had been idle.
        # Unlike multiprocessing, loky does not run the caller's script again in each worker.
        return loky.ProcessPoolExecutor(
            self.count,
            timeout=IDLE_SECONDS,
            env=WORKER_ENVIRONMENT,
            initializer=settle_in,
            initargs=(os.getpid(),),
        )

    def _stop(self, at_once: bool) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=at_once)
        self._executor = None


def start_workers(count: int | None = None, scheduler: str | None = None) -> Workers:
    """Local processes or, given a Dask scheduler's address, its workers."""
    if count is not None and count < 1:
        raise AuditError(f"the number of workers must be at least 1, not {count}")
    if scheduler is None:
        return Workers(count)
    from lineage_audit.runtime.cluster import ClusterWorkers

    return ClusterWorkers(scheduler)


def _lost(future: Future) -> bool:
    return isinstance(future.exception(), BrokenExecutor)
