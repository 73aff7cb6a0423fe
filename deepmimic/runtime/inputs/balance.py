"""A plain controller that follows a clip and balances a little, on top of which a robot's policy acts.

A robot's servos are too soft to hold it up, so a policy that starts from the clip's angles alone spends most
of its training on learning to carry its own weight. This controller adds the torques that the clip takes. It
also works out from the onboard sensors how far the centre of mass is from where the clip has it over the
feet. It answers that with the legs that stand, and by where it puts a foot that swings.

All of it is linear about the clip, so it is a few matrices for each row of `ClipTables`, which an export embeds.
Its gains were searched for on a G1's walk and spin kick. Stored policies depend on every number here.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.inverse_dynamics import ground_help, needed_forces, slopes, smooth
from deepmimic.anim.jacobians import body_axes, jacobians
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION, State
from deepmimic.anim.leads.standing import Standing, mass_centers
from deepmimic.anim.library import MotionLibrary
from deepmimic.physics.rates import Physics
from deepmimic.runtime.inputs.clip_tables import TARGET_BLUR, row_times
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

# Gains by axis, with Y up, in the units of a pendulum as heavy and as high as the centre of mass.
LEVEL = np.array([1.0, 0.0, 1.0])
ON_PLACE, ON_SPEED = np.array([0.75, 2.2, 0.75]), 0.6 * LEVEL  # To a force from the ground.
ON_TILT, ON_SPIN = np.array([0.62, 0.02, 0.62]), 0.04  # To a moment.
STEP_BY_PLACE, STEP_BY_SPEED, STEP_BY_FOOT, LEVELLING = 1.2, 0.6, 0.3, 1.1  # To a swinging foot.
STIFFENING = (
    1.2,
    1.0,
)  # Radians of target for each of error: in a leg that stands, and outside the legs.
EFFORT_GAIN, MOST_SHARE = (
    1.3,
    0.6,
)  # On the clip's torques; and of a motor's limit, for all together.
# Seconds. A servo with a smaller Kd / Kp would be shaken by late answers, and so gets less of them.
CALM_SERVO = 0.06
FOOT_TURN, DAMPING, CONTACT_BLUR = 0.2, 0.01, 0.03  # Metres for a radian; m²; seconds.
CHUNK, OVERLAP = 256, 16  # Rows whose Jacobians are held at once, and further ones for the blurs.


class Balance(NamedTuple):
    """Each but `reach` has a row for each of `ClipTables`. Results are radians for the motors' targets.

    The readings are the anchor's rotation, the root's spin, and the motors' angles and speeds, each less
    its value on the clip. The signs are errors, of three numbers each and in the clip's heading: of the
    centre of mass over the feet that stand, and of its velocity; of the root's tilt and spin; and of that
    centre over each foot.
    """

    sensing: Array  # (rows, readings, signs)
    gains: Array  # (rows, signs, motors)
    stiffening: Array  # (rows, motors), on the errors of their angles.
    efforts: Array  # (rows, motors)
    reach: Array  # (2, motors): the least and the most of the sum.

    def answer(self, rows: Array, readings: Array) -> tuple[Array, Array]:
        """The signs, and what is added to the targets."""
        signs, count = readings[:, None] @ self.sensing[rows], self.reach.shape[1]
        added = (signs @ self.gains[rows])[:, 0] + self.efforts[rows]
        added -= self.stiffening[rows] * readings[:, -2 * count : -count]
        return signs[:, 0], added.clip(*self.reach)


def _deviations(character: Character, placed: Array) -> tuple[Array, Array]:
    """(frames, velocity size, readings): from the readings to how pose and velocity differ from the clip's."""
    motors, anchor = character.motors, character.mechanics.anchor
    count = len(motors)
    of_pose, of_velocity = np.zeros((2, len(placed), character.velocity_size, 9 + 2 * count))
    of_pose[:, 6 + motors, 9 + np.arange(count)] = 1
    of_velocity[:, 6 + motors, 9 + count + np.arange(count)] = 1
    of_velocity[:, 3:6, 6:9] = body_axes(placed[:, 0])
    # The first two columns of a small rotation's matrix hold its rotation vector.
    turn = np.zeros((3, of_pose.shape[2]))
    turn[[0, 1, 2, 2], [5, 4, 1, 2]] = -1, 1, 0.5, -0.5
    link = to_rotations(character.mechanics.links[anchor].axes).as_matrix()
    waist = jacobians(character, placed, np.array([anchor]), placed[:, [anchor], JOINT:CENTER])[1]
    of_pose[:, 3:6] = body_axes(placed[:, anchor]) @ link @ turn - waist[:, 0] @ of_pose
    return of_pose, of_velocity


def _rows(standing: Standing, state: State, physics: Physics) -> tuple[Array, ...]:
    character, placed, rate = standing.character, state.bodies, physics.actions_per_second
    masses, height = np.array([body.mass for body in character.bodies]), standing.center[1]
    unit, weight = math.sqrt(height / physics.gravity), masses.sum() * physics.gravity
    to_torques, bearing = ground_help(character, placed, rate, physics.gravity, height)
    on_legs = np.equal.outer(character.carriers, standing.feet)
    stands = smooth(bearing @ on_legs / (bearing @ on_legs + 0.3), CONTACT_BLUR, rate).clip(0, 1)
    supports = stands / stands.sum(axis=1, keepdims=True).clip(0.8)

    of_pose, of_velocity = _deviations(character, placed)
    tilt = of_pose[:, 3:6].copy()
    of_pose[:, 4] = 0  # Balance is the same in any heading.
    linear = jacobians(character, placed, np.arange(len(masses)), placed[..., CENTER:ROTATION])[0]
    to_feet, to_turns = jacobians(character, placed, standing.feet, standing.soles(placed))
    over_feet = np.average(linear, axis=1, weights=masses)[:, None] - to_feet
    places = over_feet @ of_pose[:, None]
    speeds = over_feet @ of_velocity[:, None] + slopes(over_feet, rate) @ of_pose[:, None]
    supported = [np.einsum("fk,fkir->fir", supports, own) for own in (places, speeds)]
    sensing = np.stack([*supported, tilt, of_velocity[:, 3:6], *places.swapaxes(0, 1)], axis=1)

    driven = [character.bodies[own] for own in character.driven]
    softness = np.array([1 / body.stiffness if body.stiffness else 0.0 for body in driven])
    by_root = softness[:, None] * smooth(to_torques[..., :6], CONTACT_BLUR, rate)
    levers = mass_centers(character, placed) - placed[:, 0, JOINT:CENTER]
    by_force = by_root[..., :3] + np.cross(by_root[..., 3:], levers[:, None])
    gains = np.zeros((len(placed), sensing.shape[1], len(driven), 3))
    gains[:, 0] = -weight / height * ON_PLACE * by_force
    gains[:, 1] = -weight / height * unit * ON_SPEED * by_force
    gains[:, 2] = -weight * height * ON_TILT * by_root[..., 3:]
    gains[:, 3] = -weight * height * unit * ON_SPIN * by_root[..., 3:]
    for foot, leg in enumerate(standing.legs):
        turning = FOOT_TURN * standing.are_flat[foot]
        moves = np.hstack([to_feet[:, foot, :, 6:], turning * to_turns[:, foot, :, 6:]]) * leg
        swing = moves.mT @ np.linalg.inv(moves @ moves.mT + DAMPING * np.eye(6))
        swing *= 1 - stands[:, foot, None, None]
        gains[:, 0] += STEP_BY_PLACE * LEVEL * swing[..., :3]
        gains[:, 1] += STEP_BY_SPEED * unit * LEVEL * swing[..., :3]
        gains[:, 2] -= LEVELLING * turning * LEVEL * swing[..., 3:]
        gains[:, 4 + foot] += STEP_BY_FOOT * swing[..., :3]
    stiffening = STIFFENING[0] * stands @ standing.legs + STIFFENING[1] * ~standing.legs.any(axis=0)
    calm = (softness * [body.damping for body in driven] / CALM_SERVO).clip(0, 1)

    torques = (to_torques @ needed_forces(character, state, rate, physics.gravity)[..., None])[
        ..., 0
    ]
    efforts = smooth(torques.clip(*MOST_SHARE * character.torque_limits), TARGET_BLUR, rate)
    forward, motors = body_axes(placed[:, 0])[..., 0], character.motors
    yaws = np.arctan2(-forward[:, 2], forward[:, 0])
    heading = Rotation.from_rotvec(np.outer(yaws, [0, 1, 0])).as_matrix()[:, None]
    return (
        (heading.mT @ sensing).reshape(len(placed), -1, sensing.shape[-1]).mT,
        (calm[:, None] * gains @ heading).mT.reshape(len(placed), -1, len(driven))[..., motors],
        (calm * stiffening)[:, motors],
        (EFFORT_GAIN * softness * efforts)[:, motors],
    )


def build_balance(character: Character, library: MotionLibrary, physics: Physics) -> Balance:
    standing, parts = Standing(character), []
    for clip in range(len(library.length)):
        times, now = row_times(library, clip, physics.actions_per_second)
        for first in range(0, len(now), CHUNK):
            wanted = now[first : first + CHUNK]
            start = max(wanted[0] - OVERLAP, 0)
            own = times[start : wanted[-1] + 1 + OVERLAP]
            reference = ClipReference(character, library, len(own))
            reference.start(np.arange(len(own)), clip, own)
            rows = _rows(standing, reference.state, physics)
            parts.append([table[wanted - start].astype(np.float32) for table in rows])
    sensing, gains, stiffening, efforts = (
        np.ascontiguousarray(np.concatenate(tables)) for tables in zip(*parts, strict=True)
    )
    stiffness = [character.bodies[character.driven[own]].stiffness for own in character.motors]
    reach = MOST_SHARE * character.torque_limits[:, character.motors] / stiffness
    return Balance(sensing, gains, stiffening, efforts, reach.astype(np.float32))
