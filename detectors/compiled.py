"""Compiles the loops that numpy cannot express. Loading numba takes half a second, so import this late.

A compiled function checks no index. It is compiled on its first call, and kept on disk for later processes.
"""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

from lineage_audit.detectors import compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops run on vectors. NaN and infinity still compare as they should,
# but `math.isfinite`, which subtracts a number from itself, is always true.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def compiled(function: Function) -> Function:
    dispatcher: Any = numba.njit(function, **_OPTIONS)
    settings: Any = numba.config
    usual = settings.CACHE_DIR
    settings.CACHE_DIR = str(Path(usual or Path(__file__).with_name("__pycache__")) / _edition())
    # numba tries the user's cache folder next. With no folder to write to, each process compiles anew.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    settings.CACHE_DIR = usual
    load_or_compile = dispatcher.compile

    def once(signature: Any) -> Any:
        # Loading must not be queued, or every later scan would start its workers one by one.
        folder = dispatcher.stats.cache_path
        stored = not folder or any(Path(folder).glob(f"*.{function.__qualname__}-*.nbi"))
        with nullcontext() if stored else compiling.alone():
            return load_or_compile(signature)

    dispatcher.compile = once
    return dispatcher


@cache
def _edition() -> str:
    """numba notices a change to a function's own file, but not to those of the functions that it calls."""
    sources = sorted([Path(__file__), *Path(__file__).with_name("tracks").rglob("*.py")])
    return "compiled-" + hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
