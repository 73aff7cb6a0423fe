"""What the user can settle for the importer, and how the importer asks for it."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.rig import AXES
from deepmimic.anim.formats.robot_clips import QUATERNION_ORDERS
from deepmimic.anim.robot_frames import JOINT_ORDERS
from deepmimic.util.arguments import Argument
from deepmimic.util.errors import InputError
from deepmimic.util.options import Group, boolean, choice, existing, fields_of, number, option, text


def _axis(argument: Argument) -> str:
    return choice([*AXES, *"xyz"])(argument).rjust(2, "+")


def _repair(change: str, explanation: str) -> Any:
    return option(None, choice(["keep", change]), f"keep or {change} {explanation}")


@dataclass(frozen=True)
class Overrides(Group):
    """What is left as None is worked out."""

    take: str | None = option(None, text, "which take of a file that has several")
    frame_rate: float | None = option(
        None, number(1, 1000), "frames a second of a file that states none"
    )
    mapping: Path | None = option(None, existing("motions"), "file that says which joint is which")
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
    quaternion_order: str | None = option(
        None, choice(QUATERNION_ORDERS), "of a robot's clip: xyzw or wxyz (by its data)"
    )
    joint_order: str | None = option(
        None, choice(JOINT_ORDERS), "of a robot's clip: depth_first or breadth_first (by its data)"
    )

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
