"""What the animator makes happen: hits, and changes of strength."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deepmimic.util.errors import InputError, brief

MAX_FORCE, MAX_STRENGTH = 1e5, 4.0
Rows = Sequence[Sequence[Any]]


class Hit(NamedTuple):
    seconds: float
    part: str
    force: tuple[float, ...]  # Newtons in the file's axes.


class Strength(NamedTuple):
    part: str
    share: float
    start: float = 0.0
    end: float = math.inf


class Controls(NamedTuple):
    hits: list[Hit]
    strengths: list[Strength]


def _numbers(values: Sequence[Any]) -> list[float]:
    """Raises ValueError or TypeError."""
    numbers = np.array(values, float).reshape(len(values))
    if np.isnan(numbers).any():
        raise ValueError
    return list(numbers.tolist())


def _hit(row: Sequence[Any], flag: str) -> Hit:
    what = "seconds and three newtons" if flag == "push" else "seconds, a part and three newtons"
    try:
        seconds, part, *force = (row[0], "pelvis", *row[1:]) if flag == "push" else row
        seconds, x, y, z = _numbers([seconds, *force])
    except (TypeError, ValueError, IndexError):
        raise InputError(f"--{flag} takes {what}, but got {brief(row)}") from None
    if not math.hypot(x, y, z) <= MAX_FORCE:
        raise InputError(f"--{flag} takes at most {MAX_FORCE:g} N, not {brief(row)}")
    return Hit(seconds, str(part), (x, y, z))


def _strength(row: Sequence[Any]) -> Strength:
    try:
        part, *numbers = row
        own = Strength(str(part), *_numbers(numbers))
        if 0 <= own.share <= MAX_STRENGTH and 0 <= own.start < own.end:
            return own
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"--strength takes a part, a share from 0 to {MAX_STRENGTH:g}, and if you like "
        f"the seconds at which it starts and ends, but got {brief(row)}"
    )


def read_controls(push: Rows = (), hit: Rows = (), strength: Rows = ()) -> Controls:
    hits = [_hit(row, "push") for row in push] + [_hit(row, "hit") for row in hit]
    return Controls(hits, [_strength(row) for row in strength])
