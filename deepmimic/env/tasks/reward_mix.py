"""The reward as a weighted mean of the reward terms, mixed with a goal's."""

from collections.abc import Callable

import numpy as np

from deepmimic.env.tasks.goals.goal_term import GoalTerm
from deepmimic.env.tasks.reward import REWARD_WEIGHTS
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Reward
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

_STANDARD = np.array(REWARD_WEIGHTS) / sum(REWARD_WEIGHTS)


class Likeness(Reward):
    """Terms from a kernel of the skeleton, the state, the reference's, ids, the terms and a first column."""

    def __init__(self, weights: dict[str, float], compare: Callable[..., None]) -> None:
        self.weights, self.compare = weights, compare

    def score(self, task: TaskState, ids: Array, terms: Array, start: int) -> None:
        self.compare(task.character.skeleton, task.state, task.reference.state, ids, terms, start)


@kernel
def _weigh(terms: Array, weights: Array, fallen: Array, exploded: Array, totals: Array) -> None:
    for env in range(len(totals)):
        total = 0.0
        for column, weight in enumerate(weights):
            if weight:
                total += weight * terms[env, column]
        totals[env] = 0.0 if fallen[env] or exploded[env] else total


class RewardMix:
    """The first of `rewards` must have the standard terms. A goal's is the last column of `terms`."""

    def __init__(self, rewards: list[Reward], size: int, goal: GoalTerm | None) -> None:
        weights = np.array([weight for reward in rewards for weight in reward.weights.values()])
        starts = np.cumsum([0, *(len(reward.weights) for reward in rewards[:-1])]).tolist()
        self._rewards, self._goal = list(zip(rewards, starts, strict=True)), goal
        self._names = [name for reward in rewards for name in reward.weights]
        # In training, and in tests, which use the standard weights so that any two runs can be compared.
        self._weights = np.zeros((2, len(weights)))
        self._weights[0], self._weights[1, : len(_STANDARD)] = weights / weights.sum(), _STANDARD
        self.terms = np.ones((size, len(weights)))
        if goal:
            self._names.append("goal")
            self._weights = np.c_[(1 - goal.weight) * self._weights, [goal.weight] * 2]
            self.terms = np.c_[self.terms, np.zeros(size)]

    def compare(self, task: TaskState, ids: Array, first: int = 0) -> None:
        """Work out the terms for rows `ids`, which have just stepped, from that one of the rewards on."""
        for reward, start in self._rewards[first:]:
            reward.score(task, ids, self.terms, start)

    def score_goal(self, task: TaskState, ids: Array) -> None:
        if self._goal:
            self.terms[:, -1] = self._goal.reward(task.sound(ids))

    def by_name(self) -> dict[str, Array]:
        """(batch,) for each term, from the latest step. A row that exploded may hold NaN."""
        return dict(zip(self._names, self.terms.T, strict=True))

    def total(self, task: TaskState) -> Array:
        """(batch,). A row that has failed earns nothing."""
        totals = np.empty(len(self.terms))
        _weigh(self.terms, self._weights[int(task.testing)], task.fallen, task.exploded, totals)
        return totals
