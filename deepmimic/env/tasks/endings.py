"""The built-in ways in which an episode fails."""

from collections.abc import Iterable

import numpy as np

from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Ending
from deepmimic.runtime.falls import ASTRAY, ASTRAY_STEPS, FallRule
from deepmimic.util.arrays import Array

PROP_DRIFT_SHARE = 0.4  # Of `max_body_gap`: how far the root may be from its path beside props.


class GroundTouch(Ending):
    reason = "fall"

    def __init__(self, bodies: tuple[int, ...]) -> None:
        self._bodies = np.array(bodies, np.int64)

    def judge(self, task: TaskState, ids: Array) -> Array:
        return np.asarray(task.touched[:, self._bodies].any(axis=1))[ids]


class RootTurn(Ending):
    """The root is over 90 degrees from the reference's."""

    def judge(self, task: TaskState, ids: Array) -> Array:
        products = task.state.pose[ids, 3:7] * task.reference.state.pose[ids, 3:7]
        return np.abs(products.sum(axis=1)) < np.cos(np.pi / 4)


class Drop(Ending):
    """Into a gap."""

    def judge(self, task: TaskState, ids: Array) -> Array:
        return task.state.pose[ids, 1] < task.state.ground[ids]


class Straying(Ending):
    """Training ends as soon as a body is far from the reference's. A test allows anything but a lasting fall."""

    def __init__(self, size: int, max_body_gap: float, beside_props: bool) -> None:
        self._gap, self._beside_props = max_body_gap, beside_props
        self._steps = np.zeros(size, np.int64)

    def reset(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        self._steps[ids] = 0

    def rows(self) -> Iterable[Array]:
        return (self._steps,)

    def judge(self, task: TaskState, ids: Array) -> Array:
        gaps = task.gaps[ids]
        if task.testing:
            self._steps[ids] = (self._steps[ids] + 1) * ASTRAY.holds(gaps)
            return self._steps[ids] >= ASTRAY_STEPS
        far = FallRule(worst_gap=self._gap).holds(gaps)
        if self._beside_props:
            drift = np.hypot(*(task.state.pose - task.reference.state.pose)[ids, 0:3:2].T)
            far |= drift > PROP_DRIFT_SHARE * self._gap
        return far
