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
    return option(None, choice(["keep", change]), f"keep or {change} {explanation}")


@dataclass(frozen=True)
class Overrides(Choice):
    """What is left as None is worked out."""

    up_axis: str | None = option(None, _axis, "the file's, such as z or -y")
    facing: str | None = option(None, _axis, "the file's axis that becomes +x")
    scale: float | None = option(
        None, number(1e-6, 1e6), "metres of travel per unit (by leg length)"
    )
    first_frame: str | None = _repair("skip", "an added pose at the start, and its blend (skip)")
    last_frame: str | None = _repair("skip", "an added pose at the end, and its blend (skip)")
    glitches: str | None = _repair("bridge", "a tracker's jumps (bridge)")
    tilt: str | None = _repair("level", "a floor off the axes (level if sure)")
    platforms: str | None = _repair("flatten", "boxes and stairs (flatten)")
    restore_travel: bool = option(False, boolean, "move along as far as the standing feet slide")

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
