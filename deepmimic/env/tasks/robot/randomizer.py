"""The ways in which each training episode of a robot differs from its file, as a real one will."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import State
from deepmimic.env.tasks.robot.settings import RobotSettings
from deepmimic.physics.rates import Physics
from deepmimic.physics.variation import Variation, no_variation
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.rotations import about_y
from deepmimic.util.vectors import multiply, put, quaternion_at, rotate, vector_at

SHOVE_SECONDS = 1.0, 3.0
SHOVE_SHARES = np.array([1.0, 0.4, 1.0])  # Of the speed, along X, Y and Z.
# Under --start_noise 1, in radians, m/s and rad/s.
START_ANGLE, START_SPEED, START_SPIN = 0.05, 0.2, 0.3
# In metres and radians. Without them, few episodes would meet the drift that a whole clip builds up.
START_SHIFT, START_TURN = 0.15, 0.25


@kernel
def _add_noise(draws: Array, sizes: Array, ids: Array, out: Array) -> None:
    for row, env in enumerate(ids):
        for column in range(len(sizes)):
            out[env, column] += sizes[column] * (draws[row, column] + draws[row, column] - 1)


@kernel
def _turn(angles: Array, ids: Array, state: State) -> None:
    for row, env in enumerate(ids):
        turn, pose, velocity = about_y(angles[row]), state.pose[env], state.velocity[env]
        put(pose, 3, multiply(turn, quaternion_at(pose, 3)))
        put(velocity, 0, rotate(turn, vector_at(velocity, 0)))
        put(velocity, 3, rotate(turn, vector_at(velocity, 3)))


class Randomizer:
    """It does nothing in tests. `offsets`, (batch, joints), are added to the encoders' readings."""

    def __init__(
        self, settings: RobotSettings, character: Character, physics: Physics, size: int
    ) -> None:
        self._settings = settings = RobotSettings() if settings.randomize is False else settings
        self._character, self._physics, friction = character, physics, settings.random_friction
        if friction is not None and (len(friction) != 2 or friction[0] > friction[1]):
            raise settings.error("random_friction", "takes the least and then the most")
        self._delay = round((settings.max_delay or 0) / physics.time_step)
        if self._delay > physics.substeps:
            longest = 1 / physics.actions_per_second
            raise settings.error("max_delay", f"is longer than one action, {longest:g} s")
        self.offsets, self._wait = np.zeros((size, len(character.driven))), np.zeros(size)
        self._masses = np.array([body.mass for body in character.bodies])[:, None]
        self._random: np.random.Generator | None = None

    def reset(self, ids: Array, random: np.random.Generator | None, state: State) -> Variation:
        """Disturb `state`, and draw what the engine is to simulate. A test gives no `random`."""
        own, plain = self._settings, no_variation(self._character, self._physics, len(ids))
        self._random, count = random, len(ids)
        self.offsets[ids] = 0
        if random is None:
            return plain

        def around(middle: Array, reach: float | None) -> Array:
            return middle + random.uniform(-reach, reach, middle.shape) if reach else middle

        self.offsets[ids] = around(self.offsets[ids], own.encoder_offset)
        self._wait[ids] = random.uniform(0, SHOVE_SECONDS[1], count)
        if noise := own.start_noise:
            state.pose[ids, :3:2] = around(state.pose[ids, :3:2], noise * START_SHIFT)
            _turn(around(np.zeros(count), noise * START_TURN), ids, state)
            state.pose[ids, 7:] = around(state.pose[ids, 7:], noise * START_ANGLE)
            state.velocity[ids, :3] = around(state.velocity[ids, :3], noise * START_SPEED)
            state.velocity[ids, 3:6] = around(state.velocity[ids, 3:6], noise * START_SPIN)
        friction = own.random_friction
        return Variation(
            random.uniform(friction[0], friction[1], count) if friction else plain.friction,
            around(plain.mass, own.random_mass),
            around(plain.center, own.random_center),
            around(plain.stiffness, own.random_gains),
            around(plain.damping, own.random_gains),
            random.integers(self._delay + 1, size=count),
        )  # fmt: skip

    @property
    def shoves(self) -> bool:
        return bool(self._settings.shove_speed)

    def add_shoves(self, ids: Array, forces: Array) -> None:
        """Add to `forces`, (batch, bodies, 3), what changes a whole robot's velocity within one action."""
        random, rate, speed = (
            self._random,
            self._physics.actions_per_second,
            self._settings.shove_speed,
        )
        if random and speed:
            self._wait[ids] -= 1 / rate
            shoved = ids[self._wait[ids] < 0]
            self._wait[shoved] = random.uniform(*SHOVE_SECONDS, len(shoved))
            changes = SHOVE_SHARES * random.uniform(-speed, speed, (len(shoved), 1, 3))
            forces[shoved] += rate * self._masses * changes

    def add_noise(self, ids: Array, sizes: Array, observations: Array) -> None:
        """To the first columns of rows `ids`, evenly within ±`sizes` times the flag."""
        if self._random and (factor := self._settings.sensor_noise):
            draws = self._random.random((len(ids), len(sizes)), np.float32)
            _add_noise(draws, np.float32(factor) * sizes, ids, observations)
