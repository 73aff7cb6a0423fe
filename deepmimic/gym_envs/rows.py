"""What the single environments and the batches share, on arrays with a row per character."""

from typing import Any

import gymnasium
import numpy as np

from deepmimic.assembly.outside_policies import OBSERVATION_BOUND
from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.interfaces.environment import End
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


def checked_actions(actions: Any, shape: tuple[int, ...] | None) -> Array:
    """A user's actions as finite floats of that shape."""
    array = np.asarray(actions, float)
    if array.shape != shape:
        raise InputError(f"expected an action of shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError("the action holds a value that is not finite")
    return array


def start_phases(phase: float | None, count: int) -> Array | None:
    """(count,) shares of the clip, or None for random ones."""
    if phase is not None and not 0 <= phase <= 1:
        raise InputError(f"phase must be from 0 to 1, not {phase}")
    return None if phase is None else np.full(count, phase, float)


def episode_flags(ends: Array) -> tuple[Array, Array]:
    """Terminated: a fall, or the end of a clip that does not loop. Truncated: the time limit."""
    return (ends != End.RUNNING) & (ends != End.TIMEOUT), ends == End.TIMEOUT


def open_env(problem: ClipSetup, size: int) -> BatchEnv:
    if problem.config.company.partner and size % 2:
        raise problem.config.company.error(
            "partner", "needs a vector environment with an even num_envs"
        )
    env = problem.env(size)
    env.set_mode(False, samples=2**62, progress=1.0)  # Time limits as after annealing.
    return env


def observation_box(env: BatchEnv) -> gymnasium.spaces.Box:
    return gymnasium.spaces.Box(
        -OBSERVATION_BOUND, OBSERVATION_BOUND, env.spec.observation.mean.shape, np.float32
    )


def state_info(task: ImitationTask) -> dict[str, Array]:
    """Copies of the characters' and the references' poses and velocities."""
    states = {"": task.state, "reference_": task.reference.state}
    return {
        f"{owner}{name}": np.nan_to_num(getattr(state, name))
        for owner, state in states.items()
        for name in ("pose", "velocity")
    }


def step_info(task: ImitationTask) -> dict[str, Array]:
    """The state, each reward term, and why the episode ended."""
    terms = {
        f"reward_{name}": np.nan_to_num(values) for name, values in task.reward.by_name().items()
    }
    return state_info(task) | terms | {"end": task.end_reasons()}


def one_row(info: dict[str, Array], row: int) -> dict[str, Any]:
    """One character's part of a batch's info, with plain numbers and words."""
    return {
        key: values.item(row) if values.ndim == 1 else values[row] for key, values in info.items()
    }
