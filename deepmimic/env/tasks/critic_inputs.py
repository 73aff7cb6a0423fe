"""Inputs that only the critic sees, such as what a robot's sensors cannot tell it.

A critic is needed only in training, so it may know anything that the simulation does. Its values are
then less noisy, and the actor learns sooner.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Observation
from deepmimic.interfaces.environment import Mirror
from deepmimic.interfaces.spaces import PER_FEATURE, ObservationSpace
from deepmimic.runtime.inputs.observations import Observer
from deepmimic.util.arrays import Array


class CriticInputs(Observation):
    """A subclass sets `size` and writes that many columns. Such terms come after all others."""

    name = "the critic's inputs"
    size: int

    def extend(self, task: TaskState, space: ObservationSpace) -> ObservationSpace:
        wider = space.extended(self.size, PER_FEATURE, space.goal_size)
        return replace(wider, critic_size=space.critic_size + self.size)


class ExactInputs(CriticInputs):
    """What a `coding` makes of the true state, where the actor's has errors or gaps."""

    def __init__(self, coding: Observer, rows: int, mirror: Callable[[], Mirror | None]) -> None:
        self._coding, self._mirror, self.size = coding, mirror, len(coding.space.mean)
        self._values = np.zeros((rows, self.size), np.float32)

    def observe(self, task: TaskState, ids: Array, out: Array, start: int) -> None:
        self._coding.encode(task.state, task.reference, ids, self._values)
        out[ids, start : start + self.size] = self._values[ids]

    def mirror(self) -> Mirror | None:
        return self._mirror()
