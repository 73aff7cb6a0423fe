"""What an import tells its user: its conclusions, its repairs, and commands that change them."""

import shlex
from dataclasses import dataclass, field, replace
from typing import Any

from deepmimic.anim.character import Character
from deepmimic.anim.characters.load import HUMANOID
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.util.errors import program
from deepmimic.util.resources import DATA


def character_flag(character: Character, flag: str = "character_files") -> str:
    """The words, after a space, that name a character in a command. The default needs none."""
    default = character.name == str(DATA / HUMANOID)
    return "" if default else f" --{flag} {shlex.quote(character.name)}"


@dataclass
class Report:
    """Gathers lines about the file `source`, which is being imported with these flags."""

    source: str
    given: Overrides
    character_flags: str
    conclusions: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # Repairs and doubts.

    def command(self, **changes: Any) -> str:
        """This import with some flags changed. It is whole, as training imports but has no such flags."""
        words = f"{shlex.quote(self.source)}{self.character_flags} {replace(self.given, **changes).flags()}"
        output = "imported.txt" if self.source.endswith("clip.txt") else "clip.txt"
        return f"{program()} motion import {words} -o {output}"

    def repaired(self, flag: str, what: str) -> None:
        """Note a repair and, unless it was asked for, how `flag` turns it off."""
        undo = "" if getattr(self.given, flag) else f". To undo: {self.command(**{flag: 'keep'})}"
        self.remarks.append(f"{flag.replace('_', ' ')}: {what}{undo}")
