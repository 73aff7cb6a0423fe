"""The goal of a robot that walks by command: a velocity forward and to the left, and a rate of turning."""

import numpy as np

from deepmimic.anim.gaits.grid import on_ground
from deepmimic.anim.kinematics import State
from deepmimic.env.tasks.goals.goal import Characters, Goal
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.runtime.given_values import finite
from deepmimic.runtime.references.gait_reference import GaitReference
from deepmimic.util.arrays import Array

PAUSES = 1.5, 4.0  # Seconds between commands in training.
# Of the commands in training: those to stand, the gentle ones, and the parts that are zero.
STANDING_SHARE, GENTLE_SHARE, ZERO_SHARE = 0.17, 0.1, 0.15
GENTLE = 0.3
OVERSHOOT = 1.3  # Drawn so far beyond the limits and cut back, as most falls are at the limits.
# Commands grow from GENTLE to their full size over so many samples. Until it balances, a robot learns
# nothing from those that throw it over.
GROWTH_SAMPLES = 5_000_000
SUDDEN_SHARE = 0.2  # Of the starts from standing, those with the stick already held.
LAG_SECONDS = 0.3  # Over which errors are averaged, so that those of one step may cancel.
# A part of the reward is exp(−error / width), in m/s and rad/s. Unlike a bell, that pays for any gain:
# while the robot is far behind a new command, and while it only creeps.
WIDTHS, SHARES = (0.35, 0.25, 0.5, 0.6), (0.55, 0.17, 0.2, 0.08)
# A trial stands, and then gets a new command at each interval. Its mean errors must be within these.
TRIAL_START, TRIAL_PAUSE, TOLERANCES = 1.0, 5.0, (0.15, 0.2)


def root_motion(state: State, yaws: Array) -> Array:
    """(count, 3), like a command: the roots' velocities in the axes of those headings, and their turning."""
    velocity = on_ground(state.velocity) * np.exp(-1j * yaws)
    return np.stack([velocity.real, velocity.imag, state.velocity[:, 4]], axis=1)


def _sizes(errors: Array) -> Array:
    """(count, 2): of the velocity's, and of the yaw rate's."""
    return np.stack([np.hypot(errors[:, 0], errors[:, 1]), np.abs(errors[:, 2])], axis=1)


class Velocity(Goal):
    """The commands go to the reference, and the observation coding tells the policy of them."""

    size, trial_seconds, mirror_signs = 0, TRIAL_START + 4 * TRIAL_PAUSE, ()

    def __init__(self, characters: Characters, settings: GoalSettings) -> None:
        super().__init__(characters)
        assert isinstance(characters.reference, GaitReference)
        self.gait, count = characters.reference, characters.count
        least, most = settings.rand_target_time_min, settings.rand_target_time_max
        self._pauses = sorted((least or most or PAUSES[0], most or least or PAUSES[1]))
        # How the root moves less how the reference's does: now, and on average over LAG_SECONDS.
        self.errors, self.lags = np.zeros((2, count, 3))
        # The sum of the root's motion less the command, over the present cycle; and the errors of earlier ones.
        self._sums, self._missed = np.zeros((count, 3)), np.zeros((count, 2))
        self._due, self._steps = np.zeros(count), np.zeros(count, np.int64)

    def rows(self) -> tuple[Array, ...]:
        own = self.errors, self.lags, self._sums, self._missed, self._due, self._steps
        return *own, *self.gait.rows()

    def _draw(self, count: int) -> Array:
        random = self.characters.random
        commands = random.uniform(-1, 1, (count, 3)) * self.gait.tables.limits
        if self.characters.mode == "train":
            kinds, limits = random.random((count, 1)), self.gait.tables.limits
            commands = (OVERSHOOT * commands).clip(-limits, limits)
            commands *= (kinds > STANDING_SHARE) * np.where(kinds > 1 - GENTLE_SHARE, GENTLE, 1)
            commands *= np.interp(self.characters.samples, [0, GROWTH_SAMPLES], [GENTLE, 1])
            commands *= random.random((count, 3)) > ZERO_SHARE
        return commands

    def _compare(self, ids: Array) -> Array:
        own, wanted = (
            root_motion(state, self.gait.playback.yaw)[ids]
            for state in (self.characters.state, self.gait.state)
        )
        self.errors[ids] = own - wanted
        return own

    def reset(self, ids: Array) -> None:
        random, mode = self.characters.random, self.characters.mode
        self._due[ids] = {"test": TRIAL_START, "live": np.inf}.get(mode) or random.uniform(
            0, self._pauses[0], len(ids)
        )
        if mode == "train":
            standing = self.gait.at_rest(ids)
            if len(sudden := standing[random.random(len(standing)) < SUDDEN_SHARE]):
                self.gait.hold(sudden, self._draw(len(sudden)))
        self._compare(ids)
        self.lags[ids] = self._sums[ids] = self._missed[ids] = self._steps[ids] = 0

    def advance(self, ids: Array) -> None:
        characters, gait = self.characters, self.gait
        self._sums[ids] += self._compare(ids) - gait.asked[ids]
        self.lags[ids] += (self.errors[ids] - self.lags[ids]) / (LAG_SECONDS * gait.rate)
        self._steps[ids] += 1
        if len(over := ids[self._steps[ids] % gait.cycle_steps == 0]):
            self._missed[over] += _sizes(self._sums[over] / gait.cycle_steps)
            self._sums[over] = 0
        if len(due := ids[characters.seconds[ids] >= self._due[ids] - 1e-6]):
            least, most = self._pauses if characters.mode == "train" else [TRIAL_PAUSE] * 2
            self._due[due] += characters.random.uniform(least, most, len(due))
            gait.asked[due] = self._draw(len(due))

    def observe(self) -> Array:
        return np.zeros((self.characters.count, 0))

    def reward(self) -> Array:
        sizes = np.hstack([_sizes(self.lags), _sizes(self.errors)])
        return np.exp(-sizes / WIDTHS) @ SHARES

    def mean_errors(self) -> Array:
        """(count, 2), in m/s and rad/s: by how much each cycle's mean missed the commands', over the episode."""
        cycles = self.gait.cycle_steps
        return (cycles * self._missed + _sizes(self._sums)) / np.maximum(self._steps, 1)[:, None]

    def success(self) -> Array:
        return (self.mean_errors() <= TOLERANCES).min(axis=1)

    def command(  # type: ignore[override]
        self, vx: float | None = None, vy: float | None = None, yaw_rate: float | None = None
    ) -> None:
        """A part that is left out stays, and one beyond its limit becomes that, as in a robot's runner."""
        given = enumerate({"vx": vx, "vy": vy, "yaw_rate": yaw_rate}.items())
        values = {at: finite(name, value) for at, (name, value) in given if value is not None}
        limits = self.gait.tables.limits
        for at, value in values.items():
            self.gait.asked[:, at] = value.clip(-limits[at], limits[at])
