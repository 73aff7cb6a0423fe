"""The error that bad input raises, and the wording that its messages share."""

import difflib
import sys
from collections.abc import Iterable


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
