"""Users' functions as terms of a task."""

from dataclasses import replace

import numpy as np

from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Ending, Observation, Reward
from deepmimic.env.tasks.user_functions import ENDINGS, OBSERVATIONS, REWARDS, UserFunctions
from deepmimic.interfaces.spaces import PER_FEATURE, ObservationSpace
from deepmimic.util.arrays import Array


class UserRewards(Reward):
    def __init__(self, functions: UserFunctions) -> None:
        self._functions, self.weights = functions, functions.names[REWARDS]

    def score(self, task: TaskState, ids: Array, terms: Array, start: int) -> None:
        if not task.testing and len(ids := task.sound(ids)):
            terms[ids, start : start + len(self.weights)] = self._functions(
                REWARDS, task.record(ids)
            )


class UserObservations(Observation):
    name = "`observations`"

    def __init__(self, functions: UserFunctions) -> None:
        self._functions = functions

    def extend(self, task: TaskState, space: ObservationSpace) -> ObservationSpace:
        """The task's first row must hold a start, on which the functions show their widths."""
        width = self._functions(OBSERVATIONS, task.record(np.arange(1))).shape[1]
        wider = space.extended(width, PER_FEATURE, space.goal_size + width)
        return replace(wider, user_size=width)

    def observe(self, task: TaskState, ids: Array, out: Array, start: int) -> None:
        if len(ids := task.sound(ids)):
            out[ids, start:] = self._functions(OBSERVATIONS, task.record(ids))


class UserEndings(Ending):
    reason = "ending"

    def __init__(self, functions: UserFunctions) -> None:
        self._functions = functions

    def judge(self, task: TaskState, ids: Array, failed: Array) -> None:
        failed[ids] = False
        if len(sound := task.sound(ids)):
            failed[sound] = self._functions(ENDINGS, task.record(sound)).any(axis=1)
