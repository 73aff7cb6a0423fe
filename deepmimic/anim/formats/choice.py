"""What the user can tell a reader, and choosing one of a file's takes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.anim.motion import MAX_FRAMES
from deepmimic.anim.robot_frames import JOINT_ORDERS
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.options import Group, Mark, choice, existing, fields_of, number, option, text

MAX_JOINTS, MAX_JOINT_FRAMES = 1000, 12_000_000
MAX_LISTED = 100
QUATERNION_ORDERS = ("xyzw", "wxyz")


@dataclass(frozen=True)
class Choice(Group):
    HEADING = "Reading an animation file"

    take: str | None = option(None, text, "The take to use, in a file that has several.", Mark.TASK)
    frame_rate: float | None = option(
        None, number(1, 1000), "Frames a second, for a file that does not say.", Mark.TASK
    )
    quaternion_order: str | None = option(
        None,
        choice(QUATERNION_ORDERS),
        "How a robot's clip writes its rotations: xyzw or wxyz (default: told from the data).",
        Mark.TASK,
    )
    joint_order: str | None = option(
        None,
        choice(JOINT_ORDERS),
        "How a robot's clip lists its joints: depth_first or breadth_first.",
        Mark.TASK,
    )
    mapping: Path | None = option(
        None,
        existing("motions"),
        "A JSON file that says which of the rig's bones is the left knee, the head and so on.",
        Mark.TASK,
    )


CHOICE_KEYS = tuple(fields_of(Choice))


class SeveralTakes(InputError):
    """The choice fits more than one take."""

    takes: list[str]  # What `Choice.take` must be for each.


def check_extent(path: Path | str, frames: float, joints: int) -> None:
    """Before anything of that size is made."""
    if joints > MAX_JOINTS:
        raise InputError(f"{path}: {joints} joints; the limit is {MAX_JOINTS}")
    if not 2 <= frames <= MAX_FRAMES:
        raise InputError(f"{path}: {frames:.0f} frames; it needs 2 to {MAX_FRAMES}")
    if frames * joints > MAX_JOINT_FRAMES:
        raise InputError(
            f"{path}: {frames:.0f} frames of {joints} joints; the limit is {MAX_JOINT_FRAMES} frames of one"
        )


def assumed_rate(choice: Choice, usual: float) -> tuple[float, list[str]]:
    """Frames a second for a file that states none, and a note if that is a guess."""
    guess = f"rate: the file states none, so {usual:g} frames a second is assumed. --frame_rate sets another"
    return choice.frame_rate or usual, [] if choice.frame_rate else [guess]


def numbered_take(path: Path, count: int, choice: Choice) -> int:
    """Of the takes or people along an array's first axis."""
    names = list(map(str, range(min(count, 10_000))))
    return choose_take(path, names, [True] * len(names), choice.take)


def _take_label(names: Sequence[str], index: int) -> str:
    """A take that shares its name goes by its number."""
    name = brief(names[index])
    return name if names.count(names[index]) == 1 else f"{index} (named {name})"


def choose_take(
    path: Path, names: Sequence[str], moving: Sequence[bool], wanted: str | None
) -> int:
    """By name in any case, by the part after a `|`, or by number from 0. Else the only one that moves."""

    def listed(indices: Sequence[int]) -> str:
        return ", ".join(_take_label(names, index) for index in indices[:MAX_LISTED]) or "none"

    def only(indices: Sequence[int], which: str) -> int:
        real = [index for index in indices if moving[index]] or indices
        if len(real) > 1:
            error = SeveralTakes(
                f"{path}: holds {len(real)} takes{which}. Choose with --take from: {listed(real)}"
            )
            counts = Counter(names)
            error.takes = [
                names[index] if names[index] and counts[names[index]] == 1 else str(index)
                for index in real
            ]
            raise error
        return real[0]

    every = range(len(names))
    if wanted is None:
        if not any(moving):
            raise InputError(
                f"{path}: has no animation curves that move a joint. Export it with its animation baked."
            )
        return only(every, "")
    for spellings, word in (
        (list(names), wanted),
        ([name.casefold() for name in names], wanted.casefold()),
        ([name.rpartition("|")[2].casefold() for name in names], wanted.casefold()),
        ([str(index) for index in every], wanted),
    ):
        if matches := [index for index in every if spellings[index] == word]:
            return only(matches, f" named {brief(wanted)}")
    raise InputError(
        f"{path}: has no take {brief(wanted)}.{suggestion(wanted, names)} It holds: {listed(every)}"
    )
