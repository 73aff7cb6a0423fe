"""A policy's motion in PyBullet, as a clip."""

import contextlib

import numpy as np

from deepmimic.anim.motion import Motion
from deepmimic.assembly.problems import ClipProblem
from deepmimic.env.batch_env import FIRST
from deepmimic.interfaces.environment import End

LOOP_SECONDS = 10.0


def simulate(problem: ClipProblem, seconds: float | None) -> tuple[Motion, End]:
    """From the clip's start, and how it ended. Without `seconds`, a clip that ends is played whole."""
    motions = problem.assets.motions
    endless = any(motion.loops for motion in motions) or not problem.config.task.follows_clip
    seconds = seconds or (LOOP_SECONDS if endless else max(motion.length for motion in motions) + 1)
    with contextlib.closing(problem.test_env(1, test_seconds=seconds)) as env:
        policy, random = (
            problem.policy(env.spec),
            np.random.default_rng(problem.config.run.rand_seed),
        )
        observations, end = env.reset(FIRST, random, phases=np.zeros(1)), End.RUNNING
        poses = [env.engine.pose[0].copy()]
        while end == End.RUNNING:
            observations, _, (end,) = env.step(policy.act(observations), FIRST)
            poses.append(poses[-1] if end == End.EXPLODED else env.engine.pose[0].copy())
    times = np.arange(len(poses)) / problem.config.physics.actions_per_second
    return Motion("the simulation", times, np.array(poses), False), End(end)
