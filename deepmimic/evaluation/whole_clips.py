"""Playing every clip once, from its start to its end."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.agents.episodes import Actor
from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.tasks.reward import MEAN_GAP
from deepmimic.evaluation.scores import CLIENTS, PoseErrors, rounded
from deepmimic.interfaces.environment import End

LOOP_SECONDS = 10.0
LOST = 0.3  # A pose error, in metres, that counts as a fall.


def score_whole_clips(
    problem: ClipSetup, act: Actor, engine: str | None = None, width: int = CLIENTS
) -> dict[str, Any]:
    """`finished` is a share of the clips, and `failures` has the seconds at which each of the others fell."""
    motions, failures = problem.assets.motions, {}
    with contextlib.closing(
        problem.test_env(min(len(motions), width), engine, test_seconds=1e9)
    ) as env:
        task, random = env.task, np.random.default_rng(problem.config.run.rand_seed)
        errors, loop_steps = PoseErrors(task), LOOP_SECONDS * task.physics.actions_per_second
        for first in range(0, len(motions), env.size):
            ids = np.arange(min(env.size, len(motions) - first))
            observations = env.reset(ids, random, np.zeros(len(ids)), first + ids)
            while len(ids):
                observations, _, ends = env.step(act(observations), ids)
                ends[task.gaps[:, MEAN_GAP] > LOST] = End.FAIL
                errors(ids, ends)
                for row in ids[np.isin(ends[ids], (End.FAIL, End.EXPLODED))].tolist():
                    failures[first + row] = round(float(task.steps[row] * env.spec.step_seconds), 2)
                ends[task.clips.loops & (task.steps >= loop_steps)] = End.TIMEOUT
                ids = ids[ends[ids] == End.RUNNING]
    names = [Path(motion.name).name for motion in motions]
    return rounded(finished=1 - len(failures) / len(motions), **errors.figures()) | {
        "failures": [
            {"clip": clip, "name": names[clip], "seconds": failures[clip]}
            for clip in sorted(failures)
        ]
    }
