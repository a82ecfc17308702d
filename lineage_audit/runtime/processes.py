"""How a worker process is set up, and whether it can be a copy of this one.

A copy has all its modules loaded, which saves a third of a second for each worker.
"""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

WORKER_ENVIRONMENT = {
    # There is one worker for each core already.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"),
    # Workers keep fingerprints on purpose, which loky would take for a leak, and restart them with a warning.
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(1 << 40),
}
# Otherwise glibc hands each large array back to the system, and the next one is paged in afresh.
_MALLOC_OPTIONS = {"M_TRIM_THRESHOLD": (-1, 128 << 20), "M_MMAP_THRESHOLD": (-3, 32 << 20)}
_PR_SET_PDEATHSIG = 1


def prepare_for_copying() -> None:
    """For a program of our own, before it loads the libraries that read these settings."""
    if not {"numpy", "loky"} & sys.modules.keys():
        os.environ.update(WORKER_ENVIRONMENT)


def can_be_copied() -> bool:
    """A copy gets no other thread, and would wait for ever on any lock that one of them held."""
    threads = Path("/proc/self/task")
    alone = sys.platform == "linux" and threads.is_dir() and len(list(threads.iterdir())) == 1
    return alone and WORKER_ENVIRONMENT.items() <= os.environ.items() and "torch" not in sys.modules


def settle_in(original: int | None) -> None:
    """Runs first in each worker. A copy is given the id of its `original`, and ends with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        for option, value in _MALLOC_OPTIONS.values() if hasattr(libc, "mallopt") else ():
            libc.mallopt(option, value)
        if original:
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() != original:
                os._exit(1)


def perform(work: Callable[[Any], Any], task: Any) -> Any:
    """What outlives a task, such as numba's many objects, is spared later garbage collections."""
    result = work(task)
    gc.collect()
    gc.freeze()
    return result
