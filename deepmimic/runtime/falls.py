"""How far a character is from its reference, and the one rule by which that is a fall."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.layout import body_size, has_humanoid_layout, stature
from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import CENTER, State
from deepmimic.anim.pose_changes import axis_heights
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.vectors import dot, put, squared_distance, subtract, vector_at

# Columns of gaps. The mean distance between body centres, each taken from its own root; the largest,
# with heights taken from the ground; the cosine of the roots' difference in tilt; how much lower the root is.
MEAN_GAP, WORST_GAP, UPRIGHTNESS, DROP = range(4)


class FallRule(NamedTuple):
    """Limits on the gaps, in metres, and the least uprightness."""

    mean_gap: float = math.inf
    worst_gap: float = math.inf
    uprightness: float = -math.inf
    drop: float = math.inf
    rise: float = math.inf

    def scaled_for(self, character: Character) -> "FallRule":
        """The rules are stated for the stock humanoid. Gaps go with a body's height, and drops with its legs."""
        if not has_humanoid_layout(character):
            return self
        tall, legs = stature(character), body_size(character)
        mean_gap, worst_gap, uprightness, drop, rise = self
        return FallRule(tall * mean_gap, tall * worst_gap, uprightness, legs * drop, legs * rise)

    def holds(self, gaps: Array) -> Array:
        """For each row of `gaps`, or for a single one."""
        rows = np.ascontiguousarray(gaps).reshape(-1, 4)
        held = np.empty(len(rows), bool)
        _check_rows(self, rows, held)
        return held.reshape(gaps.shape[:-1])


@inline
def breaks(rule: FallRule, gaps: Array) -> bool:
    return bool(
        gaps[MEAN_GAP] > rule.mean_gap
        or gaps[WORST_GAP] > rule.worst_gap
        or gaps[UPRIGHTNESS] < rule.uprightness
        or gaps[DROP] > rule.drop
        or gaps[DROP] < -rule.rise
    )


@kernel
def _check_rows(rule: FallRule, gaps: Array, held: Array) -> None:
    for row in range(len(gaps)):
        held[row] = breaks(rule, gaps[row])


# In a test, for that many actions on end; in the play of a whole clip; and for a controller.
ASTRAY, ASTRAY_STEPS = FallRule(uprightness=0.0, drop=0.35, rise=0.35), 10
LOST, FALLEN = FallRule(mean_gap=0.3), FallRule(uprightness=0.2, drop=0.35)
SETTLED_SPEED, MAX_LYING_SECONDS = 0.7, 2.5


@inline
def _root_gaps(pose: Array, wanted: Array) -> tuple[float, float]:
    return dot(axis_heights(pose), axis_heights(wanted)), wanted[1] - pose[1]


@kernel
def measure_gaps(state: State, reference: State, ids: Array, gaps: Array) -> None:
    for env in ids:
        pose, wanted = state.pose[env], reference.pose[env]
        shift = subtract(vector_at(pose, 0), vector_at(wanted, 0))
        bodies, goals, total, worst = state.bodies[env], reference.bodies[env], 0.0, 0.0
        for body in range(len(bodies)):
            gap = subtract(vector_at(bodies[body], CENTER), vector_at(goals[body], CENTER))
            total += math.sqrt(squared_distance(gap, shift))
            worst = max(worst, squared_distance(gap, (shift[0], 0.0, shift[2])))
        put(gaps[env], 0, (total / len(bodies), math.sqrt(worst), *_root_gaps(pose, wanted)))


def has_fallen(pose: Array, wanted: Array, rule: FallRule = FALLEN) -> bool:
    return bool(rule.holds(np.array([0.0, 0.0, *_root_gaps(pose, wanted)])))


def has_settled(velocity: Array) -> bool:
    return bool(np.linalg.norm(velocity[:3]) < SETTLED_SPEED)
