"""What the user can settle for the importer, and how the importer asks for it."""

import shlex
from dataclasses import dataclass, replace
from typing import Any

from deepmimic.anim.formats.choice import CHOICE_KEYS, Choice
from deepmimic.anim.formats.rig import AXES
from deepmimic.util.arguments import Argument
from deepmimic.util.errors import InputError
from deepmimic.util.options import boolean, choice, fields_of, number, option


def _axis(argument: Argument) -> str:
    return choice([*AXES, *"xyz"])(argument).rjust(2, "+")


def _repair(change: str, explanation: str) -> Any:
    return option(None, choice(["keep", change]), explanation)


@dataclass(frozen=True)
class Overrides(Choice):
    """What is left as None is worked out."""

    up_axis: str | None = option(
        None, _axis, "The axis that points up in the file, such as z or -y (default: worked out)."
    )
    facing: str | None = option(
        None, _axis, "The axis that the figure faces in the file (default: worked out)."
    )
    scale: float | None = option(
        None,
        number(1e-6, 1e6),
        "Metres for each of the file's units of travel (default: from the length of the legs).",
    )
    first_frame: str | None = _repair(
        "skip", "skip or keep a calibration pose at the start (default: skip)."
    )
    last_frame: str | None = _repair(
        "skip", "skip or keep a calibration pose at the end (default: skip)."
    )
    glitches: str | None = _repair(
        "bridge",
        "bridge or keep the frames in which a joint jumps (default: bridge, but not in FBX or glTF).",
    )
    tilt: str | None = _repair(
        "level",
        "level or keep a tilted floor, or a stance that is off balance (default: level, if that is clear).",
    )
    platforms: str | None = _repair(
        "flatten",
        "flatten or keep the heights of boxes and stairs (default: flatten, but simulate keeps them).",
    )
    restore_travel: bool = option(
        False, boolean, "Make a take that steps on the spot travel as far as its feet say."
    )

    @classmethod
    def of(cls, chosen: Choice) -> "Overrides":
        return cls(**{key: getattr(chosen, key) for key in CHOICE_KEYS})

    def keeping(self, *repairs: str) -> "Overrides":
        """With those repairs turned off, unless they were asked for."""
        kept: dict[str, Any] = {name: getattr(self, name) or "keep" for name in repairs}
        return replace(self, **kept)

    def flags(self) -> str:
        """As they are typed in a shell."""
        words = []
        for name in fields_of(Overrides):
            flag, value = f"--{name}", getattr(self, name)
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
