"""The four kinds of term that a task is made of. One object may be of several kinds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from deepmimic.env.tasks.task_state import TaskState
from deepmimic.interfaces.environment import Mirror
from deepmimic.interfaces.spaces import ObservationSpace
from deepmimic.physics.world import Tree
from deepmimic.util.arrays import Array


class Term:
    name = ""  # For notices.
    # Whether it reads the character's bodies or the reference's state after an action. A fused task
    # fills those in only if some term does.
    reads_states = True

    def reset(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        """Called once the characters stand at their starts."""

    def rows(self) -> Iterable[Array] | None:
        """All that it keeps of each character, or None if a row cannot be copied."""
        return ()


class Event(Term):
    """Changes the world. At a reset, all events `arrange`, then all `disturb`, and then all `reset`."""

    pushes = False  # Whether it uses `push`.
    trees: tuple[Tree, ...] = ()  # That it adds to the world.

    def arrange(
        self, task: TaskState, ids: Array, random: np.random.Generator, seconds: Array
    ) -> None:
        """Move the started references, for episodes of that length. `task` still tells of the last ones."""

    def disturb(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        """Change the starting poses and velocities, which are the references'."""

    def push(self, task: TaskState, ids: Array, forces: Array) -> None:
        """Add to `forces`, (batch, bodies, 3) in newtons, for the coming action."""

    def advance(self, task: TaskState, ids: Array) -> None:
        """Called after every action."""

    def conclude(self, task: TaskState, ids: Array) -> None:
        """Called once the endings have judged that action."""


class Observation(Term):
    def extend(self, task: TaskState, space: ObservationSpace) -> ObservationSpace:
        """`space` with its own columns at the end."""
        raise NotImplementedError

    def observe(self, task: TaskState, ids: Array, out: Array, start: int) -> None:
        """Write rows `ids` of `out`, which is float32, from column `start` on."""
        raise NotImplementedError

    def mirror(self) -> Mirror | None:
        """Of its own columns, if they have one."""
        return None


class Reward(Term):
    weights: dict[str, float]  # Of each of its columns, by name.

    def score(self, task: TaskState, ids: Array, terms: Array, start: int) -> None:
        """Write rows `ids` of `terms` from column `start` on, each at most 1 and as a rule over 0."""
        raise NotImplementedError


class Ending(Term):
    """A way to fail, which earns nothing more."""

    reason = "astray"

    def judge(self, task: TaskState, ids: Array, failed: Array) -> None:
        """Write rows `ids` of `failed`, (batch,)."""
        raise NotImplementedError


class Terms(NamedTuple):
    """Events draw random numbers in their order, so a seeded run depends on it."""

    observations: list[Observation]
    rewards: list[Reward]
    endings: list[Ending]
    events: list[Event]

    def each(self) -> list[Term]:
        return [*dict.fromkeys([*self.events, *self.observations, *self.rewards, *self.endings])]
