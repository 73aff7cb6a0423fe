"""The built-in ways in which an episode fails."""

import math
from collections.abc import Iterable

import numpy as np

from deepmimic.anim.kinematics import LINEAR, State
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Ending
from deepmimic.runtime.falls import ASTRAY_STEPS, FallRule, breaks
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.lanes import where

PROP_DRIFT_SHARE = 0.4  # Of `max_body_gap`: how far the root may be from its path beside props.
# The original's test for a simulation that has blown up, in m/s and rad/s.
EXPLOSION_SPEED = 100.0


@kernel
def find_explosions(state: State, ids: Array, exploded: Array) -> None:
    for env in ids:
        found = 0.0
        for body in range(state.bodies.shape[1]):
            for column in range(state.bodies.shape[2]):
                limit = EXPLOSION_SPEED if column >= LINEAR else 1e9
                # NaN fails the comparison.
                found = where(abs(state.bodies[env, body, column]) <= limit, found, 1.0)
        exploded[env] = found


@kernel
def _find_touches(touched: Array, bodies: Array, ids: Array, failed: Array) -> None:
    for env in ids:
        failed[env] = False
        for body in bodies:
            failed[env] |= touched[env, body]


class GroundTouch(Ending):
    reason, reads_states = "fall", False

    def __init__(self, bodies: tuple[int, ...]) -> None:
        self._bodies = np.array(bodies, np.int64)

    def judge(self, task: TaskState, ids: Array, failed: Array) -> None:
        _find_touches(task.touched, self._bodies, ids, failed)


class RootTurn(Ending):
    """The root is over 90 degrees from the reference's."""

    def judge(self, task: TaskState, ids: Array, failed: Array) -> None:
        products = task.state.pose[ids, 3:7] * task.reference.state.pose[ids, 3:7]
        failed[ids] = np.abs(products.sum(axis=1)) < np.cos(np.pi / 4)


class Drop(Ending):
    """Into a gap."""

    reads_states = False

    def judge(self, task: TaskState, ids: Array, failed: Array) -> None:
        failed[ids] = task.state.pose[ids, 1] < task.state.ground[ids]


@kernel
def _count_strays(
    rule: FallRule, patience: int, gaps: Array, steps: Array, ids: Array, failed: Array
) -> None:
    """A row fails once it has broken the rule for `patience` actions on end."""
    for env in ids:
        steps[env] = steps[env] + 1 if breaks(rule, gaps[env]) else 0
        failed[env] = steps[env] >= patience


class Straying(Ending):
    """Training ends as soon as a body is far from the reference's. A test allows anything but a lasting fall."""

    def __init__(self, size: int, max_body_gap: float, astray: FallRule, path_gap: float) -> None:
        self._rule, self._astray = FallRule(worst_gap=float(max_body_gap)), astray
        self._path_gap, self.reads_states = path_gap, path_gap < math.inf
        self._steps = np.zeros(size, np.int64)

    def reset(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        self._steps[ids] = 0

    def rows(self) -> Iterable[Array]:
        return (self._steps,)

    def judge(self, task: TaskState, ids: Array, failed: Array) -> None:
        rule, patience = (self._astray, ASTRAY_STEPS) if task.testing else (self._rule, 1)
        _count_strays(rule, patience, task.gaps, self._steps, ids, failed)
        if self._path_gap < math.inf and not task.testing:
            drift = np.hypot(*(task.state.pose - task.reference.state.pose)[ids, 0:3:2].T)
            failed[ids] |= drift > self._path_gap
