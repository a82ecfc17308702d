"""Ends a worker whose decoder hangs, and stops one that would exhaust memory."""

import faulthandler
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lineage_audit.errors import UnreadableClipError

# Far above what one 8K frame takes.
STALL_SECONDS = 60.0
MEMORY_BYTES = 8 << 30


@contextmanager
def guarded(stall_seconds: float = STALL_SECONDS) -> Iterator[Callable[..., None]]:
    """Yield a function to call on every sign of progress. A stall inside ends the process.

    Called with `rest=True`, it lifts the time limit until the next call.
    """
    due = 0.0
    with Path(os.devnull).open("w") as nowhere, _memory_limit():

        def alive(rest: bool = False) -> None:
            nonlocal due
            if rest:
                faulthandler.cancel_dump_traceback_later()
                due = 0.0
            elif time.monotonic() > due:
                # This watchdog needs no Python code to run, which a stuck decoder would prevent.
                faulthandler.dump_traceback_later(stall_seconds, exit=True, file=nowhere)
                due = time.monotonic() + stall_seconds / 10

        try:
            alive()
            yield alive
        except MemoryError as error:
            if not _has_room():
                raise
            raise UnreadableClipError(
                f"decoding needs more than {MEMORY_BYTES >> 30} GiB of memory"
            ) from error
        finally:
            faulthandler.cancel_dump_traceback_later()


def _has_room() -> bool:
    """Whether ours is the tightest limit on memory. If it is not, a shortage is no fault of the clip."""
    if sys.platform != "linux":
        return False
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS))
    return all(limit == resource.RLIM_INFINITY or limit >= MEMORY_BYTES for limit in limits)


@contextmanager
def _memory_limit() -> Iterator[None]:
    if sys.platform != "linux":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = MEMORY_BYTES if soft == resource.RLIM_INFINITY else min(soft, MEMORY_BYTES)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
