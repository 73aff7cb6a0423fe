"""Checks on the numbers that a user's program hands in."""

import numpy as np
from numpy.typing import ArrayLike

from deepmimic.anim.character import Character
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

LARGEST = 1e9  # Far larger values would overflow in the policy.


def checked_vector(name: str, values: ArrayLike, size: int) -> Array:
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold {size} numbers, not {brief(values)}") from None
    if array.shape != (size,):
        raise InputError(f"{name} must hold {size} values, but its shape is {array.shape}")
    if not (sound := np.abs(array) < LARGEST).all():
        raise InputError(f"{name}[{np.argmin(sound)}] is not finite, or is over {LARGEST:g}")
    return array


def finite(name: str, value: ArrayLike, shape: tuple[int, ...] = ()) -> Array:
    """A user's value as floats of that shape. Messages name it."""
    try:
        array = np.array(value, float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape != shape or not (np.abs(array) < LARGEST).all():
        raise InputError(
            f"{name} must be {f'{shape[0]} finite numbers' if shape else 'a finite number'}, not {brief(value)}"
        )
    return array


def checked_state(
    character: Character, pose: ArrayLike, velocity: ArrayLike
) -> tuple[Array, Array]:
    """A copy, with unit quaternions."""
    pose = checked_vector("pose", pose, character.pose_size)
    velocity = checked_vector("velocity", velocity, character.velocity_size)
    for body, start in character.quaternion_starts.items():
        if not (norm := np.linalg.norm(pose[start : start + 4])):
            raise InputError(f"pose: the quaternion of {character.bodies[body].name} is zero")
        pose[start : start + 4] /= norm
    return pose, velocity
