"""Differences between poses. They are laid out like velocities: a change is a velocity times a time."""

import math

import numpy as np

from deepmimic.anim.character import HINGE, SPHERICAL, Character, Skeleton
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.rotations import about_y, difference, from_rotation_vector
from deepmimic.util.vectors import (
    Quaternion,
    Vector,
    add,
    dot,
    multiply,
    put,
    quaternion_at,
    rotate,
    scale,
    subtract,
    vector_at,
)


@inline
def moved_root(start: Array, rates: Array, seconds: float) -> tuple[Vector, Quaternion]:
    """The root's part of `move_pose`."""
    turn = from_rotation_vector(scale(vector_at(rates, 3), seconds))
    position = add(vector_at(start, 0), scale(vector_at(rates, 0), seconds))
    return position, multiply(turn, quaternion_at(start, 3))


@inline
def move_pose(skeleton: Skeleton, start: Array, rates: Array, seconds: float, pose: Array) -> None:
    """Write where `start` is after `seconds` at the velocity `rates`."""
    position, rotation = moved_root(start, rates, seconds)
    put(pose, 0, (*position, *rotation))
    for body in range(1, len(skeleton.joint)):
        at, speed_at = skeleton.pose_index[body], skeleton.velocity_index[body]
        if skeleton.joint[body] == SPHERICAL:
            turn = from_rotation_vector(scale(vector_at(rates, speed_at), seconds))
            put(pose, at, multiply(quaternion_at(start, at), turn))
        elif skeleton.joint[body] == HINGE:
            pose[at] = start[at] + rates[speed_at] * seconds


@kernel
def _move(skeleton: Skeleton, starts: Array, by: Array, poses: Array) -> None:
    for row in range(len(poses)):
        move_pose(skeleton, starts[row % len(starts)], by[row], 1.0, poses[row])


def moved(character: Character, starts: Array, by: Array) -> Array:
    """(n, pose size): one start, or n of them, changed by (n, velocity size)."""
    poses = np.empty((len(by), character.pose_size))
    _move(character.skeleton, starts, by, poses)
    return poses


@kernel
def _compare(skeleton: Skeleton, starts: Array, ends: Array, out: Array) -> None:
    for row in range(len(ends)):
        start, end = starts[row % len(starts)], ends[row]
        put(out[row], 0, subtract(vector_at(end, 0), vector_at(start, 0)))
        root = quaternion_at(start, 3)
        put(out[row], 3, rotate(root, difference(root, quaternion_at(end, 3))))
        for body in range(1, len(skeleton.joint)):
            at, speed_at = skeleton.pose_index[body], skeleton.velocity_index[body]
            if skeleton.joint[body] == SPHERICAL:
                put(
                    out[row], speed_at, difference(quaternion_at(start, at), quaternion_at(end, at))
                )
            elif skeleton.joint[body] == HINGE:
                out[row, speed_at] = end[at] - start[at]


def changes(character: Character, starts: Array, ends: Array) -> Array:
    """(n, velocity size): what `moved` needs to take one start, or n of them, to n ends."""
    out = np.empty((len(ends), character.velocity_size))
    _compare(character.skeleton, starts, ends, out)
    return out


@kernel
def unwrap(skeleton: Skeleton, rows: Array, before: Array) -> None:
    """Let each turn in a series of changes go the long way round, where that is nearer to the one before it."""
    for body in range(len(skeleton.joint)):
        if body == 0 or skeleton.joint[body] == SPHERICAL:
            at = skeleton.velocity_index[body] if body else 3
            last = vector_at(before, at)
            for row in range(len(rows)):
                turn = vector_at(rows[row], at)
                angle = math.sqrt(dot(turn, turn))
                if dot(turn, last) < (angle - math.pi) * angle:
                    turn = scale(turn, 1 - math.tau / angle)
                    put(rows[row], at, turn)
                last = turn


@kernel
def _turn(poses: Array, yaws: Array) -> None:
    for row in range(len(poses)):
        pose, turn = poses[row], about_y(yaws[row % len(yaws)])
        put(pose, 0, rotate(turn, vector_at(pose, 0)))
        put(pose, 3, multiply(turn, quaternion_at(pose, 3)))


def turned(poses: Array, yaws: Array | float) -> Array:
    """(n, pose size) turned about the Y axis by one angle or by n, in radians."""
    poses = poses.copy()
    _turn(poses, np.array(yaws, float, ndmin=1))
    return poses


def yaw_from(start: Array, end: Array) -> float:
    """The turn about Y that lays one pose best on another."""
    (w, x, y, z), (a, b, c, d) = end[3:7].tolist(), start[3:7].tolist()
    return 2 * math.atan2(y * a - w * c + x * d - z * b, w * a + x * b + y * c + z * d)


@inline
def axis_heights(pose: Array) -> tuple[float, float, float]:
    """The Y of the root's own three unit axes: forward, up and right for the humanoid."""
    w, x, y, z = quaternion_at(pose, 3)
    return 2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)
