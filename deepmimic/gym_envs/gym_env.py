"""The same environments for Gym 0.26, which accepts only its own classes and spaces."""

from typing import Any

import gym

from deepmimic.gym_envs import gymnasium_env


class _GymFace(gym.Env[Any, Any]):
    metadata = gymnasium_env.METADATA
    inner_type: Any

    def __init__(self, **arguments: Any) -> None:
        self._inner = inner = self.inner_type(**arguments)
        self.render_mode = inner.render_mode
        self.observation_space = gym.spaces.Box(
            inner.observation_space.low, inner.observation_space.high
        )
        self.action_space = gym.spaces.Box(inner.action_space.low, inner.action_space.high)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self._inner.np_random = self.np_random
        return self._inner.reset(options=options)

    def step(self, action: Any) -> Any:
        return self._inner.step(action)

    def render(self) -> Any:
        return self._inner.render()

    def close(self) -> None:
        self._inner.close()


class DeepMimicEnv(_GymFace):
    inner_type = gymnasium_env.DeepMimicEnv


class ClassicEnv(_GymFace):
    inner_type = gymnasium_env.ClassicEnv
