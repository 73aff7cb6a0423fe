"""Scoring a policy in PyBullet."""

import contextlib
from dataclasses import replace

import numpy as np

from deepmimic.agents.policy import Policy
from deepmimic.agents.trials import run_trials
from deepmimic.env.batch_env import FIRST, BatchEnv
from deepmimic.env.tasks.reward import MEAN_GAP, REWARD_WEIGHTS
from deepmimic.records import ACTIONS_PER_SECOND, End
from deepmimic.request import Request
from deepmimic.util.compiled import Array
from deepmimic.util.rotations import about_y, heading
from deepmimic.util.vectors import quaternion_at, rotate, vector_at
from deepmimic.world import build_env, fitted_policy

CLIENTS = 8
# The push test of the DeepMimic paper: on the pelvis, for 0.2 s, mid-cycle, in steps of 10 N.
PUSH_SECONDS, PUSH_STEP, MAX_PUSH, RECOVERY_SECONDS = 0.2, 10, 5120, 4.0


def standard_env(request: Request, size: int, seconds: float) -> BatchEnv:
    """An environment under the standard rules, whatever the policy was trained with."""
    settings = replace(
        request.settings,
        engine="pybullet",
        reward_weights=REWARD_WEIGHTS,
        enable_rand_perturbs=False,
    )
    env = build_env(replace(request, settings=settings), size, seconds)
    env.set_mode(True)
    return env


def evaluate(request: Request, episodes: int = 32, seconds: float = 20.0) -> dict[str, float]:
    """`return` is the mean reward per step, with zeros after a fall."""
    with contextlib.closing(standard_env(request, min(episodes, CLIENTS), seconds)) as env:
        policy = fitted_policy(request, env.spec)
        gaps = np.zeros(2)

        def watch(ids: Array, ends: Array) -> None:
            standing = ids[(ends[ids] != End.FAIL) & (ends[ids] != End.EXPLODED)]
            gaps[:] += env.task.gaps[standing, MEAN_GAP].sum(), len(standing)

        random = np.random.default_rng(request.settings.rand_seed)
        trials = run_trials(env, policy.act, episodes, random, watch)
    figures = {
        "return": trials.scores.mean(),
        "survival": trials.survived.mean(),
        "pose_error": gaps[0] / max(gaps[1], 1),
    }
    return {name: round(float(value), 4) for name, value in figures.items()}


def _survives(env: BatchEnv, policy: Policy, local_force: Array) -> bool:
    """One episode from the clip's start. The force is in the axes of the heading there."""
    observations = env.reset(FIRST, np.random.default_rng(0), phases=np.zeros(1))
    library, clip = env.task.reference.library, env.task.reference.playback.clip[0]
    turn = about_y(heading(quaternion_at(env.task.state.pose[0], 3)))
    first = round(library.length[clip] * (0.5 + library.loops[clip]) * ACTIONS_PER_SECOND)
    last = first + round(PUSH_SECONDS * ACTIONS_PER_SECOND)
    for step in range(last + round(RECOVERY_SECONDS * ACTIONS_PER_SECOND)):
        env.engine.pushes[0, 0] = rotate(turn, vector_at(local_force * (first <= step < last), 0))
        observations, _, ends = env.step(policy.act(observations), FIRST)
        if ends[0] != End.RUNNING:
            return bool(ends[0] == End.SUCCESS)
    return True


def largest_pushes(request: Request) -> dict[str, float]:
    """The largest push survived, in newtons, found by doubling and then bisecting."""
    with contextlib.closing(standard_env(request, 1, 1e6)) as env:
        policy, results = fitted_policy(request, env.spec), {}
        for name, direction in (("push_forward", np.eye(3)[0]), ("push_sideways", np.eye(3)[2])):
            survived, fell = 0, 4 * PUSH_STEP
            while fell <= MAX_PUSH and _survives(env, policy, fell * direction):
                survived, fell = fell, 2 * fell
            while survived < MAX_PUSH and fell - survived > PUSH_STEP:
                force = (survived + fell) // 2
                survived, fell = (
                    (force, fell)
                    if _survives(env, policy, force * direction)
                    else (survived, force)
                )
            results[name] = float(survived)
    return results
