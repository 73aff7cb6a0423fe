"""Copies of any Gymnasium environment, as the batch that agents see."""

import contextlib
import math
from typing import Any

import gymnasium
import numpy as np

from deepmimic.env.gym_spaces import ActionRows, ObservationRows
from deepmimic.env.tally import Tally
from deepmimic.interfaces.environment import End, EnvSpec, Step
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.resources import see_working_directory

# Steps after which a test episode is cut, if the environment has no limit of its own.
MAX_TEST_STEPS = 10_000


def make(name: str, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
    if ":" in name:
        see_working_directory()
    options: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
    try:
        return gymnasium.make(name, disable_env_checker=True, **options)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(f"--env {name}: {error}") from None


class GymBatch:
    """Implements `Environment`. Each episode is seeded from the stream that `reset` is given."""

    def __init__(self, name: str, size: int, render_mode: str | None = None) -> None:
        self.envs, self.size = [make(name, render_mode) for _ in range(size)], size
        first = self.envs[0]
        self._observation = ObservationRows(first.observation_space, name)
        self._action = ActionRows(first.action_space, name)
        achieved, wanted = self._observation.goal_sizes
        has_goals = 0 < achieved == wanted and first.has_wrapper_attr("compute_reward")
        self.spec = EnvSpec(
            self._observation.space,
            self._action.space,
            None,
            self._judge_goals if has_goals else None,
        )
        self._rows = np.zeros((size, len(self.spec.observation.mean)), np.float32)
        self._steps, self._successes = [0] * size, np.full(size, np.nan)
        self._endless = not (first.spec and first.spec.max_episode_steps)
        self._step_limit, self.tally = math.inf, Tally()

    def _ask(self, method: str, achieved: Array, wanted: Array) -> Array:
        """Goal environments should take whole batches, but not all do. `info` is always empty."""
        function, count = self.envs[0].get_wrapper_attr(method), len(achieved)
        with contextlib.suppress(TypeError, ValueError, LookupError):
            if np.shape(answers := function(achieved, wanted, np.full(count, {}))) == (count,):
                return np.asarray(answers)
        return np.array([function(*pair, {}) for pair in zip(achieved, wanted, strict=True)])

    def _judge_goals(self, achieved: Array, wanted: Array) -> tuple[Array, Array | None]:
        ends = None
        if self.envs[0].has_wrapper_attr("compute_terminated"):
            ends = End.FAIL * self._ask("compute_terminated", achieved, wanted).astype(bool)
        return self._ask("compute_reward", achieved, wanted), ends

    def reset(self, ids: Array, random: np.random.Generator) -> Array:
        for env in ids.tolist():
            observation, _ = self.envs[env].reset(seed=int(random.integers(2**31)))
            self._observation.write(observation, self._rows[env])
            self._steps[env], self._successes[env] = 0, np.nan
        return self._rows

    def step(self, actions: Array, ids: Array) -> Step:
        rewards, ends = np.zeros(self.size), np.zeros(self.size, np.int64)
        for env in ids.tolist():
            observation, reward, terminated, truncated, info = self.envs[env].step(
                self._action.read(actions[env])
            )
            self._observation.write(observation, self._rows[env])
            self._steps[env] += 1
            rewards[env] = np.ravel(reward)[0]
            self._successes[env] = info.get("is_success", self._successes[env])
            if not math.isfinite(rewards[env] + self._rows[env].sum()):
                rewards[env], ends[env] = 0, End.EXPLODED
            elif terminated:
                ends[env] = End.FAIL  # Good or bad, nothing more is earned.
            elif truncated or self._steps[env] >= self._step_limit:
                ends[env] = End.TIMEOUT
        return Step(self._rows, rewards, ends)

    def set_mode(self, testing: bool, samples: int = 0, progress: float = 0.0) -> None:
        self._step_limit = MAX_TEST_STEPS if testing and self._endless else math.inf

    def full_returns(self) -> Array:
        """The most possible is not known, so a score is the plain return."""
        return np.ones(self.size)

    def successes(self) -> Array:
        return self._successes

    def close(self) -> None:
        for env in self.envs:
            env.close()
