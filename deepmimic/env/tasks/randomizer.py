"""The ways in which each episode differs from the character's file, as a real body will."""

from collections.abc import Iterable

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.footfalls import feet_of
from deepmimic.anim.kinematics import State
from deepmimic.anim.leads.standing import Standing
from deepmimic.anim.pose_changes import moved
from deepmimic.env.tasks.random_settings import RandomSettings
from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Event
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
# A share of the starts from standing is in another stance than the default. The legs' most bent joint then
# bends further by LEG_BENDS radians, and each other joint by OTHER_JOINTS of its angle, up to STANCE_REACH.
OTHER_STANCES, LEG_BENDS, OTHER_JOINTS, STANCE_REACH = 0.7, (-0.45, 0.1), (-0.25, 0.9), 0.45
SUNK = 0.1  # Metres. From much deeper, the ground of a terrain would be taken for a wall beside the feet.
# The least strength of a weak limb that bears the body, and of any other. Gains fall by its square.
WEAKEST_BEARING, WEAKEST_FREE = 0.35, 0.1


def _limbs(character: Character) -> list[tuple[Array, float]]:
    """For each body with no child: the driven joints from it up to a fork, and their least strength."""
    parents, feet, limbs = character.skeleton.parent, feet_of(character), []
    children = np.bincount(parents[1:], minlength=len(parents))
    for end in np.flatnonzero(children == 0):
        chain = [end]
        while chain[-1] and children[parents[chain[-1]]] == 1:
            chain.append(parents[chain[-1]])
        weakest = WEAKEST_BEARING if np.isin(chain, feet).any() else WEAKEST_FREE
        limbs.append((np.isin(character.driven, chain), weakest))
    return limbs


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


class Randomizer(Event):
    """`offsets`, (batch, joint axes), are added to the encoders' readings. `strengths` is (batch, joints)."""

    reads_states = False

    def __init__(
        self,
        settings: RandomSettings,
        character: Character,
        physics: Physics,
        size: int,
        in_tests: bool,
        from_standing: bool = False,
    ) -> None:
        self._settings, self._in_tests = settings, in_tests
        self.pushes = bool(settings.shove_speed)
        self._character, self._physics, friction = character, physics, settings.random_friction
        if friction is not None and (len(friction) != 2 or friction[0] > friction[1]):
            raise settings.error("random_friction", "takes the least and then the most")
        self._delay = round((settings.max_delay or 0) / physics.time_step)
        if self._delay > physics.substeps:
            longest = 1 / physics.actions_per_second
            raise settings.error("max_delay", f"is longer than one action, {longest:g} s")
        self.offsets, self._wait = np.zeros((size, character.velocity_size - 6)), np.zeros(size)
        self.strengths = np.ones((size, len(character.driven)))
        self._limbs = _limbs(character) if settings.weak_limb_share else []
        self._masses = np.array([body.mass for body in character.bodies])[:, None]
        self._standing = Standing(character) if from_standing and settings.start_noise else None
        self._random: np.random.Generator | None = None

    def rows(self) -> Iterable[Array]:
        return self.offsets, self._wait, self.strengths

    def disturb(self, task: TaskState, ids: Array, random: np.random.Generator) -> None:
        is_on = self._in_tests or not task.testing
        task.variation = self._draw(ids, random if is_on else None, task.state)
        if self._standing and is_on:
            self._stand(self._standing, task.clips.at_rest(ids), random, task.state)

    def _stand(
        self, standing: Standing, ids: Array, random: np.random.Generator, state: State
    ) -> None:
        """Start at rest, in a stance such as another controller may hand the robot over in."""
        if not len(ids):
            return
        default, legs = standing.pose[7:], standing.legs.any(axis=0)
        others = (default * random.uniform(*OTHER_JOINTS, (len(ids), len(default)))).clip(
            -STANCE_REACH, STANCE_REACH
        )
        # All leg joints change in proportion, which keeps the feet flat.
        bend = default / max(np.abs(default[legs]).max(), STANCE_REACH)
        changes = np.where(legs, np.outer(random.uniform(*LEG_BENDS, len(ids)), bend), others)
        changes *= min(self._settings.start_noise or 0, 1) * (
            random.random((len(ids), 1)) < OTHER_STANCES
        )
        state.pose[ids, 7:] = (state.pose[ids, 7:] + changes).clip(*self._character.joint_limits)
        state.velocity[ids] = 0
        state.pose[ids, 1] -= SUNK  # The task then lifts it, until it just touches the ground.

    def _draw(self, ids: Array, random: np.random.Generator | None, state: State) -> Variation:
        """Disturb `state`, and draw what the engine is to simulate."""
        own, plain = self._settings, no_variation(self._character, self._physics, len(ids))
        self._random, count = random, len(ids)
        self.offsets[ids], self.strengths[ids] = 0, 1
        if random is None:
            return plain

        def around(middle: Array, reach: float | None) -> Array:
            return middle + random.uniform(-reach, reach, middle.shape) if reach else middle

        self.offsets[ids] = around(self.offsets[ids], own.encoder_offset)
        self._wait[ids] = random.uniform(0, SHOVE_SECONDS[1], count)
        if noise := own.start_noise:
            state.pose[ids, :3:2] = around(state.pose[ids, :3:2], noise * START_SHIFT)
            _turn(around(np.zeros(count), noise * START_TURN), ids, state)
            turns = np.zeros((count, state.velocity.shape[1]))
            turns[:, 6:] = around(turns[:, 6:], noise * START_ANGLE)
            state.pose[ids, 7:] = moved(self._character, state.pose[ids], turns)[:, 7:]
            state.velocity[ids, :3] = around(state.velocity[ids, :3], noise * START_SPEED)
            state.velocity[ids, 3:6] = around(state.velocity[ids, 3:6], noise * START_SPIN)
        for env in ids[random.random(count) < own.weak_limb_share] if own.weak_limb_share else ():
            joints, weakest = self._limbs[random.integers(len(self._limbs))]
            self.strengths[env, joints] = random.triangular(weakest, weakest, 1)
        friction, gains = own.random_friction, self.strengths[ids] ** 2
        return Variation(
            random.uniform(friction[0], friction[1], count) if friction else plain.friction,
            around(plain.mass, own.random_mass),
            around(plain.center, own.random_center),
            gains * around(plain.stiffness, own.random_gains),
            gains * around(plain.damping, own.random_gains),
            random.integers(self._delay + 1, size=count),
        )  # fmt: skip

    def push(self, task: TaskState, ids: Array, forces: Array) -> None:
        """A shove changes the whole character's velocity within one action."""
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
