"""One character as a Gymnasium environment."""

import time
from typing import Any

import gymnasium
import numpy as np

from deepmimic.assembly.assets import Request, environment_request
from deepmimic.assembly.environments import build_engine, build_task
from deepmimic.control.scene_axes import SceneAxes
from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.engines.engine import TIME_STEP, Engine
from deepmimic.env.tasks.reward import REWARD_TERMS
from deepmimic.interfaces.environment import ACTIONS_PER_SECOND, End
from deepmimic.util.arguments import from_values
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

# What the -v0 ids mean. A change here needs new ids.
_V0_CODINGS = {"observation_coding": "tracking-v1", "action_coding": "offset-v1"}
_V0_DEFAULTS = {"time_lim_max": 20, "max_body_gap": 0.5}
OBSERVATION_BOUND = 500.0
METADATA = {"render_modes": ["human", "rgb_array"], "render_fps": ACTIONS_PER_SECOND}


def v0_request(settings: dict[str, Any]) -> Request:
    if fixed := settings.keys() & _V0_CODINGS:
        raise InputError(f"{fixed.pop()} is fixed by the environment id")
    return environment_request(
        from_values({**settings, **_V0_CODINGS}, "make"), from_values(_V0_DEFAULTS, "defaults")
    )


def checked_actions(actions: Any, shape: tuple[int, ...] | None) -> Array:
    array = np.asarray(actions, float)
    if array.shape != shape:
        raise InputError(f"expected an action of shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError("the action holds a value that is not finite")
    return array


def start_phases(phase: float | None, count: int) -> Array | None:
    if phase is not None and not 0 <= phase <= 1:
        raise InputError(f"phase must be from 0 to 1, not {phase}")
    return None if phase is None else np.full(count, phase, float)


def bounded(observations: Array) -> Array:
    """A copy that lies in the observation space even after an explosion."""
    return np.nan_to_num(observations).clip(-OBSERVATION_BOUND, OBSERVATION_BOUND)


def episode_flags(ends: Array) -> tuple[Array, Array]:
    """Terminated: a fall, or the end of a clip that does not loop. Truncated: the time limit."""
    return (ends != End.RUNNING) & (ends != End.TIMEOUT), ends == End.TIMEOUT


class _Adapter(gymnasium.Env[Array, Array]):
    """A batch of one, with a drawing of it. Subclasses choose the codings and their scales."""

    metadata = METADATA

    def __init__(self, request: Request, engine: Engine, render_mode: str | None) -> None:
        if render_mode not in (None, "human", "rgb_array"):
            raise InputError(
                f"render_mode must be 'human', 'rgb_array' or None, not {render_mode!r}"
            )
        self.render_mode = render_mode
        self._env = BatchEnv(engine, build_task(request, 1))
        self._env.set_mode(False, samples=2**62, progress=1.0)  # Time limits as after annealing.
        self._ids = np.arange(1)
        self._start_phase: float | None = None
        self._renderer: Any = None
        self._drawn_at = 0.0
        shape = self._env.spec.observation.mean.shape
        self.observation_space = gymnasium.spaces.Box(
            -OBSERVATION_BOUND, OBSERVATION_BOUND, shape, np.float32
        )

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
        return self._to_observation(self._env.reset(self._ids, self.np_random, phases)), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        action = self._to_action(checked_actions(action, self.action_space.shape))
        observations, rewards, ends = self._env.step(action[None], self._ids)
        terminated, truncated = episode_flags(ends[0])
        terms = zip(REWARD_TERMS, np.nan_to_num(self._env.task.terms[0]).tolist(), strict=True)
        info: dict[str, Any] = {f"reward_{name}": value for name, value in terms}
        if goal_term := self._env.task.goal_term:
            info["reward_goal"] = float(np.nan_to_num(goal_term.goal.reward()[0]))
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
            self._renderer = open_renderer(task.character, window=self.render_mode == "human")
        self._renderer.show(
            task.state.pose[0],
            task.reference.state.pose[0] if self.render_mode == "human" else None,
        )
        if self.render_mode == "rgb_array":
            return self._renderer.picture()
        time.sleep(max(0.0, self._drawn_at + 1 / ACTIONS_PER_SECOND - time.monotonic()))
        self._drawn_at = time.monotonic()
        return None

    def close(self) -> None:
        self._env.close()
        if self._renderer is not None:
            self._renderer.scene.close()
            self._renderer = None


class DeepMimicEnv(_Adapter):
    """The -v0 ids. Actions run from -1 to 1, which is an offset of ±π from the clip.

    Keywords are argument-file keys, such as `arg_file` and `motion_file`.
    """

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        request = v0_request(settings)
        super().__init__(request, build_engine(request, 1), render_mode)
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
        return action.clip(-1, 1) * self._env.spec.action.high


class ClassicEnv(_Adapter):
    """The ids of `pybullet_envs`, with their constructor arguments and the 197 / 36 layout."""

    def __init__(
        self,
        renders: bool = False,
        arg_file: str = "",
        test_mode: bool = False,
        time_step: float = TIME_STEP,
        rescale_actions: bool = True,
        rescale_observations: bool = True,
        render_mode: str | None = None,
    ) -> None:
        from deepmimic.env.engines.bullet import BulletEngine

        if not 1e-5 <= time_step <= 1 / ACTIONS_PER_SECOND:
            raise InputError(
                f"time_step must be from 1e-5 to 1/{ACTIONS_PER_SECOND} seconds, not {time_step}"
            )
        settings = {
            "arg_file": arg_file,
            "observation_coding": "classic-v1",
            "action_coding": "classic-v1",
        }
        request = environment_request(
            from_values(dict(settings), "make"), from_values({"time_end_lim_max": 20}, "defaults")
        )
        super().__init__(
            request,
            BulletEngine(request.character, 1, time_step=time_step),
            "human" if renders else render_mode,
        )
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
