"""Scoring and replaying a policy in a Gymnasium environment."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np

from deepmimic.agents.episodes import run_episodes
from deepmimic.agents.memory import as_seen_by
from deepmimic.assembly.assets import Request
from deepmimic.assembly.environments import fitted_policy
from deepmimic.env.batch_env import FIRST
from deepmimic.env.gym_batch import GymBatch, make
from deepmimic.interfaces.environment import End
from deepmimic.render.bullet_renderer import has_display
from deepmimic.render.video import write_video
from deepmimic.util.errors import InputError


def evaluate_in_gym(request: Request, episodes: int) -> dict[str, float]:
    assert request.settings.env
    with contextlib.closing(GymBatch(request.settings.env, min(episodes, 8))) as env:
        env.set_mode(True)
        policy = fitted_policy(request, env.spec)
        random = np.random.default_rng(request.settings.rand_seed)
        trials = run_episodes(as_seen_by(policy, env), policy.act, episodes, random)
    figures = {
        "return": trials.returns.mean(),
        "return_std": trials.returns.std(),
        "success": trials.succeeded.mean(),
    }
    return {name: round(float(value), 4) for name, value in figures.items() if np.isfinite(value)}


@contextlib.contextmanager
def rendered(name: str, mode: str | None) -> Iterator[GymBatch]:
    with contextlib.closing(make(name)) as plain:
        if mode and mode not in plain.metadata.get("render_modes", ()):
            raise InputError(f"--env {name}: has no render mode {mode!r}")
    if mode == "human" and not has_display():
        raise InputError("There is no display to open a window on. Use --video out.mp4.")
    try:
        with contextlib.closing(GymBatch(name, 1, mode)) as env:
            yield env
    except gymnasium.error.DependencyNotInstalled as error:
        raise InputError(f"--env {name}: {error}") from None


def _steps(request: Request, batch: GymBatch) -> Iterator[None]:
    """Pauses after each reset and each step, for ever."""
    policy = fitted_policy(request, batch.spec)
    random = np.random.default_rng(request.settings.rand_seed)
    env = as_seen_by(policy, batch)
    for episode in itertools.count(1):
        observations, total, ends = env.reset(FIRST, random), 0.0, [End.RUNNING]
        yield
        while ends[0] == End.RUNNING:
            observations, rewards, ends = env.step(policy.act(observations), FIRST)
            total += rewards[0]
            yield
        print(f"episode {episode}: return {total:.6g}", flush=True)


def play_in_gym(request: Request, video: Path | None, seconds: float) -> None:
    assert request.settings.env
    with rendered(request.settings.env, "rgb_array" if video else "human") as batch:
        env = batch.envs[0]
        rate = env.metadata.get("render_fps") or 30
        steps = itertools.islice(_steps(request, batch), max(round(min(seconds * rate, 2**53)), 1))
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
