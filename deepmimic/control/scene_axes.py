"""Between a user's scene and ours, in which Y is up and the ground is at zero."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.runtime.given_values import checked_state, checked_vector, finite
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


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
        # The same turn as matrices for rows, which are quicker at each action.
        self._vectors = self._to_y_up.as_matrix().T
        turned = self._to_y_up * Rotation.from_quat(np.eye(4), scalar_first=True)
        self._quaternions = turned.as_quat(scalar_first=True)
        self.z_sign = (
            -1 if self.up == 2 else 1
        )  # The scene's second horizontal axis, against our Z.

    def inward(
        self, character: Character, pose: ArrayLike, velocity: ArrayLike
    ) -> tuple[Array, Array]:
        """A checked copy of the user's state, in our axes."""
        pose, velocity = checked_state(character, pose, velocity)
        if self.up == 2:
            pose[:3], pose[3:7] = pose[:3] @ self._vectors, pose[3:7] @ self._quaternions
            velocity[:6] = (velocity[:6].reshape(2, 3) @ self._vectors).ravel()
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
            values = np.insert(checked_vector("target", values, 2), self.up, self.ground_height)
        return self._to_y_up.apply(checked_vector("target", values, 3)) - [0, self.ground_height, 0]
