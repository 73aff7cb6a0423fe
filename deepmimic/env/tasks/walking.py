"""The terms that a robot which walks by command has beside its goal."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.gaits.legs import legs_of
from deepmimic.anim.kinematics import ANGULAR, CENTER, LINEAR, ROTATION, State
from deepmimic.env.tasks.critic_inputs import CriticInputs
from deepmimic.env.tasks.goals.velocity import Velocity
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Reward
from deepmimic.interfaces.environment import Mirror
from deepmimic.runtime.references.gait_reference import GaitReference
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.vectors import add, cross, quaternion_at, rotate, vector_at

STEP_TERMS = "foot_height", "foot_contact", "foot_slip"
HEIGHT_WIDTH, SLIP_WIDTH = 0.025, 0.25  # The errors that halve a term, in metres and m/s.
# A foot must touch while the reference's is lifted by less than the first, and not beyond the second.
PLANTED, LIFTED = 0.004, 0.03


@kernel
def _step_terms(
    feet: Array, levers: Array, state: State, reference: State, lifts: Array, touched: Array,
    ids: Array, terms: Array, start: int,
) -> None:  # fmt: skip
    for env in ids:
        sums = squares = wrong = slips = 0.0
        for at, foot in enumerate(feet):
            own, lift = state.bodies[env, foot], lifts[env, at]
            gap = own[CENTER + 1] - reference.bodies[env, foot, CENTER + 1]
            sums, squares = sums + gap, squares + gap * gap
            if touched[env, foot]:
                wrong += lift > LIFTED
                lever = rotate(quaternion_at(own, ROTATION), vector_at(levers[at], 0))
                x, _, z = add(vector_at(own, LINEAR), cross(vector_at(own, ANGULAR), lever))
                slips += x * x + z * z
            else:
                wrong += lift < PLANTED
        # Only how the feet's heights differ counts, as the robot cannot know the ground's.
        spread = squares / len(feet) - (sums / len(feet)) ** 2
        terms[env, start] = 1 / (1 + spread / HEIGHT_WIDTH**2)
        terms[env, start + 1] = 1 - wrong / len(feet)
        terms[env, start + 2] = 1 / (1 + slips / SLIP_WIDTH**2)


class StepReward(Reward):
    """Pays for real steps. Without it, a robot shuffles until a bump trips it."""

    def __init__(self, character: Character, weights: dict[str, float]) -> None:
        legs, self.weights = legs_of(character), weights
        self._feet = legs.feet, legs.points - character.skeleton.center[legs.feet]

    def score(self, task: TaskState, ids: Array, terms: Array, start: int) -> None:
        gait = task.reference
        assert isinstance(gait, GaitReference)
        _step_terms(
            *self._feet, task.state, gait.state, gait.lifts, task.touched, ids, terms, start
        )


class TrueMotion(CriticInputs):
    """The errors that the goal pays for, and the root's height and climb."""

    size = 8

    def __init__(self, goal: Velocity) -> None:
        self._goal = goal

    def observe(self, task: TaskState, ids: Array, out: Array, start: int) -> None:
        own, wanted, goal = task.state, task.reference.state, self._goal
        columns = np.column_stack(
            [goal.errors, goal.lags, own.pose[:, 1] - wanted.pose[:, 1], own.velocity[:, 1]]
        )
        out[ids, start : start + self.size] = columns[ids]

    def mirror(self) -> Mirror:
        return Mirror(np.arange(self.size), np.array([1, -1, -1, 1, -1, -1, 1, 1], np.float32))
