"""What an import tells its user: its conclusions, its repairs, and commands that change them."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.util.errors import program
from deepmimic.util.files import unused_name
from deepmimic.util.resources import DATA


def character_flag(character: Character, flag: str = "character_files") -> str:
    """The words, after a space, that name a character in a command. The default needs none."""
    default = character.name == str(DATA / HUMANOID)
    return "" if default else f" --{flag} {shlex.quote(character.name)}"


@dataclass
class Report:
    """Gathers lines about the file `source`, which is being imported with these flags.

    `other_flags` are further words for a command in a message. With None, messages name only
    the flag to add, as the user's own command takes it.
    """

    source: str
    given: Overrides
    other_flags: str | None
    conclusions: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # Repairs and doubts.

    def command(self, **changes: Any) -> str:
        """What to run for this import with some flags changed."""
        if self.other_flags is None:
            return f"the same with {Overrides(**changes).flags()}"
        words = (
            f"{shlex.quote(self.source)}{self.other_flags} {replace(self.given, **changes).flags()}"
        )
        return f"{program()} motion import {words} -o {unused_name(Path('clip.txt'))}"

    def repaired(self, flag: str, what: str) -> None:
        """Note a repair and, unless it was asked for, how `flag` turns it off."""
        undo = "" if getattr(self.given, flag) else f". To undo: {self.command(**{flag: 'keep'})}"
        self.remarks.append(f"{flag.replace('_', ' ')}: {what}{undo}")
