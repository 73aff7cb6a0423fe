"""Trials of the roaming controller in PyBullet."""

import contextlib
import math

import numpy as np

from deepmimic.assembly.problems import ClipSetup
from deepmimic.control.roaming_scene import RoamingScene
from deepmimic.env.batch_env import FIRST
from deepmimic.evaluation.scores import Scores, rounded
from deepmimic.util.arrays import Array

# A command is met if the mean velocity in the second after the first of these is near enough to it.
COMMAND_SECONDS, RECOVERY_SECONDS = 4, 11
TOLERANCE = 0.05, 0.25  # In m/s, plus this share of the speed.
STANDING_SHARE, THROW_SPEED, COMMANDS_PER_THROW = 0.2, 5.0, 4


class _Trial:
    def __init__(self, problem: ClipSetup) -> None:
        self._scene, self._rate = RoamingScene(problem), problem.config.physics.actions_per_second
        self._roamer, self.engine = self._scene.roamer, self._scene.engine
        self.top_speed = self._roamer.top_speed

    def _run(self, seconds: float) -> tuple[Array, bool]:
        """The mean velocity along X and Z, and whether it kept on its feet."""
        engine, upright = self.engine, True
        start = engine.pose[0, 0:3:2].copy()
        for _ in range(round(seconds * self._rate)):
            self._scene.step()
            upright &= not self._roamer.fallen
        return (engine.pose[0, 0:3:2] - start) / seconds, upright

    def meets(self, heading: float, speed: float, after: float) -> bool:
        self._roamer.set_goal(heading=heading, speed=speed)
        self._run(after)
        velocity, upright = self._run(1)
        error = math.dist(velocity, (speed * math.cos(heading), -speed * math.sin(heading)))
        return upright and error <= TOLERANCE[0] + TOLERANCE[1] * speed

    def throw(self, direction: float) -> None:
        velocity = self.engine.velocity.copy()
        velocity[0, 0:3:2] += THROW_SPEED * np.array([math.cos(direction), math.sin(direction)])
        self.engine.set_state(FIRST, self.engine.pose.copy(), velocity)


def score_roaming(problem: ClipSetup, commands: int) -> Scores:
    """The shares of random commands that it meets, one after another, and of throws after which it walks again."""
    trial, random = _Trial(problem), np.random.default_rng(problem.config.run.rand_seed)
    with contextlib.closing(trial.engine):
        headings = random.uniform(-math.pi, math.pi, commands)
        speeds = random.uniform(0, trial.top_speed, commands) * (
            random.random(commands) > STANDING_SHARE
        )
        met = [
            trial.meets(*command, COMMAND_SECONDS) for command in zip(headings, speeds, strict=True)
        ]
        recovered = []
        for heading in headings[::COMMANDS_PER_THROW]:
            trial.throw(random.uniform(-math.pi, math.pi))
            recovered.append(trial.meets(heading, trial.top_speed / 3, RECOVERY_SECONDS))
    return rounded(success=np.mean(met), recovery=np.mean(recovered))
