"""A whole batch of characters as one Gymnasium `VectorEnv`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space

from deepmimic.assembly.environments import build_env
from deepmimic.env.tasks.reward import REWARD_TERMS
from deepmimic.gym_envs.gymnasium_env import (
    OBSERVATION_BOUND,
    bounded,
    checked_actions,
    episode_flags,
    start_phases,
    v0_request,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


class DeepMimicVectorEnv(gymnasium.vector.VectorEnv[Array, Array, Array]):
    """The -v0 ids under `make_vec`. The step after an episode's end resets it, ignoring its action."""

    metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP, "render_modes": []}

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **settings: Any) -> None:
        if render_mode is not None:
            raise InputError(
                "a batch is not drawn. Use gymnasium.make, or vectorization_mode='sync'."
            )
        request = v0_request({**settings, "num_envs": num_envs})
        self._env = build_env(request, num_envs)
        self._env.set_mode(False, samples=2**62, progress=1.0)
        self._ended = np.zeros(num_envs, bool)
        self._started = False
        spec = self._env.spec
        self.num_envs = num_envs
        self.single_observation_space = gymnasium.spaces.Box(
            -OBSERVATION_BOUND, OBSERVATION_BOUND, spec.observation.mean.shape, np.float32
        )
        self.single_action_space = gymnasium.spaces.Box(-1, 1, spec.action.mean.shape, np.float32)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._ended[:], self._started = False, True
        phases = start_phases((options or {}).get("phase"), self.num_envs)
        return bounded(self._env.reset(np.arange(self.num_envs), self.np_random, phases)), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise gymnasium.error.ResetNeeded("call reset before step")
        env, stepped = self._env, ~self._ended
        actions = (
            checked_actions(actions, self.action_space.shape).clip(-1, 1) * env.spec.action.high
        )
        observations, rewards, ends = env.step(actions, np.flatnonzero(stepped))
        terms = dict(zip(REWARD_TERMS, np.nan_to_num(env.task.terms).T, strict=True))
        if env.task.goal_term:
            terms["goal"] = np.nan_to_num(env.task.goal_term.goal.reward())
        if self._ended.any():
            observations = env.reset(np.flatnonzero(self._ended), self.np_random)
        terminated, truncated = episode_flags(ends * stepped)
        self._ended = terminated | truncated
        info: dict[str, Any] = {}
        for name, values in terms.items():
            info |= {f"reward_{name}": values * stepped, f"_reward_{name}": stepped}
        return bounded(observations), rewards * stepped, terminated, truncated, info

    def close_extras(self, **_: Any) -> None:
        self._env.close()
