"""Silencing the banners that compiled libraries write past `sys.stdout` and `sys.stderr`."""

import contextlib
import ctypes
import fcntl
import os
import sys
import threading
from collections.abc import Iterator

# The descriptors belong to the process, so the first block in hides them and the last one out restores them.
_lock = threading.RLock()
_blocks: list[None] = []
_originals: dict[int, int] = {}


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):  # None, broken or closed.
            stream.flush()
    ctypes.CDLL(None).fflush(None)


def _hide() -> None:
    _flush()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):  # It is closed.
            _originals[descriptor] = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)
    with open(os.devnull, "wb") as nowhere:
        for descriptor in _originals:
            os.dup2(nowhere.fileno(), descriptor)


def _restore() -> None:
    _flush()
    while _originals:
        descriptor, original = _originals.popitem()
        os.dup2(original, descriptor)
        os.close(original)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Discard all that any thread prints during the block, so keep it for what does print."""
    try:
        with _lock:
            _blocks.append(None)
            if len(_blocks) == 1:
                _hide()
        yield
    finally:
        with _lock:
            _blocks.pop()
            if not _blocks:
                _restore()
