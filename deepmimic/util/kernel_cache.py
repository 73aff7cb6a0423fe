"""Machine code on disk. Whatever is wrong with the folder costs a compilation and nothing more."""

import functools
import hashlib
import sys
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from deepmimic.util.errors import note


def _checksum(code: bytes) -> bytes:
    return hashlib.sha256(numba.__version__.encode() + code).digest()


@functools.cache
def _say_unwritable(folder: Path) -> None:
    note(f"Cannot write to {folder}, so the next run compiles again. NUMBA_CACHE_DIR moves it.")


class KernelCache(caching.NullCache):
    """One kernel's cache, in a `folder` that is named after all the source that it depends on.

    Numba's own will not read a read-only folder, falls back on folders that can go stale, and
    runs damaged code.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._files = caching.IndexDataCacheFile(
            str(folder), f"{name}.{sys.implementation.cache_tag}", folder.name
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The compiled function for these argument types and this processor, or None."""
        # Numba's own cache calls `refresh` here, which imports all that compiling could need.
        rtsys.initialize(target_context)
        key = sig, target_context.codegen().magic_tuple()
        try:
            # Processes that save at once can leave the index pointing at each other's entries.
            owner, checksum, code = self._files.load(key)
            if owner == key and checksum == _checksum(code):
                loaded = compiler.CompileResult._rebuild(target_context, *serialize.loads(code))
                # Its LLVM form takes megabytes, and is only for other compiled code to call it.
                loaded.library._shared_module = None
                return loaded
        except Exception:  # A damaged file can raise anything.
            pass
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Keep a compiled function, unless it holds addresses of this process."""
        if cres.library.has_dynamic_globals:
            return
        key, code = (sig, cres.codegen.magic_tuple()), serialize.dumps(cres._reduce())
        entry = key, _checksum(code), code
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                self._files.save(key, entry)
            except Exception:  # The index is damaged: begin a new one.
                self._files.flush()
                self._files.save(key, entry)
        except OSError:
            _say_unwritable(self._folder.parent)
