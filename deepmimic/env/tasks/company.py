"""The argument keys for what shares a world with the character: loose objects, and a partner."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from deepmimic.anim.character import Character, Shape
from deepmimic.physics.objects import loose_object
from deepmimic.util.arguments import Argument
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.options import Group, Mark, option

MAX_OBJECTS, PARTNER = 16, "partner"
SIZES = {"box": "length,height,width", "sphere": "diameter", "capsule": "diameter,height"}
# For each key: the counts of numbers that it takes, their least and their most.
_KEYS = {
    "size": ((1, 2, 3), 0.02, 20), "mass": ((1,), 0.01, 1e4), "at": ((2, 3), -1e3, 1e3),
    "spread": ((1,), 0, 1e3), "turn": ((1,), -360, 360), "velocity": ((3,), -50, 50),
    "clips": ((2,), 1, 1e6),
}  # fmt: skip
Numbers = dict[str, tuple[float, ...]]


class Placement(NamedTuple):
    """From the character at its start, in the axes of its travel: ahead, up and to the right."""

    place: tuple[float, float, float]  # Metres, with the height above a rest on the ground.
    spread: float  # Metres by which it varies, either way and in both directions of the ground.
    turn: float  # Radians about +Y.
    velocity: tuple[float, ...]


def _numbers(words: list[str], keys: tuple[str, ...], needed: tuple[str, ...]) -> Numbers:
    found: Numbers = {}
    for word in words:
        key, _, written = word.lower().partition("=")
        if key not in keys or key in found:
            raise ValueError(
                f"{brief(word)} is not one of {', '.join(keys)}, each once and as key=numbers."
                + suggestion(key, set(keys) - set(found))
            )
        counts, least, most = _KEYS[key]
        try:
            found[key] = tuple(map(float, written.split(",")))
        except ValueError:
            found[key] = ()
        if len(found[key]) not in counts or not all(least <= one <= most for one in found[key]):
            amount = " or ".join(map(str, counts))
            raise ValueError(f"{key} takes {amount} of the numbers from {least:g} to {most:g}")
    if lacking := [key for key in needed if key not in found]:
        raise ValueError(f"it lacks {lacking[0]}=")
    return found


def _words(description: str) -> list[str]:
    return re.sub(r"\s*([=,])\s*", r"\1", description).split()


def _placement(numbers: Numbers) -> Placement:
    ahead, right, up = (*numbers["at"], 0.0)[:3]
    (spread,), (turn,) = numbers.get("spread", (0,)), numbers.get("turn", (0,))
    forward, sideways, rising = numbers.get("velocity", (0, 0, 0))
    return Placement((ahead, up, right), spread, math.radians(turn), (forward, rising, sideways))


def read_object(description: str) -> tuple[Character, Placement]:
    """Of words such as `crate box size=0.5,0.5,0.5 mass=8 at=1,0`. Raises ValueError with the cause."""
    name, kind, *words = _words(description) + [""] * max(2 - len(_words(description)), 0)
    if not re.fullmatch(r"\w{1,60}", name) or (kind := kind.lower()) not in SIZES:
        raise ValueError(f"it must begin with a name and then one of {', '.join(SIZES)}")
    needed = "size", "mass", "at"
    numbers = _numbers(words, (*needed, "spread", "turn", "velocity"), needed)
    half = [size / 2 for size in numbers["size"]]
    if len(half) != len(SIZES[kind].split(",")):
        raise ValueError(f"a {kind} takes size={SIZES[kind]}")
    if kind == "capsule" and half[1] < half[0]:
        raise ValueError("a capsule's height includes its ends, so it is at least its diameter")
    shape = (
        Shape(kind, 0.0, tuple(half))
        if kind == "box"
        else Shape(kind, half[0], (0.0, half[-1] - half[0], 0.0))
    )
    return loose_object(name, shape, numbers["mass"][0]), _placement(numbers)


def read_partner(description: str) -> tuple[Placement, tuple[int, ...]]:
    """Also gives the two characters' clips, counted from 0, if they are named."""
    numbers = _numbers(_words(description), ("at", "spread", "turn", "clips"), ("at",))
    if not all(clip.is_integer() for clip in numbers.get("clips", ())):
        raise ValueError("clips takes two whole numbers")
    return _placement(numbers), tuple(int(clip) - 1 for clip in numbers.get("clips", ()))


def _objects(argument: Argument) -> tuple[str, ...] | None:
    """A new object begins at each name, so quotation marks are not needed."""
    text = " ".join(_words(" ".join(argument.words)))
    if text.lower() == "none":
        return None
    described = tuple(re.split(rf"(?i) (?=\w+ (?:{'|'.join(SIZES)}) \w+=)", text))
    if len(described) > MAX_OBJECTS:
        raise InputError(f"{argument.place}: --objects takes up to {MAX_OBJECTS} objects")
    names = []
    for description in described:
        try:
            names.append(read_object(description)[0].name)
            if names[-1] in (*names[:-1], PARTNER):
                raise ValueError("that name is taken")
        except ValueError as error:
            raise InputError(f"{argument.place}: --objects {brief(description)}: {error}") from None
    return described


def _partner(argument: Argument) -> str | None:
    if (description := " ".join(argument.words)).lower() == "none":
        return None
    try:
        read_partner(description)
    except ValueError as error:
        raise InputError(f"{argument.place}: --partner {brief(description)}: {error}") from None
    return description


@dataclass(frozen=True)
class CompanySettings(Group):
    HEADING = "Objects and a partner"

    objects: tuple[str, ...] | None = option(
        None,
        _objects,
        "Add loose objects, as in: crate box size=0.5,0.5,0.5 mass=8 at=1,0",
        Mark.TASK,
    )
    partner: str | None = option(
        None,
        _partner,
        "Add a second character with the same policy, as in: at=3,0 turn=180",
        Mark.TASK,
    )
