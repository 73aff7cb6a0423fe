"""The largest push that a policy survives."""

import contextlib

import numpy as np

from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.rollout import Push, exert, from_start
from deepmimic.interfaces.environment import End
from deepmimic.interfaces.rollout import Act
from deepmimic.util.arrays import Array
from deepmimic.util.rotations import about_y, heading
from deepmimic.util.vectors import quaternion_at, rotate, vector_at

# The push test of the DeepMimic paper: on the pelvis, for 0.2 s, mid-cycle, in steps of 10 N.
PUSH_STEP, MAX_PUSH, RECOVERY_SECONDS = 10, 5120, 4.0


def _survives(env: BatchEnv, act: Act, local_force: Array) -> bool:
    """One episode from the clip's start. The force is in the axes of the heading there."""
    ends, clips = from_start(env, act, 0), env.task.clips
    turn = about_y(heading(quaternion_at(env.task.state.pose[0], 3)))
    force = np.array(rotate(turn, vector_at(local_force, 0)))
    push = Push(clips.length[0] * (0.5 + clips.loops[0]), force)
    for step in range(push.steps(clips.rate).stop + round(RECOVERY_SECONDS * clips.rate)):
        exert(env, [push], step)
        if (end := next(ends)) != End.RUNNING:
            return end == End.SUCCESS
    return True


def largest_pushes(problem: ClipSetup, act: Act) -> dict[str, float]:
    """The largest push survived, in newtons, found by doubling and then bisecting."""
    with contextlib.closing(problem.test_env(1, test_seconds=1e6, pushes=False)) as env:
        results = {}
        for name, direction in (("push_forward", np.eye(3)[0]), ("push_sideways", np.eye(3)[2])):
            survived, fell = 0, 4 * PUSH_STEP
            while fell <= MAX_PUSH and _survives(env, act, fell * direction):
                survived, fell = fell, 2 * fell
            while survived < MAX_PUSH and fell - survived > PUSH_STEP:
                force = (survived + fell) // 2
                stands = _survives(env, act, force * direction)
                survived, fell = (force, fell) if stands else (survived, force)
            results[name] = float(survived)
    return results
