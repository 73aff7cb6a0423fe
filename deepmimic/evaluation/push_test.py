"""The largest push that a policy survives."""

import contextlib
import itertools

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
# Beyond the paper's forces the steps are larger, to bound the time.
FORCES = (*range(10, 800, 10), *range(800, 2000, 100), *range(2000, 5001, 500))
RECOVERY_SECONDS = 4.0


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


def _largest(env: BatchEnv, act: Act, direction: Array) -> float:
    # No bisection: a policy that survives one push may well fall at a weaker one.
    survived = itertools.takewhile(lambda force: _survives(env, act, force * direction), FORCES)
    return float(max(survived, default=0))


def largest_pushes(problem: ClipSetup, act: Act) -> dict[str, float]:
    """The newtons up to which it survives every push."""
    with contextlib.closing(problem.test_env(1, test_seconds=1e6, pushes=False)) as env:
        forward, _, right = np.eye(3)
        return {
            "push_forward": _largest(env, act, forward),
            "push_sideways": _largest(env, act, right),
        }
