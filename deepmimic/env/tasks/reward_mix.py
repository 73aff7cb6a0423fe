"""The reward as a weighted mean of the reward terms, mixed with a goal's."""

from collections.abc import Callable

import numpy as np

from deepmimic.env.tasks.goals.goal_term import GoalTerm
from deepmimic.env.tasks.reward import REWARD_WEIGHTS
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Reward
from deepmimic.util.arrays import Array

_STANDARD = np.array(REWARD_WEIGHTS) / sum(REWARD_WEIGHTS)


class Likeness(Reward):
    """Terms from a kernel of the skeleton, the state, the reference's, ids, the terms and a first column."""

    def __init__(self, weights: dict[str, float], compare: Callable[..., None]) -> None:
        self.weights, self._compare = weights, compare

    def score(self, task: TaskState, ids: Array, terms: Array, start: int) -> None:
        self._compare(task.character.skeleton, task.state, task.reference.state, ids, terms, start)


class RewardMix:
    """The first of `rewards` must have the standard terms."""

    def __init__(self, rewards: list[Reward], size: int, goal: GoalTerm | None) -> None:
        weights = [weight for reward in rewards for weight in reward.weights.values()]
        starts = np.cumsum([0, *(len(reward.weights) for reward in rewards[:-1])]).tolist()
        self._rewards, self._goal = list(zip(rewards, starts, strict=True)), goal
        self._names = [name for reward in rewards for name in reward.weights]
        self._weights = np.array(weights) / sum(weights)
        self.terms, self._goal_rewards = np.ones((size, len(weights))), np.zeros(size)

    def compare(self, task: TaskState, ids: Array) -> None:
        """Work out the terms for rows `ids`, which have just stepped."""
        for reward, start in self._rewards:
            reward.score(task, ids, self.terms, start)

    def score_goal(self, ids: Array) -> None:
        """Ask the goal for its reward, which must be finite in rows `ids`."""
        if self._goal:
            self._goal_rewards = self._goal.reward(ids)

    def by_name(self) -> dict[str, Array]:
        """(batch,) for each term, from the latest step. A row that exploded may hold NaN."""
        terms = dict(zip(self._names, self.terms.T, strict=True))
        return terms | {"goal": self._goal_rewards} if self._goal else terms

    def total(self, testing: bool) -> Array:
        """(batch,). Tests use the standard weights, so that any two runs can be compared."""
        total = (
            self.terms[:, : len(_STANDARD)] @ _STANDARD if testing else self.terms @ self._weights
        )
        if self._goal:
            total += self._goal.weight * (self._goal_rewards - total)
        return total
