"""One character as a Gymnasium environment."""

import math
import time
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from deepmimic.assembly.outside_policies import bounded, to_offsets, v0_config
from deepmimic.assembly.problems import clip_problem
from deepmimic.config.resolve import resolve
from deepmimic.config.schema import Config, Purpose
from deepmimic.control.scene_axes import SceneAxes
from deepmimic.env.batch_env import FIRST
from deepmimic.gym_envs.rows import (
    checked_actions,
    episode_flags,
    observation_box,
    one_row,
    open_env,
    start_phases,
    state_info,
    step_info,
)
from deepmimic.physics.engines.registry import JUDGE
from deepmimic.physics.rates import STOCK_PHYSICS
from deepmimic.render.display import USE_ARRAYS, require_display
from deepmimic.render.renderer import Renderer
from deepmimic.util.arguments import from_values
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, note

METADATA = {"render_modes": ["human", "rgb_array"], "render_fps": STOCK_PHYSICS.actions_per_second}


class _Adapter(gymnasium.Env[Array, Array]):
    """A batch of one, with a drawing of it. Subclasses choose the codings and their scales."""

    metadata = METADATA

    def __init__(self, config: Config, render_mode: str | None) -> None:
        if render_mode not in (None, "human", "rgb_array"):
            raise InputError(
                f"render_mode must be 'human', 'rgb_array' or None, not {render_mode!r}"
            )
        self.render_mode = render_mode
        self._env = open_env(clip_problem(config), 1)
        self.metadata = {**self.metadata, "render_fps": config.physics.actions_per_second}
        self._start_phase: float | None = None
        self._renderer: Renderer | None = None
        self._drawn_at = 0.0
        self.observation_space = observation_box(self._env)

    def __getstate__(self) -> dict[str, Any]:
        """A copy draws in a scene of its own. PyBullet has one window a process, and the original keeps it."""
        shown = self.render_mode == "human" and self._renderer
        return {**vars(self), "_renderer": None, "render_mode": None if shown else self.render_mode}

    def _to_action(self, action: Array) -> Array:
        raise NotImplementedError

    def _to_observation(self, observations: Array) -> Array:
        if self.render_mode == "human":
            self.render()
        return bounded(observations[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`options={"phase": 0.25}` starts at that share of the clip."""
        super().reset(seed=seed)
        phases = start_phases((options or {}).get("phase", self._start_phase), 1)
        observation = self._to_observation(self._env.reset(FIRST, self.np_random, phases))
        return observation, one_row(state_info(self._env.task), 0)

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        action = self._to_action(checked_actions(action, self.action_space.shape))
        observations, rewards, ends = self._env.step(action[None], FIRST)
        terminated, truncated = episode_flags(ends[0])
        info = one_row(step_info(self._env.task), 0)
        return (
            self._to_observation(observations),
            float(rewards[0]),
            bool(terminated),
            bool(truncated),
            info,
        )

    def render(self) -> Any:
        from deepmimic.render.bullet_renderer import open_renderer

        if self.render_mode is None:
            return None
        task = self._env.task
        if self._renderer is None:
            if self.render_mode == "human":
                require_display(USE_ARRAYS)
            self._renderer = open_renderer(task.character, window=self.render_mode == "human")
            self._renderer.show_world(task.courses, task.world.others)
        if (
            task.world.others
            and task.goal_term
            and (points := task.goal_term.goal.marker()) is not None
        ):
            self._renderer.mark(points[0])
        self._renderer.show(
            task.state.pose[0],
            task.reference.state.pose[0] if self.render_mode == "human" else None,
        )
        if self.render_mode == "rgb_array":
            return self._renderer.picture()
        time.sleep(max(0.0, self._drawn_at + self._env.spec.step_seconds - time.monotonic()))
        self._drawn_at = time.monotonic()
        return None

    def close(self) -> None:
        self._env.close()
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None


class DeepMimicEnv(_Adapter):
    """The -v0 ids. Actions run from -1 to 1, which is an offset of ±π from the clip.

    Keywords are argument-file keys, such as `arg_file` and `motion_file`.
    """

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(v0_config(from_values(settings, "make")), render_mode)
        self.action_space = gymnasium.spaces.Box(
            -1, 1, self._env.spec.action.mean.shape, np.float32
        )

    def set_goal(self, **values: Any) -> None:
        """As `Controller.set_goal`. The goal then stays until the next `reset`."""
        if not (goal_term := self._env.task.goal_term):
            raise InputError("this environment has no goal")
        goal_term.goal.characters.mode = "live"
        if values.get("target") is not None:
            values["target"] = SceneAxes().point(values["target"])
        goal_term.command(values)

    def _to_action(self, action: Array) -> Array:
        return to_offsets(action)


class ClassicEnv(_Adapter):
    """The ids of `pybullet_envs`, with their constructor arguments and the 197 / 36 layout."""

    def __init__(
        self,
        renders: bool = False,
        arg_file: str = "",
        test_mode: bool = False,
        time_step: float = STOCK_PHYSICS.time_step,
        rescale_actions: bool = True,
        rescale_observations: bool = True,
        render_mode: str | None = None,
    ) -> None:
        rate = STOCK_PHYSICS.actions_per_second
        if not 1e-5 <= time_step <= 1 / rate:
            raise InputError(f"time_step must be from 1e-5 to 1/{rate} seconds, not {time_step}")
        physics = STOCK_PHYSICS._replace(substeps=round(1 / (rate * time_step)))
        if not math.isclose(physics.time_step, time_step, rel_tol=1e-3):
            note(
                f"time_step is 1/{rate * physics.substeps} s, the nearest that divides an action of 1/{rate} s."
            )
        fixed = {"observation_coding": "classic-v1", "action_coding": "classic-v1", "engine": JUDGE}
        given = ({"arg_file": arg_file}, {"time_end_lim_max": 20}, fixed)
        config = resolve(Purpose.ENVIRONMENT, *(from_values(values, "make") for values in given))
        super().__init__(replace(config, physics=physics), "human" if renders else render_mode)
        self._start_phase = 0.0 if test_mode else None
        space = self._env.spec.action
        self._shift: Array | float
        self._scale: Array | float
        self._shift, self._scale = (space.mean, space.deviation) if rescale_actions else (0.0, 1.0)
        low, high = (
            ((bound - self._shift) / self._scale).astype(np.float32)
            for bound in (space.low, space.high)
        )
        self.action_space = gymnasium.spaces.Box(low, high)
        self._rescale_observations = rescale_observations

    def _to_action(self, action: Array) -> Array:
        return self._shift + self._scale * action

    def _to_observation(self, observations: Array) -> Array:
        observation = super()._to_observation(observations)
        if self._rescale_observations:
            observation[0] = 2 * observation[0] - 1
        return observation
