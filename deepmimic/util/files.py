"""Reading text as people save it, and writing files so that a crash never leaves half of one."""

import contextlib
import itertools
import json
import os
import secrets
import stat
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.interrupts import orderly_termination
from deepmimic.util.protection import check_output, protect

File = str | os.PathLike[str]
MEGABYTE = 2**20
# What reading a damaged or foreign NumPy archive can raise. An array's header is parsed as Python.
ARCHIVE_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError, MemoryError,
    ArithmeticError, AttributeError, SyntaxError, tokenize.TokenError,
)  # fmt: skip


def check_size(path: Path, limit: int) -> None:
    """Every reader calls this first."""
    protect(path)
    if not path.is_file():
        raise InputError(f"{path}: not a file")
    if (size := path.stat().st_size) > limit:
        raise InputError(
            f"{path}: {size / MEGABYTE:.1f} MB is over the limit of {limit // MEGABYTE} MB"
        )


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        check_size(path, limit)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path, limit: int = MEGABYTE, errors: str = "strict") -> str:
    """UTF-8 or UTF-16 text, with or without a byte-order mark, with line ends made `\\n`."""
    content = read_bytes(path, limit)
    try:
        text = content.decode(json.detect_encoding(content), errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _take_access(scratch: Path, earlier: os.stat_result) -> None:
    """Give a new file the owners and the permissions of the one that it replaces."""
    with contextlib.suppress(PermissionError):  # Only root may give a file away.
        os.chown(scratch, -1, earlier.st_gid)
        os.chown(scratch, earlier.st_uid, -1)
    with contextlib.suppress(PermissionError):  # Some file systems have no permissions.
        scratch.chmod(stat.S_IMODE(earlier.st_mode))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty scratch file, which takes the place of `path` once it is whole and on disk.

    Every writer goes through this, so none can replace a protected file.
    """
    check_output(path)
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{secrets.token_hex(8)}.partial{path.suffix[:10]}")
    with orderly_termination():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            earlier = target.stat() if target.exists() else None
            scratch.touch(0o600 if earlier else 0o666, exist_ok=False)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if earlier:
                _take_access(scratch, earlier)
            scratch.replace(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        finally:
            with contextlib.suppress(OSError):
                scratch.unlink()


def unused_name(path: Path, is_ours: Callable[[Path], bool] = lambda _: False) -> Path:
    """For a file whose name the user did not choose: `path`, or else `name.1.suffix` and so on.

    A name is passed over if any file has it, unless that file `is_ours` to replace.
    """
    numbered = (path.with_stem(f"{path.stem}.{number}") for number in itertools.count(1))
    names = itertools.chain([path], numbered)
    return next(
        name for name in names if not os.path.lexists(name) or (name.is_file() and is_ours(name))
    )


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_archive(path: Path, limit: int, names: Collection[str] = ()) -> dict[str, Array]:
    """The arrays of a NumPy archive that unpacks to at most `limit` bytes. Raises ARCHIVE_ERRORS.

    With `names`, all others are left unread.
    """
    protect(path)
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limit:
            raise ValueError(f"it unpacks to over {limit // MEGABYTE} MB")
    with np.load(path, allow_pickle=False) as arrays:
        return {name: arrays[name] for name in arrays if name in names or not names}


def write_archive(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)
