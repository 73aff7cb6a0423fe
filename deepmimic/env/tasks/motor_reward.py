"""Reward terms that keep a robot's motors well within their limits.

Engines cap a motor's torque and speed. A policy that leaned on the caps would ask too much of a real one.
A peak lasts for only one action, so a term that stopped at 0 would hardly be felt. These go below it.
"""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Reward
from deepmimic.physics.motors import inverse_speed_limits
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

MOTOR_TERMS = "motor_torque", "motor_speed"
# A term is 1 − summed squared excess / width², down to LEAST. An excess is a peak's share of its limit, less
# FREE_SHARE. The width shrinks over a run, since at first a fall would be cheaper than the noise's peaks.
FREE_SHARE, WIDTHS, LEAST = 0.7, (0.35, 0.08), -40.0


@kernel
def _terms(
    peaks: Array, inverse_limits: Array, width: float, ids: Array, terms: Array, start: int
) -> None:
    for env in ids:
        for term, inverses in enumerate(inverse_limits):
            excess = 0.0
            for joint, inverse in enumerate(inverses):
                excess += max(peaks[env, term, joint] * inverse - FREE_SHARE, 0.0) ** 2
            terms[env, start + term] = max(1 - excess / width**2, LEAST)


class MotorReward(Reward):
    reads_states = False

    def __init__(self, character: Character, weights: dict[str, float]) -> None:
        self.weights, motors = weights, character.motors
        self._inverses = np.zeros((2, len(character.driven)))
        self._inverses[0, motors] = 1 / np.abs(character.torque_limits[:, motors]).max(axis=0)
        self._inverses[1] = inverse_speed_limits(character)

    def score(self, task: TaskState, ids: Array, terms: Array, start: int) -> None:
        width = WIDTHS[0] * (WIDTHS[1] / WIDTHS[0]) ** task.progress
        _terms(task.motor_peaks, self._inverses, width, ids, terms, start)
