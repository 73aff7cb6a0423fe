"""What a goal is, and what it can see. Both are public: users write goals of their own."""

from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import CENTER, LINEAR, State
from deepmimic.env.tasks.reference import Reference
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, suggestion


def wrapped(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def along(angles: Array) -> Array:
    """Unit vectors in the ground plane, turned about +Y from +X."""
    return np.stack([np.cos(angles), 0 * angles, -np.sin(angles)], axis=-1)


def angle_of(vectors: Array) -> Array:
    return np.arctan2(-vectors[..., 2], vectors[..., 0])


class Characters:
    """A batch of characters, one row each. Y is up, and units are metres, seconds and radians."""

    def __init__(self, character: Character, state: State, reference: Reference) -> None:
        self.character, self.reference, self._state = character, reference, state
        self.count = len(state.pose)
        self.seconds = np.zeros(self.count)  # Since the episode began.
        self.random = np.random.default_rng(0)
        # "test" in a trial, and "live" where a person or a program gives the goals.
        self.mode = "train"

    @property
    def position(self) -> Array:
        """Of the root."""
        return self._state.pose[:, :3]

    @property
    def velocity(self) -> Array:
        """Of the centre of mass."""
        return self.character.skeleton.mass_share @ self._state.bodies[:, :, LINEAR : LINEAR + 3]

    @property
    def heading(self) -> Array:
        """The angle about +Y from world +X to where the root faces."""
        w, x, y, z = self._state.pose[:, 3:7].T
        return np.arctan2(2 * (w * y - x * z), 1 - 2 * (y * y + z * z))

    def body(self, name: str | int) -> Array:
        """The centre of a body, by name or id."""
        names = [body.name for body in self.character.bodies]
        if name not in (*names, *range(len(names))):
            raise InputError(
                f"{self.character.name}: has no body {name}.{suggestion(str(name), names)}"
            )
        return self._state.bodies[
            :, names.index(name) if isinstance(name, str) else name, CENTER : CENTER + 3
        ]

    def local(self, vectors: Array) -> Array:
        """World vectors in each character's heading axes: forward, up, right."""
        forward = along(self.heading)
        x, y, z = vectors.T
        return np.stack(
            [x * forward[:, 0] + z * forward[:, 2], y, z * forward[:, 0] - x * forward[:, 2]],
            axis=1,
        )

    @property
    def clip_yaw(self) -> Array:
        """The turn about +Y that lays the clip, as it is now, best on each character."""
        (w, x, y, z), (a, b, c, d) = self._state.pose[:, 3:7].T, self.reference.state.pose[:, 3:7].T
        apart = 2 * np.arctan2(y * a - w * c + x * d - z * b, w * a + x * b + y * c + z * d)
        return self.reference.playback.yaw + wrapped(apart)


class Goal:
    """Subclass it, set `size`, and write `reset`, `observe` and `reward`.

    `ids` are the rows to change. Methods without it answer for all rows and change nothing.
    """

    size: int  # The number of values that `observe` gives the policy.
    trial_seconds: float | None = None  # The length of a test episode,
    trial_phase: float | None = None  # and where in the clip it starts.

    def __init__(self, characters: Characters) -> None:
        self.characters = characters

    def reset(self, ids: Array) -> None:
        """Choose goals for episodes that begin."""
        raise NotImplementedError

    def advance(self, ids: Array) -> None:
        """Called after every action."""

    def observe(self) -> Array:
        """(count, size). Use heading axes, as the policy does not know where north is."""
        raise NotImplementedError

    def reward(self) -> Array:
        """From 0 to 1."""
        raise NotImplementedError

    def success(self) -> Array:
        """Whether each episode has met its goal, asked at its end."""
        return np.full(self.characters.count, np.nan)

    def command(self, **values: Any) -> None:
        """Take the keywords of `Controller.set_goal`."""
        raise InputError(f"the goal {type(self).__name__} takes no commands")

    def course(self) -> tuple[Array, Array | None] | None:
        """The direction in which the clip should travel, and its speed or None. By default it is left alone."""
        return None

    def marker(self) -> Array | None:
        """A point for the viewer to draw, for each character."""
        return None
