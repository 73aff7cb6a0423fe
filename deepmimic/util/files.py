"""Reading text as people save it, and writing files so that a crash never leaves half of one."""

import contextlib
import json
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from deepmimic.util.errors import InputError

MEGABYTE = 2**20
# What reading a damaged or foreign NumPy archive can raise. An array's header is parsed as Python.
ARCHIVE_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError, MemoryError,
    ArithmeticError, AttributeError, SyntaxError, tokenize.TokenError,
)  # fmt: skip


def check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise InputError(f"{path}: not a file")
    if (size := path.stat().st_size) > limit:
        raise InputError(
            f"{path}: {size / MEGABYTE:.1f} MB is over the limit of {limit // MEGABYTE} MB"
        )


def read_text(path: Path, limit: int = MEGABYTE, errors: str = "strict") -> str:
    """UTF-8 or UTF-16 text, with or without a byte-order mark, with line ends made `\\n`."""
    try:
        check_size(path, limit)
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content), errors)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once it is whole and on disk."""
    scratch = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
