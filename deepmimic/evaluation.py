"""Scoring a policy in PyBullet."""

import contextlib
from dataclasses import replace

import numpy as np

from deepmimic.agents.trials import run_trials
from deepmimic.env.tasks.reward import MEAN_GAP, REWARD_WEIGHTS
from deepmimic.records import End
from deepmimic.request import Request
from deepmimic.util.compiled import Array
from deepmimic.world import build_env, fitted_policy

CLIENTS = 8


def evaluate(request: Request, episodes: int = 32, seconds: float = 20.0) -> dict[str, float]:
    """`return` is the mean reward per step, with the standard weights and zeros after a fall."""
    settings = replace(request.settings, reward_weights=REWARD_WEIGHTS, engine="pybullet")
    request = replace(request, settings=settings)
    with contextlib.closing(build_env(request, min(episodes, CLIENTS), seconds)) as env:
        policy = fitted_policy(request, env.spec)
        gaps = np.zeros(2)

        def watch(ids: Array, ends: Array) -> None:
            standing = ids[(ends[ids] != End.FAIL) & (ends[ids] != End.EXPLODED)]
            gaps[:] += env.task.gaps[standing, MEAN_GAP].sum(), len(standing)

        env.set_mode(True)
        trials = run_trials(
            env, policy.act, episodes, np.random.default_rng(request.settings.rand_seed), watch
        )
    figures = {
        "return": trials.scores.mean(),
        "survival": trials.survived.mean(),
        "pose_error": gaps[0] / max(gaps[1], 1),
    }
    return {name: round(float(value), 4) for name, value in figures.items()}
