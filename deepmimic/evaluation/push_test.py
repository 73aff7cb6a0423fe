"""The largest push that a policy survives."""

import contextlib

import numpy as np

from deepmimic.agents.episodes import Actor
from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.batch_env import FIRST, BatchEnv
from deepmimic.interfaces.environment import End
from deepmimic.util.arrays import Array
from deepmimic.util.rotations import about_y, heading
from deepmimic.util.vectors import quaternion_at, rotate, vector_at

# The push test of the DeepMimic paper: on the pelvis, for 0.2 s, mid-cycle, in steps of 10 N.
PUSH_SECONDS, PUSH_STEP, MAX_PUSH, RECOVERY_SECONDS = 0.2, 10, 5120, 4.0


def _survives(env: BatchEnv, act: Actor, local_force: Array) -> bool:
    """One episode from the clip's start. The force is in the axes of the heading there."""
    observations = env.reset(FIRST, np.random.default_rng(0), phases=np.zeros(1))
    clips, rate = env.task.clips, env.task.physics.actions_per_second
    turn = about_y(heading(quaternion_at(env.task.state.pose[0], 3)))
    first = round(clips.length[0] * (0.5 + clips.loops[0]) * rate)
    last = first + round(PUSH_SECONDS * rate)
    for step in range(last + round(RECOVERY_SECONDS * rate)):
        env.engine.pushes[0, 0] = rotate(turn, vector_at(local_force * (first <= step < last), 0))
        observations, _, ends = env.step(act(observations), FIRST)
        if ends[0] != End.RUNNING:
            return bool(ends[0] == End.SUCCESS)
    return True


def largest_pushes(problem: ClipSetup, act: Actor) -> dict[str, float]:
    """The largest push survived, in newtons, found by doubling and then bisecting."""
    with contextlib.closing(problem.test_env(1, test_seconds=1e6, pushes=False)) as env:
        results = {}
        for name, direction in (("push_forward", np.eye(3)[0]), ("push_sideways", np.eye(3)[2])):
            survived, fell = 0, 4 * PUSH_STEP
            while fell <= MAX_PUSH and _survives(env, act, fell * direction):
                survived, fell = fell, 2 * fell
            while survived < MAX_PUSH and fell - survived > PUSH_STEP:
                force = (survived + fell) // 2
                survived, fell = (
                    (force, fell) if _survives(env, act, force * direction) else (survived, force)
                )
            results[name] = float(survived)
    return results
