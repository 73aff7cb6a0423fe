"""Between a user's scene and ours, in which Y is up and the ground is at zero."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.env.tasks.goals.travel import finite
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

LARGEST = 1e9  # Far larger values would overflow in the policy.


def _checked(name: str, values: ArrayLike, size: int) -> Array:
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold {size} numbers, not {brief(values)}") from None
    if array.shape != (size,):
        raise InputError(f"{name} must hold {size} values, but its shape is {array.shape}")
    if not (sound := np.abs(array) < LARGEST).all():
        raise InputError(f"{name}[{np.argmin(sound)}] is not finite, or is over {LARGEST:g}")
    return array


def turn_root(turn: Rotation, pose: Array, velocity: Array) -> None:
    """Turn one pose and velocity about the origin, in place."""
    pose[:3] = turn.apply(pose[:3])
    pose[3:7] = (turn * Rotation.from_quat(pose[3:7], scalar_first=True)).as_quat(scalar_first=True)
    velocity[:6] = turn.apply(velocity[:6].reshape(2, 3)).ravel()


class SceneAxes:
    def __init__(self, up_axis: str = "y", ground_height: float = 0.0) -> None:
        if str(up_axis).lower() not in ("y", "z"):
            raise InputError(f"up_axis must be 'y' or 'z', not {up_axis!r}")
        self.up = "xyz".index(up_axis.lower())
        self.ground_height = float(finite("ground_height", ground_height))
        self._to_y_up = Rotation.from_rotvec([-math.pi / 2 * (self.up == 2), 0, 0])
        self.z_sign = (
            -1 if self.up == 2 else 1
        )  # The scene's second horizontal axis, against our Z.

    def inward(
        self, character: Character, pose: ArrayLike, velocity: ArrayLike
    ) -> tuple[Array, Array]:
        """A checked copy of the user's state, in our axes."""
        pose = _checked("pose", pose, character.pose_size)
        velocity = _checked("velocity", velocity, character.velocity_size)
        for body, start in character.quaternion_starts.items():
            if not (norm := np.linalg.norm(pose[start : start + 4])):
                raise InputError(f"pose: the quaternion of {character.bodies[body].name} is zero")
            pose[start : start + 4] /= norm
        if self.up == 2:
            turn_root(self._to_y_up, pose, velocity)
        pose[1] -= self.ground_height
        return pose, velocity

    def outward(self, pose: Array, velocity: Array) -> tuple[Array, Array]:
        """A copy of one of our states, in the scene's axes."""
        pose, velocity = pose.copy(), velocity.copy()
        pose[1] += self.ground_height
        if self.up == 2:
            turn_root(self._to_y_up.inv(), pose, velocity)
        return pose, velocity

    def point(self, values: ArrayLike) -> Array:
        """Ours for a point of the scene. Two numbers are a point on the ground."""
        if np.shape(values) == (2,):
            values = np.insert(_checked("target", values, 2), self.up, self.ground_height)
        return self._to_y_up.apply(_checked("target", values, 3)) - [0, self.ground_height, 0]
