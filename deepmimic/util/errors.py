"""The error that bad input raises, and the wording that its messages share."""

import contextlib
import difflib
import os
import sys
from collections.abc import Callable, Iterable
from typing import IO


class InputError(ValueError):
    """A file or setting cannot be used. The message names the file, the place and the cause."""


class JobFailed(RuntimeError):
    """The workers ended badly, and have said why on standard error."""

    def __init__(self, status: int) -> None:
        super().__init__("The job failed. --resume continues from its last checkpoint.")
        self.status = status


def suggestion(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest known word, or nothing if none is near."""
    spellings = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower()[:200], spellings, n=1, cutoff=0.5)
    return f" Did you mean {prefix}{spellings[nearest[0]]}?" if nearest else ""


def brief(value: object) -> str:
    """A user's value, short enough to quote in a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def say(message: str, stream: IO[str] | None = None) -> None:
    """Print a line. A closed pipe or a terminal that has hung up must not end the work."""
    stream = stream or sys.stdout
    try:
        print(message, file=stream, flush=True)
    except UnicodeEncodeError:
        say(message.encode("ascii", "backslashreplace").decode(), stream)
    except OSError:
        # What is left in the buffer would fail again at exit.
        with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def note(message: str) -> None:
    """Tell the user something, leaving standard output to results."""
    say(message, sys.stderr)


BAD_INPUT, FAILURE, INTERRUPTED = 2, 1, 130


def program() -> str:
    """How the user calls us, for the commands that we suggest."""
    return os.environ.get("DEEPMIMIC_PROGRAM", "deepmimic")


def os_message(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


def reporting_errors(action: Callable[[], int]) -> int:
    """The exit status of a command, after one message for any fault that is not a bug."""
    try:
        return action()
    except InputError as error:
        note(f"error: {error}")
        return BAD_INPUT
    except JobFailed as error:
        note(str(error))
        return error.status
    except OSError as error:
        note(f"error: {os_message(error)}")
        return FAILURE
    except KeyboardInterrupt:
        return INTERRUPTED
