"""A batch of characters as a `VecEnv` of Stable-Baselines3, which does not take Gymnasium's batches."""

import time
from typing import Any

import gymnasium
import numpy as np

from deepmimic.gym_envs.rows import one_row
from deepmimic.util.arrays import Array

try:
    from stable_baselines3.common.vec_env import VecEnv
except ImportError as error:
    raise ImportError("deepmimic.SB3Env needs: pip install stable-baselines3") from error


class SB3Env(VecEnv):
    """`num_envs` copies of a -v0 id, stepped in one call. Keywords are those of `gymnasium.make`.

    Actions run to ±`action_bound`, which stands for the id's ±1. At 6.28 one unit is 0.5 rad, and
    the usual step sizes and noise fit.
    """

    def __init__(
        self, name: str, num_envs: int, action_bound: float = 1.0, **settings: Any
    ) -> None:
        self._batch = gymnasium.make_vec(name, num_envs, "vector_entry_point", **settings)
        self._bound, self._started = action_bound, time.monotonic()
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, int)
        actions = gymnasium.spaces.Box(
            -action_bound, action_bound, self._batch.single_action_space.shape, np.float32
        )
        super().__init__(num_envs, self._batch.single_observation_space, actions)

    def reset(self) -> Array:
        observations, _ = self._batch.reset(seed=self._seeds[0], options=self._options[0])
        self._returns[:] = self._lengths[:] = 0
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions / self._bound

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """An episode that ends is reset at once, and its last observation and its `episode` go into its `info`."""
        observations, rewards, terminated, truncated, info = self._batch.step(self._actions)
        info = {key: values for key, values in info.items() if not key.startswith("_")}
        info["TimeLimit.truncated"] = truncated & ~terminated
        infos, ended = [one_row(info, row) for row in range(self.num_envs)], terminated | truncated
        self._returns += rewards
        self._lengths += 1
        if ended.any():
            for row in np.flatnonzero(ended):
                infos[row]["terminal_observation"] = observations[row]
                # As `Monitor` writes it, from which the learners log their returns.
                infos[row]["episode"] = {
                    "r": float(self._returns[row]),
                    "l": int(self._lengths[row]),
                    "t": time.monotonic() - self._started,
                }
            self._returns[ended] = self._lengths[ended] = 0
            observations, _ = self._batch.reset(options={"reset_mask": ended})
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self._batch.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._batch, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._batch, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: Any = None, **options: Any
    ) -> list[Any]:
        """The batch is one object, so the method is called once."""
        result = getattr(self._batch, method_name)(*arguments, **options)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
