"""A robot's reward terms: BeyondMimic's for tracking, and two that spare the hardware. Each is from 0 to 1."""

import math
from collections.abc import Iterable

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import ANGULAR, JOINT, LINEAR, ROTATION, State
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Reward
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.rotations import about_y, yaw_between
from deepmimic.util.vectors import (
    Quaternion,
    multiply,
    quaternion_at,
    rotate,
    squared_distance,
    subtract,
    vector_at,
)

ROBOT_TERMS = (
    "anchor_position", "anchor_rotation", "link_position", "link_rotation", "link_velocity",
    "link_spin", "smoothness", "joint_limits",
)  # fmt: skip
# A term is exp(−mean squared error / width²). In the order of ROBOT_TERMS, in metres, radians and seconds.
WIDTHS = (0.3, 0.4, 0.1, 0.35, 0.8, 3.0, 0.2, 0.1)
FREE_SHARE = 0.9  # Of a joint's range, about its middle. The clip's own angle is always free too.


@inline
def _squared_angle(first: Quaternion, second: Quaternion) -> float:
    """Of 2 sin(θ / 2), which is near the angle and needs no trigonometry."""
    cosine = (
        first[0] * second[0] + first[1] * second[1] + first[2] * second[2] + first[3] * second[3]
    )
    return 4 * (1 - cosine * cosine)


@kernel
def _terms(
    anchor: int, tracked: Array, free: Array, state: State, reference: State, targets: Array,
    earlier: Array, ids: Array, terms: Array, start: int,
) -> None:  # fmt: skip
    for env in ids:
        own, wanted = state.bodies[env], reference.bodies[env]
        place, goal = vector_at(own[anchor], JOINT), vector_at(wanted[anchor], JOINT)
        turns = quaternion_at(wanted[anchor], ROTATION), quaternion_at(own[anchor], ROTATION)
        # The clip is turned and slid to the anchor, and keeps its own height.
        turn, base = about_y(yaw_between(*turns)), (place[0], goal[1], place[2])
        places = angles = speeds = spins = jerks = beyond = 0.0
        for body in tracked:
            row, other = own[body], wanted[body]
            moved = rotate(turn, subtract(vector_at(other, JOINT), goal))
            places += squared_distance(subtract(vector_at(row, JOINT), base), moved)
            turned = multiply(turn, quaternion_at(other, ROTATION))
            angles += _squared_angle(quaternion_at(row, ROTATION), turned)
            speeds += squared_distance(vector_at(row, LINEAR), vector_at(other, LINEAR))
            spins += squared_distance(vector_at(row, ANGULAR), vector_at(other, ANGULAR))
        for joint in range(len(free)):
            change = targets[env, joint] - earlier[env, joint]
            jerks += 0.0 if math.isnan(change) else change * change
            earlier[env, joint] = targets[env, joint]
            angle, shown = state.pose[env, 7 + joint], reference.pose[env, 7 + joint]
            beyond += (
                max(min(free[joint, 0], shown) - angle, angle - max(free[joint, 1], shown), 0.0)
                ** 2
            )
        count = len(tracked)
        errors = (
            squared_distance(place, goal), _squared_angle(*turns), places / count, angles / count,
            speeds / count, spins / count, jerks / len(free), beyond,
        )  # fmt: skip
        for term in range(len(errors)):
            terms[env, start + term] = math.exp(-errors[term] / WIDTHS[term] ** 2)


class RobotReward(Reward):
    def __init__(self, character: Character, size: int, weights: dict[str, float]) -> None:
        self.weights = weights
        limits = np.ascontiguousarray(character.joint_limits.T)
        middle = limits.mean(axis=1, keepdims=True)
        free = middle + FREE_SHARE * (limits - middle)
        self._robot = character.mechanics.anchor, np.array(character.mechanics.tracked), free
        self._earlier = np.zeros((size, len(limits)))

    def reset(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        """An episode's first target is no jerk."""
        self._earlier[ids] = np.nan

    def rows(self) -> Iterable[Array]:
        return (self._earlier,)

    def score(self, task: TaskState, ids: Array, terms: Array, start: int) -> None:
        states = task.state, task.reference.state
        _terms(*self._robot, *states, task.latest_targets, self._earlier, ids, terms, start)
