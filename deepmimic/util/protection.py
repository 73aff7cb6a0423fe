"""The rule that a command never replaces a file that it, or the run that it uses, reads."""

import contextlib
import errno
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from deepmimic.util.errors import InputError

# By device and inode, so that no spelling or link gets round it; and by time, as inodes are reused.
_PROTECTED: ContextVar[set[tuple[int, ...]] | None] = ContextVar("protected", default=None)


def _identity(path: Path) -> tuple[int, ...] | None:
    try:
        status = os.stat(os.path.realpath(path))
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino, status.st_mtime_ns


@contextlib.contextmanager
def protecting_inputs() -> Iterator[None]:
    """The span of one command or call. It also serves as a decorator."""
    token = _PROTECTED.set(set(_PROTECTED.get() or ()))
    try:
        yield
    finally:
        _PROTECTED.reset(token)


def protect(*paths: Path) -> None:
    """Those that exist, until the command ends."""
    if (protected := _PROTECTED.get()) is not None:
        protected.update(filter(None, map(_identity, paths)))


def release(*paths: Path) -> None:
    """For a run's own files, which it reads in order to write them again."""
    if protected := _PROTECTED.get():
        protected.difference_update(map(_identity, paths))


def is_protected(path: Path) -> bool:
    return _identity(path) in (_PROTECTED.get() or ())


def check_output(path: Path) -> None:
    if is_protected(path):
        raise InputError(
            f"{path}: is the input of this command or of its run. Choose another name, so that nothing is lost."
        )
    try:
        os.lstat(path)
    except OSError as error:
        if error.errno in (errno.ENAMETOOLONG, errno.ENOTDIR):
            raise InputError(f"{path}: cannot be written ({error.strerror})") from None
    if os.path.exists(real := os.path.realpath(path)) and not os.path.isfile(real):
        raise InputError(f"{path}: is a folder or a device. Name a file to write.")
