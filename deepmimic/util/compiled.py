"""Numba decorators with the project's options, and a disk cache that cannot go stale.

Compiled functions allocate nothing: callers pass the output arrays. That lets them run without
reference counting, which would otherwise cost more than their arithmetic.
"""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numpy.typing import NDArray

from deepmimic.util.errors import note

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).resolve().parents[2]
_IMPORT = re.compile(r"^from (deepmimic[\w.]*) import", re.MULTILINE)
_OPTIONS: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False, "error_model": "numpy"}
_INTERNAL = {"no_cpython_wrapper": True, **_OPTIONS}


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of a module and all it imports. Numba itself watches only a kernel's own file."""
    path = _ROOT / (module.replace(".", "/") + ".py")
    source = path.read_text(encoding="utf-8") if path.is_file() else ""
    imported = "".join(_fingerprint(name) for name in _IMPORT.findall(source))
    return hashlib.sha256((source + imported).encode()).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code in the user's cache."""
    setting = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(setting or home, "deepmimic", _fingerprint(function.__module__))
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = setting  # type: ignore[attr-defined]


def routine(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.extending.register_jitable(**_INTERNAL)(function))


def inline(function: Function) -> Function:
    """A small routine that is always merged into its callers."""
    return cast(Function, numba.extending.register_jitable(forceinline=True, **_INTERNAL)(function))


class _CompileNotice(event.Listener):
    """Explains the pause the first time that a kernel is missing from the cache."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("deepmimic"):
            self.told = True
            note("Compiling for this processor. This happens once; later runs use the cache.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
