"""The reward as a weighted mean of terms: the standard ones, users' and a goal's."""

import numpy as np

from deepmimic.env.tasks.goals.goal_term import GoalTerm
from deepmimic.env.tasks.reward import REWARD_TERMS, REWARD_WEIGHTS
from deepmimic.env.tasks.settings import TaskSettings
from deepmimic.env.tasks.user_terms import UserTerms
from deepmimic.util.arrays import Array

_STANDARD = np.array(REWARD_WEIGHTS) / sum(REWARD_WEIGHTS)


class RewardMix:
    def __init__(
        self, settings: TaskSettings, size: int, own: UserTerms | None, goal: GoalTerm | None
    ) -> None:
        own_weights = own.weights if own else {}
        weights = *settings.reward_weights, *own_weights.values()
        if len(settings.reward_weights) != len(REWARD_TERMS) or not any(weights):
            problem = f"takes one weight for each of {', '.join(REWARD_TERMS)}, not all zero"
            raise settings.error("reward_weights", problem)
        if own and not settings.follows_clip:
            raise settings.error(
                "scene", "has no reference, so it takes no `rewards`. Write a goal instead."
            )
        self.own, self._goal, self._weights = own, goal, np.array(weights) / sum(weights)
        self.terms, self._goal_rewards = np.ones((size, len(weights))), np.zeros(size)
        self._names = [*REWARD_TERMS, *own_weights]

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
