"""A batch of characters as users' rewards and goals see it."""

from typing import Protocol

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import CENTER, LINEAR, ROTATION, State
from deepmimic.util.arrays import Array


def wrapped(angles: Array) -> Array:
    """Radians, from -π to π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def along(angles: Array) -> Array:
    """Unit vectors in the ground plane, turned about +Y from +X."""
    return np.stack([np.cos(angles), 0 * angles, -np.sin(angles)], axis=-1)


def angle_of(vectors: Array) -> Array:
    """Radians about +Y from +X, of (..., 3) vectors."""
    return np.arctan2(-vectors[..., 2], vectors[..., 0])


class CharacterView:
    """One row per character. Y is up, and units are metres, seconds and radians.

    Vectors are in world axes unless they are said not to be. A body goes by name or id.
    """

    def __init__(self, character: Character, state: State) -> None:
        self.character, self._state, self.count = character, state, len(state.pose)

    @property
    def pose(self) -> Array:
        """(count, pose size): the root's position and quaternion (w, x, y, z), then each joint's rotation."""
        return self._state.pose

    @property
    def joint_velocities(self) -> Array:
        """(count, velocity size - 6): each joint's, in its child's axes."""
        return self._state.velocity[:, 6:]

    @property
    def ground(self) -> Array:
        """(count,): its height under the root."""
        return self._state.ground

    @property
    def position(self) -> Array:
        """(count, 3), of the root."""
        return self._state.pose[:, :3]

    @property
    def velocity(self) -> Array:
        """(count, 3), of the centre of mass."""
        return self.character.skeleton.mass_share @ self._state.bodies[:, :, LINEAR : LINEAR + 3]

    @property
    def heading(self) -> Array:
        """(count,): the angle about +Y from world +X to where the root faces."""
        w, x, y, z = self._state.pose[:, 3:7].T
        return np.arctan2(2 * (w * y - x * z), 1 - 2 * (y * y + z * z))

    def _columns(self, body: str | int, first: int, width: int) -> Array:
        return self._state.bodies[:, self.character.body_id(body), first : first + width]

    def body(self, name: str | int) -> Array:
        """(count, 3): a body's centre of mass."""
        return self._columns(name, CENTER, 3)

    def body_velocity(self, name: str | int) -> Array:
        """(count, 3), of that centre."""
        return self._columns(name, LINEAR, 3)

    def body_rotation(self, name: str | int) -> Array:
        """(count, 4): a quaternion (w, x, y, z)."""
        return self._columns(name, ROTATION, 4)

    def local(self, vectors: Array) -> Array:
        """(count, 3) world vectors in each character's heading axes: forward, up, right."""
        forward = along(self.heading)
        x, y, z = vectors.T
        return np.stack(
            [x * forward[:, 0] + z * forward[:, 2], y, z * forward[:, 0] - x * forward[:, 2]],
            axis=1,
        )


class Moving(Protocol):
    @property
    def pose(self) -> Array: ...

    @property
    def velocity(self) -> Array: ...


class ObjectView:
    """A loose object, with a row per character. All is in world axes."""

    def __init__(self, state: Moving) -> None:
        self._state = state

    @property
    def position(self) -> Array:
        """(count, 3), of its centre."""
        return self._state.pose[:, :3]

    @property
    def rotation(self) -> Array:
        """(count, 4): a quaternion (w, x, y, z)."""
        return self._state.pose[:, 3:]

    @property
    def velocity(self) -> Array:
        return self._state.velocity[:, :3]

    @property
    def spin(self) -> Array:
        return self._state.velocity[:, 3:]
