"""How well a robot that walks by command follows its commands."""

import numpy as np

from deepmimic.env.tasks.goals.velocity import Velocity
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.interfaces.environment import End
from deepmimic.util.arrays import Array


class CommandErrors:
    """Watches episodes. One that falls counts up to its fall."""

    def __init__(self, task: ImitationTask) -> None:
        goal = task.goal_term.goal if task.goal_term else None
        self._goal, self._errors = goal if isinstance(goal, Velocity) else None, list[Array]()

    def __call__(self, ids: Array, ends: Array) -> None:
        if self._goal:
            self._errors += [*self._goal.mean_errors()[ids[ends[ids] != End.RUNNING]]]

    def figures(self) -> dict[str, float]:
        """In m/s and rad/s."""
        means = np.mean(self._errors, axis=0) if self._errors else ()
        return dict(zip(("speed_error", "turn_error"), means, strict=False))
