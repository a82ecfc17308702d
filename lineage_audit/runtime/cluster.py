"""Runs the same tasks on a Dask cluster whose machines share their storage."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lineage_audit.errors import AuditError
from lineage_audit.runtime.workers import Result, Task, Workers

CONNECT_SECONDS = 5
# Workers that wait in a batch system's queue take a while to come.
FIRST_WORKER_SECONDS = 60

_this_thread = threading.local()


@dataclass(frozen=True)
class _Sealed:
    """Dask rebuilds the containers that it can see into, and named tuples come out as plain ones."""

    content: Any


class ClusterWorkers(Workers):
    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = address
        self._client: Any = None

    def __enter__(self) -> "ClusterWorkers":
        try:
            import distributed
        except ImportError as error:
            raise AuditError("--scheduler needs Dask; install lineage-audit's `cluster` extra") from error
        try:
            self._client = distributed.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AuditError(f"{self._address}: no Dask scheduler answers there ({error})") from error
        try:
            self._client.wait_for_workers(1, FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            self._client.close()
            raise AuditError(f"{self._address}: the scheduler has no workers") from error
        self.count = sum(self._client.nthreads().values())
        self._executor = self._client.get_executor(pure=False)
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._client.close()

    def sees(self, path: Path) -> bool:
        """They must also be able to keep temporary files beside it."""
        return super().sees(path) and all(self._client.run(os.access, str(path.parent), os.W_OK).values())

    def require(self, paths: Sequence[Path], what: str) -> None:
        present = [str(path.absolute()) for path in paths if path.exists()]
        for worker, missing in self._client.run(_missing, present).items():
            if missing:
                raise AuditError(f"the worker at {worker} cannot see {missing[0]}, which is {what}")

    def run(self, work: Callable[[Task], Result], tasks: deque[Task]) -> Iterator[tuple[Task, Result | None]]:
        sealed: Any
        for task, sealed in super().run(work, tasks):
            yield task, sealed.content

    def _submit(self, work: Callable[[Task], Result], task: Task) -> Future:
        return self._executor.submit(_in_own_process, _Sealed((work, task, Path.cwd())))


def _missing(paths: list[str]) -> list[str]:
    return [path for path in paths if not Path(path).exists()]


def _in_own_process(job: _Sealed) -> _Sealed:
    """Each Dask thread keeps one process, so that a decoder's crash or hang is handled as it is locally."""
    if not hasattr(_this_thread, "workers"):
        # Dask marks its workers as daemons, and Python forbids those to start processes.
        multiprocessing.current_process().daemon = False
        _this_thread.workers = Workers(1)
    ((_, result),) = _this_thread.workers.run(_from_folder, deque([job.content]))
    return _Sealed(result)


def _from_folder(job: tuple[Callable[[Task], Result], Task, Path]) -> Result:
    work, task, folder = job
    # The folder matters only to relative paths, and `require` has checked those.
    with suppress(OSError):
        os.chdir(folder)
    return work(task)
