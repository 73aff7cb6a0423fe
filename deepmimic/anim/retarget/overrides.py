"""What the user can settle for the importer, and how the importer asks for it."""

import shlex
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from deepmimic.anim.formats.choice import Choice
from deepmimic.util.errors import InputError


@dataclass(frozen=True)
class Overrides:
    """The flags of `motion import`, by their names. What is left as None is worked out."""

    take: str | None = None
    frame_rate: float | None = None
    mapping: Path | None = None
    up_axis: str | None = None
    facing: str | None = None
    scale: float | None = None  # Metres that the character travels per unit of the file.
    first_frame: str | None = None  # keep or skip
    last_frame: str | None = None  # keep or skip
    glitches: str | None = None  # keep or bridge
    tilt: str | None = None  # keep or level
    platforms: str | None = None  # keep or flatten
    restore_travel: bool = False
    quaternion_order: str | None = None
    joint_order: str | None = None

    @property
    def choice(self) -> Choice:
        return Choice(*(getattr(self, name) for name in Choice._fields))

    def keeping(self, *repairs: str) -> "Overrides":
        """With those repairs turned off, unless they were asked for."""
        kept: dict[str, Any] = {name: getattr(self, name) or "keep" for name in repairs}
        return replace(self, **kept)

    def flags(self) -> str:
        """As they are typed in a shell."""
        words = []
        for field in fields(self):
            flag, value = f"--{field.name}", getattr(self, field.name)
            if value is True:
                words.append(flag)
            elif value:
                # A word of its own that starts with a minus would be taken for a flag.
                words += [f"{flag}={value}"] if str(value)[0] == "-" else [flag, str(value)]
        return shlex.join(words)


class UnclearCapture(InputError):
    """The file can be read in several ways. Each choice is a value of `flag` that settles it."""

    def __init__(self, cause: str, flag: str, *choices: str) -> None:
        super().__init__(cause)
        self.flag, self.choices = flag, choices
