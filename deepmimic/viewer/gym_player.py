"""Replaying a policy in a Gymnasium environment."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np

from deepmimic.agents.memory import as_seen_by
from deepmimic.assembly.problems import GymSetup
from deepmimic.env.batch_env import FIRST
from deepmimic.env.gym_batch import GymBatch, make
from deepmimic.interfaces.environment import End
from deepmimic.render.display import USE_VIDEO, has_display
from deepmimic.render.video import write_video
from deepmimic.util.errors import InputError, say


@contextlib.contextmanager
def rendered(name: str, mode: str | None) -> Iterator[GymBatch]:
    with contextlib.closing(make(name)) as plain:
        if mode and mode not in plain.metadata.get("render_modes", ()):
            raise InputError(f"--env {name}: has no render mode {mode!r}")
    if mode == "human" and not has_display():
        raise InputError(f"There is no display to open a window on. {USE_VIDEO}")
    try:
        with contextlib.closing(GymBatch(name, 1, mode)) as env:
            yield env
    except gymnasium.error.DependencyNotInstalled as error:
        raise InputError(f"--env {name}: {error}") from None


def _steps(problem: GymSetup, batch: GymBatch) -> Iterator[None]:
    """Pauses after each reset and each step, for ever."""
    policy = problem.policy(batch.spec)
    random = np.random.default_rng(problem.config.run.rand_seed)
    env = as_seen_by(policy, batch)
    for episode in itertools.count(1):
        observations, total, ends = env.reset(FIRST, random), 0.0, [End.RUNNING]
        yield
        while ends[0] == End.RUNNING:
            observations, rewards, ends = env.step(policy.act(observations), FIRST)
            total += rewards[0]
            yield
        say(f"episode {episode}: return {total:.6g}")


def play_in_gym(problem: GymSetup, video: Path | None, seconds: float) -> None:
    """For that long at the environment's own frame rate: into `video`, or else in its window."""
    with rendered(problem.name, "rgb_array" if video else "human") as batch:
        env = batch.envs[0]
        rate = env.metadata.get("render_fps") or 30
        steps = itertools.islice(_steps(problem, batch), max(round(min(seconds * rate, 2**53)), 1))
        if video:
            pictures = (np.asarray(env.render())[..., :3] for _ in steps)
            even = (
                np.ascontiguousarray(picture[len(picture) % 2 :, picture.shape[1] % 2 :])
                for picture in pictures
            )
            write_video(video, even, rate)
            return
        due = time.monotonic()
        for _ in steps:
            due = max(due + 1 / rate, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
