"""A batch of environments, as agents see it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from deepmimic.interfaces.spaces import ActionSpace, ObservationSpace
from deepmimic.util.arrays import Array


class End(IntEnum):
    """How an episode or a path ended."""

    RUNNING = 0
    FAIL = 1
    SUCCESS = 2
    TIMEOUT = 3
    CUT = 4  # The path stops here but the episode goes on.
    EXPLODED = 5


@dataclass(frozen=True)
class Style:
    """The features by which a motion's style is judged, and a source of good examples."""

    columns: Array
    # For a count, that many observations from the clips, and those one action later.
    demonstrate: Callable[[int, np.random.Generator], tuple[Array, Array]]


class Mirror(NamedTuple):
    """Left for right: a vector's mirror image is `signs * vector[order]`."""

    order: Array
    signs: Array


@dataclass(frozen=True)
class EnvSpec:
    observation: ObservationSpace
    action: ActionSpace
    # With none, values are not bounded and nothing is earned after an episode's end.
    reward_range: tuple[float, float] | None = (0.0, 1.0)
    # From rows of achieved and wanted goals to rewards and, if goals end episodes, ends. Where there
    # is one, the achieved goal comes just before the goal in an observation.
    goal_rule: Callable[[Array, Array], tuple[Array, Array | None]] | None = None
    style: Style | None = None
    step_seconds: float = 1 / 30  # Of one action.
    smoothness_growth: float = (
        1.0  # The factor by which a charge for jerky actions grows over a run.
    )
    # Works out the mirrors of observations and of actions, or else names what has none.
    mirrors: Callable[[], tuple[Mirror, Mirror] | str] = partial(str, "this environment")
    # What keeps the environment from being a `Copyable`. Empty if it is one.
    uncopied: str = "this environment"


class Step(NamedTuple):
    """One row per environment. Rows of environments that did not step mean nothing."""

    observations: Array  # After the action; the final one where an episode ended.
    rewards: Array
    ends: Array


class Environment(Protocol):
    """A batch of environments. It never resets by itself, so no final observation is lost."""

    spec: EnvSpec
    size: int

    def reset(self, ids: Array, random: np.random.Generator) -> Array:
        """Start episodes in the given environments. Returns all observations, (size, features) float32."""

    def step(self, actions: Array, ids: Array) -> Step:
        """Advance the given environments. `actions` is (size, action size)."""

    def set_mode(self, testing: bool, samples: int = 0, progress: float = 0.0) -> None:
        """Choose the rules of later episodes, given the samples and the share of budget spent."""

    def full_returns(self) -> Array:
        """The return that a flawless run of each current episode would earn."""

    def successes(self) -> Array:
        """1 or 0 for each episode that has just ended, or NaN if the task has no such notion."""


class Copyable(Protocol):
    def copy_rows(self, sources: Array, ids: Array) -> Array:
        """Put rows `ids` in the very state of rows `sources`. Returns all observations."""
