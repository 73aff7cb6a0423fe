"""Playing every clip once, from its start to its end."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.assembly.problems import ClipSetup
from deepmimic.evaluation.scores import CLIENTS, PoseErrors, rounded
from deepmimic.interfaces.environment import End
from deepmimic.interfaces.rollout import Act, Rollout
from deepmimic.runtime.falls import LOST

LOOP_SECONDS = 10.0


def score_whole_clips(
    problem: ClipSetup, act: Act, engine: str | None = None, width: int = CLIENTS
) -> dict[str, Any]:
    """`finished` is a share of the clips, and `failures` has the seconds at which each of the others fell."""
    motions, failures = problem.assets.motions, {}
    lost = LOST.scaled_for(problem.assets.character)
    env = problem.test_env(min(len(motions), width), engine, test_seconds=1e9)
    with contextlib.closing(env):
        task, random = env.task, np.random.default_rng(problem.config.run.rand_seed)
        errors, loop_steps = PoseErrors(task), LOOP_SECONDS * task.physics.actions_per_second
        for first in range(0, len(motions), env.size):
            ids = np.arange(min(env.size, len(motions) - first))
            rollout = Rollout(env, act, ids, env.reset(ids, random, 0.0 * ids, first + ids))
            for ids, (_, _, ends) in rollout:
                ends[lost.holds(task.gaps)] = End.FAIL
                errors(ids, ends)
                for row in ids[np.isin(ends[ids], (End.FAIL, End.EXPLODED))].tolist():
                    failures[first + row] = round(float(task.steps[row] * env.spec.step_seconds), 2)
                ends[task.clips.loops & (task.steps >= loop_steps)] = End.TIMEOUT
                rollout.ids = ids[ends[ids] == End.RUNNING]
    names = [Path(motion.name).name for motion in motions]
    return rounded(finished=1 - len(failures) / len(motions), **errors.figures()) | {
        "failures": [
            {"clip": clip, "name": names[clip], "seconds": failures[clip]}
            for clip in sorted(failures)
        ]
    }
