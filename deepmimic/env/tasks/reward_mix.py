"""The reward as a weighted mean of terms: the standard ones, users' and a goal's."""

import numpy as np

from deepmimic.anim.character import Skeleton
from deepmimic.anim.kinematics import State
from deepmimic.env.tasks.fidelity import FIDELITY_TERMS, fidelity_terms
from deepmimic.env.tasks.goals.goal_term import GoalTerm
from deepmimic.env.tasks.reward import REWARD_TERMS, REWARD_WEIGHTS, reward_terms
from deepmimic.env.tasks.robot.reward import RobotReward
from deepmimic.env.tasks.settings import TaskSettings
from deepmimic.env.tasks.step_record import StepRecord
from deepmimic.env.tasks.user_terms import UserTerms
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

_STANDARD = np.array(REWARD_WEIGHTS) / sum(REWARD_WEIGHTS)


class RewardMix:
    def __init__(
        self,
        settings: TaskSettings,
        size: int,
        own: UserTerms | None,
        goal: GoalTerm | None,
        robot: RobotReward | None = None,
    ) -> None:
        own_weights, robot_weights = (part.weights if part else {} for part in (own, robot))
        if taken := own_weights.keys() & robot_weights.keys():
            raise InputError(
                f"rewards: a robot has a term {min(taken)}, so give your own another name"
            )
        weights = *settings.reward_weights, *settings.fidelity_weights
        weights = *weights, *robot_weights.values(), *own_weights.values()
        if len(settings.fidelity_weights) not in (0, len(FIDELITY_TERMS)):
            raise settings.error(
                "fidelity_weights", f"takes one weight for each of {', '.join(FIDELITY_TERMS)}"
            )
        if len(settings.reward_weights) != len(REWARD_TERMS) or not any(weights):
            problem = f"takes one weight for each of {', '.join(REWARD_TERMS)}, not all zero"
            raise settings.error("reward_weights", problem)
        if settings.fidelity_weights and (taken := own_weights.keys() & set(FIDELITY_TERMS)):
            raise settings.error(
                "fidelity_weights", f"has a term {min(taken)}, so give your own another name"
            )
        if own and not settings.follows_clip:
            raise settings.error(
                "scene", "has no reference, so it takes no `rewards`. Write a goal instead."
            )
        self.own, self._goal, self._weights = own, goal, np.array(weights) / sum(weights)
        self.terms, self._goal_rewards = np.ones((size, len(weights))), np.zeros(size)
        self._fidelity = FIDELITY_TERMS * bool(settings.fidelity_weights)
        self._names = [*REWARD_TERMS, *self._fidelity, *robot_weights, *own_weights]
        self._robot = robot

    def reset(self, ids: Array) -> None:
        if self._robot:
            self._robot.reset(ids)

    def compare(
        self, skeleton: Skeleton, state: State, reference: State, targets: Array, ids: Array
    ) -> None:
        """Work out the built-in terms for rows `ids`, which have just been driven towards `targets`."""
        if self._robot:
            start = len(REWARD_TERMS) + len(self._fidelity)
            self._robot.compare(state, reference, targets, ids, self.terms, start)
        reward_terms(skeleton, state, reference, ids, self.terms)
        if self._fidelity:
            fidelity_terms(skeleton, state, reference, ids, self.terms, len(REWARD_TERMS))

    def score_own(self, step: StepRecord, ids: Array) -> None:
        """Ask the user's functions about `step`, which holds rows `ids`."""
        assert self.own
        self.terms[ids, -len(self.own.weights) :] = self.own(step)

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
