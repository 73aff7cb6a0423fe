"""Telling the user when an exported robot's policy asks more than its motors can give."""

import contextlib

import numpy as np

from deepmimic.agents.policy import Policy
from deepmimic.anim.robot_speeds import over_speed
from deepmimic.assembly.problems import ClipSetup
from deepmimic.env.batch_env import FIRST
from deepmimic.interfaces.environment import End
from deepmimic.util.errors import note

USUAL_SECONDS = 10.0


def warn_of_speeds(problem: ClipSetup, policy: Policy, seconds: float = USUAL_SECONDS) -> None:
    """Runs the policy once from the clip's start, for `seconds` or until it falls."""
    character, speeds = problem.assets.character, []
    if not character.mechanics.column("speed_limit").any():
        return
    with contextlib.closing(problem.test_env(1, test_seconds=seconds)) as env:
        random = np.random.default_rng(problem.config.run.rand_seed)
        observations, end = env.reset(FIRST, random, phases=np.zeros(1)), End.RUNNING
        while end == End.RUNNING:
            speeds.append(env.engine.velocity[0, 6:].copy())
            observations, _, (end,) = env.step(policy.act(observations), FIRST)
    if excess := over_speed(character, np.array(speeds)):
        note(f"warning: under this policy, {excess}. A real motor cannot follow.")
