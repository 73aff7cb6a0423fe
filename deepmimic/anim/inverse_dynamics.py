"""The torques with which a robot would perform a clip, if the ground helps as best it can.

The ground's forces are those that best explain the root's motion with small torques. They are not held to
a cone of friction, so the result is a first guess and no solution.
"""

import itertools

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import body_axes, jacobians
from deepmimic.anim.kinematics import ANGULAR, CENTER, JOINT, ROTATION, State
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.smoothing import blurred

BLUR = 0.03  # Seconds. Without it, a capture's accelerations are mostly noise.
# A point's part in bearing the robot fades with its height and its speed, over these metres and m/s.
BEARING_HEIGHT, BEARING_SPEED = 0.02, 0.8
# What costs as much as a motor at its limit, in the robot's weights: a force that the ground leaves
# unanswered, such a force at the height of the centre of mass, and a force on one point, by axis.
FORCE_LEFT, MOMENT_LEFT, POINT_FORCE = 0.15, 0.11, np.array([0.5, 2.0, 0.5])
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def smooth(values: Array, seconds: float, rate: float) -> Array:
    """Along the first axis, of which there are `rate` entries a second."""
    return blurred(values.reshape(len(values), -1), seconds * rate).reshape(values.shape)


def slopes(values: Array, rate: float) -> Array:
    return np.gradient(values, axis=0) * rate


def generalized_forces(
    character: Character, placed: Array, accelerations: Array, moments: Array, gravity: float
) -> Array:
    """(frames, velocity size): the force and the moment on the root, and the torques, with no ground.

    They give each body's centre its acceleration and each body its moment, both (frames, bodies, 3).
    """
    masses = np.array([body.mass for body in character.bodies])
    forces = masses[:, None] * (accelerations + np.array([0, gravity, 0]))
    centers = placed[..., CENTER:ROTATION]
    linear, angular = jacobians(character, placed, np.arange(len(masses)), centers)
    return np.einsum("fbiv,fbi->fv", linear, forces) + np.einsum("fbiv,fbi->fv", angular, moments)


def needed_forces(character: Character, state: State, rate: float, gravity: float) -> Array:
    """`generalized_forces` for a clip, with the motors' own inertia."""
    robot, placed = character.mechanics, state.bodies
    centers, axes = placed[..., CENTER:ROTATION], body_axes(placed)

    def accelerations(values: Array) -> Array:
        return slopes(slopes(smooth(values, BLUR, rate), rate), rate)

    inertias = axes @ robot.column("inertia").reshape(-1, 3, 3) @ axes.mT
    momenta = (inertias @ placed[..., ANGULAR : ANGULAR + 3, None])[..., 0]
    moments = slopes(smooth(momenta, BLUR, rate), rate)
    needed = generalized_forces(character, placed, accelerations(centers), moments, gravity)
    needed[:, 6:] += robot.column("armature")[character.driven] * accelerations(state.pose[:, 7:])
    return needed


def _bearing_points(character: Character, placed: Array, rate: float) -> tuple[Array, Array, Array]:
    """The shapes' corners that ever bear the robot: their bodies, places and (frames, points) shares."""
    owners, geometry = character.shape_arrays(on_ground=True)
    turns = to_rotations(geometry[:, 3:7]).as_matrix()
    corners = geometry[:, None, :3] + (_CORNERS * geometry[:, None, 7:10]) @ turns.mT
    table = np.c_[owners.repeat(8), geometry[:, 10].repeat(8), corners.reshape(-1, 3)]
    table = np.unique(table, axis=0)
    bodies = table[:, 0].astype(int)
    offsets = np.einsum("fpij,pj->fpi", body_axes(placed)[:, bodies], table[:, 2:])
    places = placed[:, bodies, JOINT:CENTER] + offsets
    places[..., 1] -= table[:, 1]
    heights, speeds = places[..., 1].clip(0), np.linalg.norm(slopes(places, rate), axis=2)
    shares = np.exp(-((heights / BEARING_HEIGHT) ** 2) - (speeds / BEARING_SPEED) ** 2)
    shares *= 4 / np.bincount(bodies)[bodies].clip(4)  # However many shapes make up a foot.
    kept = shares.max(axis=0) > 1e-9
    return bodies[kept], places[:, kept], shares[:, kept]


def ground_help(
    character: Character, placed: Array, rate: float, gravity: float, height: float
) -> tuple[Array, Array]:
    """(frames, joints, velocity size) matrices from `needed_forces` to torques, and how each body bears.

    The second is (frames, bodies): about 4 for a flat foot, and 0 in the air. `height` is that of the
    centre of mass when the robot stands.
    """
    bodies, places, shares = _bearing_points(character, placed, rate)
    weight = gravity * sum(body.mass for body in character.bodies)
    limits = np.abs(character.torque_limits).max(axis=0).clip(1e-3)
    slack = np.r_[weight * np.repeat([FORCE_LEFT, MOMENT_LEFT * height], 3), limits] ** 2
    reach = jacobians(character, placed, bodies, places)[0]
    reach *= (np.sqrt(shares)[..., None] * POINT_FORCE * weight)[..., None]
    reach = reach.reshape(len(placed), 3 * len(bodies), len(slack))
    left = slack[:, None] * np.linalg.inv(reach.mT @ reach + np.diag(slack))
    return left[:, 6:], shares @ np.eye(len(character.bodies))[bodies]
