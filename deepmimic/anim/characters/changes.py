"""Telling the user where a character differs from its file."""

import functools
from pathlib import Path

from deepmimic.util.communicator import is_first_rank
from deepmimic.util.errors import note

MOST_NAMED = 4


@functools.cache
def note_once(message: str) -> None:
    """A command may build its task several times, and every rank does."""
    if is_first_rank():
        note(message)


class Changes:
    """Each kind of change, with the links or joints that it was made to."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def add(self, change: str, name: str) -> None:
        """Record that `change` was made to the link or joint `name`."""
        self._names.setdefault(change, {})[name] = None

    def report(self, path: Path) -> None:
        """One note, with a line for each kind."""
        lines = [f"{path} is simulated with these changes:"]
        for change, names in self._names.items():
            more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
            lines.append(f"  {change}: {', '.join(list(names)[:MOST_NAMED])}{more}")
        if self._names:
            note_once("\n".join(lines))
