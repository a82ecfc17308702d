"""File locks by which processes share the work of compiling, and by which a scan can tell that they are."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

# The scanning process does not load numba, so it does not know where the compiled functions are kept.
_SIGN = Path(__file__)


@contextmanager
def locked(path: Path, wait: bool = True, shared: bool = False) -> Iterator[bool]:
    """Yields False if it need not `wait` and another process holds the lock.

    Where there are no locks it yields True, and each process compiles for itself.
    """
    with ExitStack() as stack:
        held = True
        if sys.platform != "win32":
            import fcntl

            try:
                file = stack.enter_context(path.open("rb" if path == _SIGN else "ab"))
                fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB * (not wait))
            except OSError as error:
                held = not isinstance(error, BlockingIOError)
        yield held


def under_way() -> AbstractContextManager[bool]:
    """Entered by each process while it compiles."""
    return locked(_SIGN, shared=True)


def is_under_way() -> bool:
    with locked(_SIGN, wait=False) as free:
        return not free
