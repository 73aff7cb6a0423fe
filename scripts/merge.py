"""One network from two policies of a skill: one that is exact, and one that recovers from pushes.

Trained for both at once, a policy gives up exactness, because recoveries dominate its gradient.
"""

import contextlib
from dataclasses import replace

import numpy as np

from deepmimic.agents.policy import Policy
from deepmimic.assembly.problems import ClipSetup
from deepmimic.util.arrays import Array
from scripts.distill import ENVS, Lessons, teach

# In the actor's units. With more, the character would seldom be as calm as it is in use.
NOISE = 0.05
RECOVERY_STEPS = 40  # After a push has ended.


def merge(exact: Policy, sturdy: Policy, problem: ClipSetup, samples: int) -> Policy:
    """It has the sturdy policy's networks and values. `problem` must push now and then.

    The teacher knows of each push, and the student learns to feel one. A critic notices too late for that.
    """
    random = np.random.default_rng(problem.config.run.rand_seed)
    actor, critic = (own.over(own.parameters.copy()) for own in (sturdy.actor, sturdy.critic))
    student, steps_left = replace(sturdy, actor=actor, critic=critic), np.zeros(ENVS)

    def teacher(observations: Array) -> tuple[Array, Array]:
        is_pushed = env.engine.pushes.any(axis=(1, 2))
        steps_left[:] = np.where(is_pushed, RECOVERY_STEPS, steps_left - 1) * (env.task.steps > 0)
        actions = np.where(
            steps_left[:, None] > 0, sturdy.act(observations), exact.act(observations)
        )
        return actions, sturdy.value(observations)

    with contextlib.closing(problem.env(ENVS)) as env:
        lessons = Lessons(env, teacher, NOISE * exact.action_deviation, random)
        teach(student, lessons, lessons.first_rounds(), problem, samples)
    return student
