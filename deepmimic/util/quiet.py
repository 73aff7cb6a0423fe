"""Silencing the banners that compiled libraries write past `sys.stdout` and `sys.stderr`."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Discard all that is printed inside the block. Exceptions pass through."""
    flush_c_streams = ctypes.CDLL(None).fflush
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    flush_c_streams(None)
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with open(os.devnull, "wb") as nowhere:
            for descriptor in originals:
                os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        sys.stderr.flush()
        flush_c_streams(None)
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)
