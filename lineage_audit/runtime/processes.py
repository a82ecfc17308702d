"""How a worker process is set up."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Callable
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


def settle_in(parent: int) -> None:
    """Runs first in each worker. On Linux the worker then ends with its `parent`, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        for option, value in _MALLOC_OPTIONS.values() if hasattr(libc, "mallopt") else ():
            libc.mallopt(option, value)
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)


def perform(work: Callable[[Any], Any], task: Any) -> Any:
    """What outlives a task, such as numba's many objects, is spared later garbage collections."""
    result = work(task)
    gc.collect()
    gc.freeze()
    return result
