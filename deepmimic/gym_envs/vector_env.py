"""A whole batch of characters as one Gymnasium `VectorEnv`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space

from deepmimic.assembly.outside_policies import bounded, to_offsets, v0_config
from deepmimic.assembly.problems import clip_problem
from deepmimic.gym_envs.rows import (
    checked_actions,
    episode_flags,
    observation_box,
    open_env,
    start_phases,
    state_info,
    step_info,
)
from deepmimic.util.arguments import from_values
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


class DeepMimicVectorEnv(gymnasium.vector.VectorEnv[Array, Array, Array]):
    """The -v0 ids under `make_vec`. The step after an episode's end resets it, ignoring its action."""

    metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP, "render_modes": []}

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        if render_mode is not None:
            raise InputError(
                "a batch is not drawn. Use gymnasium.make, or vectorization_mode='sync'."
            )
        config = v0_config(from_values({**settings, "num_envs": num_envs}, "make"))
        self._env, self.num_envs = open_env(clip_problem(config), num_envs), num_envs
        self._step_limit = (
            max_episode_steps if max_episode_steps and max_episode_steps > 0 else math.inf
        )
        self._ended, self._started = np.zeros(num_envs, bool), False
        self._streams: dict[
            int, np.random.Generator
        ] = {}  # Of the rows that were given a seed each.
        self.single_observation_space = observation_box(self._env)
        self.single_action_space = gymnasium.spaces.Box(
            -1, 1, self._env.spec.action.mean.shape, np.float32
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def _reset_rows(self, ids: Array, phase: float | None = None) -> Array:
        seeded = np.isin(ids, list(self._streams))
        groups = [
            (ids[~seeded], self.np_random),
            *((row[None], self._streams[row]) for row in ids[seeded]),
        ]
        for rows, random in groups:
            observations = self._env.reset(rows, random, start_phases(phase, len(rows)))
        self._ended[ids] = False
        return observations

    @staticmethod
    def _masked(info: dict[str, Array], masks: Mapping[str, Array]) -> dict[str, Any]:
        """With Gymnasium's `_key` entries, which say in which rows each key holds."""
        return info | {f"_{key}": masks[key].copy() for key in info}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """`seed` may be one for each row. `options` may hold a `phase` and a `reset_mask`."""
        options = options or {}
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if (
            mask.shape != (self.num_envs,)
            or mask.dtype != bool
            or not (self._started or mask.all())
        ):
            raise InputError(
                f"reset_mask must be {self.num_envs} booleans, and all true at the first reset"
            )
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise InputError(
                    f"seed must be one number or {self.num_envs} of them, not {len(seed)}"
                )
            self._streams |= {
                row: np.random.default_rng(own)
                for row, own in enumerate(seed)
                if mask[row] and own is not None
            }
        elif seed is not None:
            super().reset(seed=seed)
            self._streams = {row: stream for row, stream in self._streams.items() if not mask[row]}
        observations, self._started = (
            self._reset_rows(np.flatnonzero(mask), options.get("phase")),
            True,
        )
        info = state_info(self._env.task)
        return bounded(observations), self._masked(info, dict.fromkeys(info, mask))

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise gymnasium.error.ResetNeeded("call reset before step")
        env, stepped = self._env, ~self._ended
        offsets = to_offsets(checked_actions(actions, self.action_space.shape))
        observations, rewards, ends = env.step(offsets, np.flatnonzero(stepped))
        terminated, truncated = episode_flags(ends * stepped)
        truncated |= stepped & (env.task.steps >= self._step_limit)
        info = step_info(env.task)
        info["end"][truncated & ~terminated] = "time_limit"
        masks = dict.fromkeys(info, stepped)
        if not stepped.all():
            for values in info.values():
                values[~stepped] = "" if values.dtype == object else 0
            observations = self._reset_rows(np.flatnonzero(~stepped))
            info |= (states := state_info(env.task))
            masks |= dict.fromkeys(states, np.ones_like(stepped))
        self._ended = terminated | truncated
        return (
            bounded(observations),
            np.where(stepped, rewards, 0),
            terminated,
            truncated,
            self._masked(info, masks),
        )

    def close_extras(self, **_: Any) -> None:
        self._env.close()
