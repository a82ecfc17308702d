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
    """Yield a function to call on every sign of progress. Any failure inside is the clip's alone.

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
        except UnreadableClipError:
            raise
        except MemoryError as error:
            raise UnreadableClipError(
                f"decoding needs more than {MEMORY_BYTES >> 30} GiB of memory"
            ) from error
        except Exception as error:
            raise UnreadableClipError(f"decoding failed: {type(error).__name__}: {error}") from error
        finally:
            faulthandler.cancel_dump_traceback_later()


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
