"""The error that bad input raises, and the wording that its messages share."""

import difflib
import os
import sys
from collections.abc import Callable, Iterable


class InputError(ValueError):
    """A file or setting cannot be used. The message names the file, the place and the cause."""


def suggestion(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest known word, or nothing if none is near."""
    spellings = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower()[:200], spellings, n=1, cutoff=0.5)
    return f" Did you mean {prefix}{spellings[nearest[0]]}?" if nearest else ""


def brief(value: object) -> str:
    """A user's value, short enough to quote in a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def note(message: str) -> None:
    """Tell the user something, leaving standard output to results."""
    print(message, file=sys.stderr, flush=True)


BAD_INPUT, FAILURE, INTERRUPTED = 2, 1, 130


def program() -> str:
    """How the user calls us, for the commands that we suggest."""
    return os.environ.get("DEEPMIMIC_PROGRAM", "deepmimic")


def reporting_errors(action: Callable[[], int]) -> int:
    try:
        return action()
    except InputError as error:
        note(f"error: {error}")
        return BAD_INPUT
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return FAILURE
    except KeyboardInterrupt:
        return INTERRUPTED
