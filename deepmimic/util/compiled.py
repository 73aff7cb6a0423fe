"""Numba decorators with the project's options, and a disk cache that cannot go stale.

Compiled functions allocate nothing: callers pass the output arrays. That lets them run without
reference counting, which would otherwise cost more than their arithmetic.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

from deepmimic.util.errors import note
from deepmimic.util.interrupts import held_interrupts
from deepmimic.util.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).resolve().parents[2]
_IMPORT = re.compile(rb"^ *((?:from [\w.]+ )?import (?:\([^)]*\)|.*))", re.MULTILINE)
_OPTIONS: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False, "error_model": "numpy"}
_INTERNAL = {"no_cpython_wrapper": True, **_OPTIONS}


@functools.cache
def _source_file(root: Path, module: str) -> Path | None:
    path = root.joinpath(*module.split("."))
    return next(filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"]), None)


@functools.cache
def _imports(root: Path, module: str) -> tuple[bytes, list[str]]:
    """A module's source, and the modules of its own package that it names in any import."""
    if not (path := _source_file(root, module)):
        raise ModuleNotFoundError(f"{module} has no source under {root}")
    source, names = path.read_bytes(), []
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    # Parsing only the import statements is many times faster than parsing the module.
    for node in ast.parse(b"\n".join(_IMPORT.findall(source))).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            members = (f"{origin}.{alias.name}" for alias in node.names)
            names += [origin, *(name for name in members if _source_file(root, name))]
    return source, [name for name in names if name.split(".")[0] == module.split(".")[0]]


@functools.cache
def fingerprint(module: str, root: Path = _ROOT) -> str:
    """A hash of a module and all it imports. Numba itself watches only a kernel's own file."""
    modules, digest = [module], hashlib.sha256()
    for name in modules:
        source, imported = _imports(root, name)
        digest.update(source)
        modules += [other for other in dict.fromkeys(imported) if other not in modules]
    return digest.hexdigest()[:16]


class _OnStart(event.Listener):
    """Calls a function whenever one of Numba's events begins."""

    def __init__(self, call: Callable[[], None]) -> None:
        self._call = call

    def on_start(self, started: Any) -> None:
        self._call()

    def on_end(self, ended: Any) -> None:
        pass


@contextlib.contextmanager
def _interrupted_between_passes() -> Iterator[None]:
    """Ctrl-C would else often be raised in one of LLVM's callbacks, and be lost."""
    with held_interrupts() as deliver, event.install_listener("numba:run_pass", _OnStart(deliver)):
        yield


def kernel(function: Function, nogil: bool = False) -> Function:
    """Compile a function that only Python calls, and keep the machine code in the user's cache."""
    setting = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    folder = Path(
        setting or platformdirs.user_cache_dir(), "deepmimic", fingerprint(function.__module__)
    )
    compiled = numba.njit(nogil=nogil, **_OPTIONS)(function)
    compiled._cache = KernelCache(folder.absolute(), function.__qualname__)
    compiled.compile = _interrupted_between_passes()(compiled.compile)
    return cast(Function, compiled)


def threaded_kernel(function: Function) -> Function:
    """A kernel that several threads can run at once."""
    return kernel(function, nogil=True)


def routine(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.extending.register_jitable(**_INTERNAL)(function))


def inline(function: Function) -> Function:
    """A small routine that is always merged into its callers."""
    return cast(Function, numba.extending.register_jitable(forceinline=True, **_INTERNAL)(function))


def callable_inside(compiled: Any) -> Any:
    """A kernel as a routine, which other kernels may call with any types, such as arrays of lanes."""
    return routine(compiled.py_func)


def overload_for(
    function: Callable[..., Any], applies: Callable[[Any], bool], version: Callable[..., Any]
) -> None:
    """Let compiled code run `version` for `function`, when `applies` to the type of any argument."""
    options: Any = {"forceinline": True, **_INTERNAL}
    numba.extending.overload(function, jit_options=options, strict=False)(
        lambda *kinds: version if any(map(applies, kinds)) else None
    )


def by_type(versions: Mapping[type, Callable[..., Any]]) -> Any:
    """A routine that is one of `versions`: that for the class of its first argument, a named tuple."""

    def chosen(*arguments: Any) -> Any:
        return versions[type(arguments[0])](*arguments)

    options: Any = {"forceinline": True, **_INTERNAL}

    @numba.extending.overload(chosen, jit_options=options, strict=False)
    def _(*kinds: Any) -> Any:
        return versions[kinds[0].instance_class]

    return chosen


class _CompileNotice(event.Listener):
    """Explains the pause the first time that a kernel is missing from the cache."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("deepmimic"):
            self.told = True
            note("Compiling for this processor. This happens once for each part of the program.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
