"""Lets one process compile while the others wait for its result. The lock is on this very file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_held = False


@contextmanager
def alone() -> Iterator[None]:
    """Compiling one function compiles those that it calls, so this may be entered again."""
    global _held
    if _held or sys.platform == "win32":
        yield
        return
    import fcntl

    with Path(__file__).open("rb") as file:
        with suppress(OSError):  # Without locks, each process compiles for itself.
            fcntl.flock(file, fcntl.LOCK_EX)
        _held = True
        try:
            yield
        finally:
            _held = False


def is_under_way() -> bool:
    if sys.platform == "win32":
        return False
    import fcntl

    with Path(__file__).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
