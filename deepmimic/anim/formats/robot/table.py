"""A robot's clip as its file has it, before anything is inferred."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from deepmimic.anim.formats.choice import QUATERNION_ORDERS
from deepmimic.anim.motion import MAX_FRAMES
from deepmimic.anim.robot_frames import JOINT_ORDERS
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

CSV_RATE = 30
LEAST_RATE, MOST_RATE = 1, 1000  # Frames a second.
LENGTH_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "inch": 0.0254}
ANGLE_UNITS = {"rad": 1.0, "deg": np.pi / 180}
# What a file may state of its layout. The first value of each is the usual one.
LAYOUT = {
    "quaternion_order": QUATERNION_ORDERS,
    "joint_order": JOINT_ORDERS,
    "length_unit": tuple(LENGTH_UNITS),
    "angle_unit": tuple(ANGLE_UNITS),
    "up_axis": ("z", "y"),
}
BY_NAME = "by name"  # In place of an order. A quaternion's columns have then been put as xyzw.
USUAL_LAYOUT = {key: values[0] for key, values in LAYOUT.items()}


@dataclass(frozen=True)
class Table:
    path: Path
    places: Array  # (frames, 3): of the root.
    turns: Array  # (frames, 4)
    angles: Array  # (frames, columns)
    names: list[str] | None = None  # Of the angles' columns.
    stated: dict[str, str] = field(default_factory=dict)  # By the keys of LAYOUT.
    times: Array | None = None  # (frames,) seconds from 0, if the file states them or a rate.
    bodies: Array | None = None  # (frames, bodies, 3): places in metres, the root's first.
    usual_quaternions: str = ""  # The order that the format has, where the data does not object.
    rate_doubt: str = ""  # Why, without `times`, the usual rate of a CSV file cannot be assumed.

    def __post_init__(self) -> None:
        check_frames(self.path, len(self.places))
        for frame, _ in np.argwhere(np.abs(np.c_[self.places, self.angles]) > 1e6):
            raise InputError(
                f"{self.path}, frame {frame}: a position or an angle is over a million"
            )
        for (frame,) in np.argwhere(np.abs(np.linalg.norm(self.turns, axis=1) - 1) > 0.1):
            raise InputError(
                f"{self.path}, frame {frame}: the root's rotation is not a unit quaternion"
            )


def check_frames(path: Path, count: int) -> None:
    if not 2 <= count <= MAX_FRAMES:
        raise InputError(f"{path}: has {count} frames; a clip needs 2 to {MAX_FRAMES}")


def check_rate(path: Path, rate: float) -> None:
    if not LEAST_RATE <= rate <= MOST_RATE:
        raise InputError(f"{path}: fps must be from {LEAST_RATE} to {MOST_RATE}, not {rate:g}")


def times_at(path: Path, rate: float, count: int) -> Array:
    check_rate(path, rate)
    return np.arange(count) / rate
