"""Forward kinematics: from poses and velocities to where each body is and how it moves."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import HINGE, SPHERICAL, Character, Skeleton
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.rotations import about_z
from deepmimic.util.vectors import (
    Vector,
    add,
    cross,
    inverse,
    multiply,
    put,
    quaternion_at,
    rotate,
    scale,
    subtract,
    vector_at,
)

# Columns of a body's row, all in world axes. LINEAR is the velocity of the centre of mass.
JOINT, CENTER, ROTATION, LINEAR, ANGULAR, BODY_COLUMNS = 0, 3, 6, 10, 13, 16


class State(NamedTuple):
    """A batch of characters."""

    pose: Array  # (batch, pose size)
    velocity: Array  # (batch, velocity size)
    bodies: Array  # (batch, bodies, BODY_COLUMNS), filled by `place_bodies`
    ground: Array  # (batch,): its height under the root.


def empty_state(character: Character, size: int) -> State:
    """Zeros for a batch of `size`."""
    bodies = np.zeros((size, len(character.bodies), BODY_COLUMNS))
    return State(
        np.zeros((size, character.pose_size)),
        np.zeros((size, character.velocity_size)),
        bodies,
        np.zeros(size),
    )


def posed(character: Character, poses: Array) -> State:
    """The state of a character at rest in each of `poses`, (batch, pose size)."""
    state = empty_state(character, len(poses))
    state.pose[:] = poses
    place_bodies(character.skeleton, state, np.arange(len(poses)))
    return state


@kernel
def place_bodies(skeleton: Skeleton, state: State, ids: Array) -> None:
    """Fill rows `ids` of `state.bodies` from their poses and velocities."""
    for env in ids:
        pose, velocity, bodies = state.pose[env], state.velocity[env], state.bodies[env]
        position, rotation = vector_at(pose, 0), quaternion_at(pose, 3)
        linear, angular = vector_at(velocity, 0), vector_at(velocity, 3)
        for body in range(len(bodies)):
            if body > 0:
                parent = bodies[skeleton.parent[body]]
                rotation, angular = quaternion_at(parent, ROTATION), vector_at(parent, ANGULAR)
                position = add(
                    vector_at(parent, JOINT), rotate(rotation, vector_at(skeleton.offset[body], 0))
                )
                lever = subtract(position, vector_at(parent, CENTER))
                linear = add(vector_at(parent, LINEAR), cross(angular, lever))
                rotation = multiply(rotation, quaternion_at(skeleton.rotation[body], 0))
            at, speed_at = skeleton.pose_index[body], skeleton.velocity_index[body]
            if skeleton.joint[body] == SPHERICAL:
                rotation = multiply(rotation, quaternion_at(pose, at))
                angular = add(angular, rotate(rotation, vector_at(velocity, speed_at)))
            elif skeleton.joint[body] == HINGE:
                rotation = multiply(rotation, about_z(pose[at]))
                angular = add(angular, rotate(rotation, (0.0, 0.0, velocity[speed_at])))
            lever = rotate(rotation, vector_at(skeleton.center[body], 0))
            row = bodies[body]
            put(row, JOINT, position)
            put(row, CENTER, add(position, lever))
            put(row, ROTATION, rotation)
            put(row, LINEAR, add(linear, cross(angular, lever)))
            put(row, ANGULAR, angular)


@inline
def mass_mean(skeleton: Skeleton, bodies: Array, column: int) -> Vector:
    """The centre of mass for CENTER, its velocity for LINEAR, from one row of `State.bodies`."""
    total = (0.0, 0.0, 0.0)
    for body in range(len(bodies)):
        total = add(total, scale(vector_at(bodies[body], column), skeleton.mass_share[body]))
    return total


@inline
def shape_height(skeleton: Skeleton, bodies: Array, shape: int) -> float:
    """The Y of a shape's lowest point, in metres. `bodies` is one row of `State.bodies`."""
    row, geometry = bodies[skeleton.shape_body[shape]], skeleton.shape_geometry[shape]
    rotation = quaternion_at(row, ROTATION)
    middle = row[JOINT + 1] + rotate(rotation, vector_at(geometry, 0))[1]
    up = rotate(inverse(multiply(rotation, quaternion_at(geometry, 3))), (0.0, 1.0, 0.0))
    reach = abs(up[0]) * geometry[7] + abs(up[1]) * geometry[8] + abs(up[2]) * geometry[9]
    return middle - reach - geometry[10]


@kernel
def _lower_to_shapes(skeleton: Skeleton, state: State, ids: Array, heights: Array) -> None:
    for row, env in enumerate(ids):
        for shape, body in enumerate(skeleton.shape_body):
            heights[row, body] = min(
                heights[row, body], shape_height(skeleton, state.bodies[env], shape)
            )


def clearances(skeleton: Skeleton, state: State, ids: Array) -> Array:
    """(len(ids), bodies): how far each body's lowest point is above Y = 0, in metres."""
    heights = np.full((len(ids), len(skeleton.parent)), np.inf)
    _lower_to_shapes(skeleton, state, ids, heights)
    return heights
