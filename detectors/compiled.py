"""Compiles the loops that numpy cannot express. Loading numba takes half a second, so import this late.

A compiled function checks no index. It is compiled on its first call, and kept on disk for later processes.
"""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import DTypeLike

from lineage_audit.detectors import compiling, tracks

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops run on vectors. NaN and infinity still compare as they should,
# but `math.isfinite`, which subtracts a number from itself, is always true.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_declared: list[tuple["_Shared", tuple]] = []


class _Shared:
    """One function, which is compiled by one process and loaded by the others."""

    nesting = 0
    """Compiling a function compiles those that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.dispatcher = cast(Any, numba.njit(function, **_OPTIONS))
        settings: Any = numba.config
        usual = settings.CACHE_DIR
        settings.CACHE_DIR = str(Path(usual or Path(__file__).with_name("__pycache__")) / _edition())
        # numba tries the user's cache folder next. With no folder to write to, each process compiles anew.
        with suppress(RuntimeError):
            self.dispatcher.enable_caching()
        settings.CACHE_DIR = usual
        self.load_or_compile = self.dispatcher.compile
        if folder := self.dispatcher.stats.cache_path:
            self.lock = Path(folder, f"{Path(function.__code__.co_filename).stem}.{function.__name__}")
            self.dispatcher.compile = self.compile

    def is_stored(self) -> bool:
        return any(self.lock.parent.glob(f"{self.lock.name}-*.nbi"))

    def compile(self, signature: Any) -> Any:
        """While another process is at this function, this one compiles others."""
        # This takes a second the first time, for which the others must not queue.
        self.dispatcher.targetctx.refresh()
        while not (_Shared.nesting or self.is_stored()):
            if ready := self.attempt(signature, wait=False):
                return ready
            if not _compile_another():
                break
        return self.attempt(signature, wait=True)

    def attempt(self, signature: Any, wait: bool) -> Any:
        with (
            compiling.locked(self.lock, wait) as held,
            nullcontext() if self.is_stored() else compiling.under_way(),
        ):
            _Shared.nesting += 1
            try:
                return self.load_or_compile(signature) if held else None
            finally:
                _Shared.nesting -= 1


def _compile_another() -> bool:
    """Whether one was left. The last to be needed come first, since no other process is near them."""
    tracks.load_all()
    return any(
        shared.attempt(tuple(map(numba.typeof, examples)), wait=False)
        for shared, examples in reversed(_declared)
        if not (shared.dispatcher.signatures or shared.is_stored())
    )


def compiled(function: Function) -> Function:
    return _Shared(function).dispatcher


def compiled_for(*examples: Any) -> Callable[[Function], Function]:
    """For a function that is slow to compile. From arguments of its types, an idle worker can do that."""

    def declare(function: Function) -> Function:
        _declared.append((shared := _Shared(function), examples))
        return shared.dispatcher

    return declare


def array(dtype: DTypeLike, axes: int) -> np.ndarray:
    """An example for `compiled_for`."""
    return np.empty((1,) * axes, dtype)


@cache
def _edition() -> str:
    """numba notices a change to a function's own file, but not to those of the functions that it calls."""
    sources = sorted([Path(__file__), *Path(__file__).with_name("tracks").rglob("*.py")])
    return "compiled-" + hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
