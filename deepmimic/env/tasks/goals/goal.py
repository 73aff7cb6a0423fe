"""What a goal is, and what it can see. Both are public: users write goals of their own."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import State
from deepmimic.env.tasks.character_view import CharacterView, ObjectView, wrapped
from deepmimic.physics.world import Tree
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


class Characters(CharacterView):
    """The characters as a goal sees them: with their clocks, their reference and a random generator."""

    def __init__(
        self,
        character: Character,
        state: State,
        reference: ClipReference,
        clip_names: Sequence[str],
        objects: Mapping[str, Tree] | None = None,
    ) -> None:
        super().__init__(character, state)
        self.state, self.reference, self.clip_names = state, reference, clip_names
        self._trees = objects or {}
        self.seconds = np.zeros(self.count)  # Since the episode began.
        self.random = np.random.default_rng(0)
        # "test" in a trial, and "live" where a person or a program gives the goals.
        self.mode = "train"
        self.samples = math.inf  # That the run has taken, while it trains.

    @property
    def objects(self) -> dict[str, ObjectView]:
        """The loose objects by name. A view that is kept follows its object."""
        return {name: ObjectView(tree) for name, tree in self._trees.items()}

    @property
    def clip_yaw(self) -> Array:
        """(count,): the turn about +Y that lays the clip, as it is now, best on each character."""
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
    # For `Symmetric`: 1 or -1 for each value of `observe`, as a mirror keeps it or turns it over.
    mirror_signs: Sequence[float] | Array | None = None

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
        """(count,), from 0 to 1."""
        raise NotImplementedError

    def success(self) -> Array:
        """(count,): whether each episode has met its goal, asked at its end."""
        return np.full(self.characters.count, np.nan)

    def command(self, **values: Any) -> None:
        """Take the keywords of `Controller.set_goal`."""
        raise InputError(f"the goal {type(self).__name__} takes no commands")

    def course(self) -> tuple[Array, Array | None] | None:
        """(count,) directions for the clip to travel, in radians about +Y from +X, and speeds in m/s or None."""
        return None

    def rows(self) -> Sequence[Array] | None:
        """For `Siblings`: each array that it keeps with a row per character."""
        return None

    def marker(self) -> Array | None:
        """(count, 3): points in world axes for the viewer to draw."""
        return None
