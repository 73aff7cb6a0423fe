"""Rotation vectors and headings of unit quaternions (w, x, y, z), for compiled code on numbers or lanes."""

import math

from deepmimic.util.compiled import inline
from deepmimic.util.lanes import where
from deepmimic.util.vectors import Quaternion, Vector, dot, inverse, multiply, rotate, scale


@inline
def from_rotation_vector(vector: Vector) -> Quaternion:
    """`vector` is the axis times the angle, in radians."""
    angle = math.sqrt(dot(vector, vector))
    factor = where(angle > 1e-9, math.sin(angle / 2) / angle, 0.5)
    return math.cos(angle / 2), vector[0] * factor, vector[1] * factor, vector[2] * factor


@inline
def to_rotation_vector(turn: Quaternion) -> Vector:
    """Axis times angle, the short way round."""
    axis = turn[1], turn[2], turn[3]
    sine = math.sqrt(dot(axis, axis))
    factor = where(sine > 1e-9, 2 * math.atan2(sine, abs(turn[0])) / sine, 2.0)
    return scale(axis, math.copysign(factor, turn[0]))


@inline
def difference(start: Quaternion, end: Quaternion) -> Vector:
    """The rotation vector from `start` to `end`, in the axes of `start`."""
    return to_rotation_vector(multiply(inverse(start), end))


@inline
def about_y(angle: float) -> Quaternion:
    """A right-handed turn about Y, in radians."""
    return math.cos(angle / 2), 0.0, math.sin(angle / 2), 0.0


@inline
def about_z(angle: float) -> Quaternion:
    """A right-handed turn about Z, in radians."""
    return math.cos(angle / 2), 0.0, 0.0, math.sin(angle / 2)


@inline
def heading(turn: Quaternion) -> float:
    """The angle about Y from world +X to the turned +X."""
    forward = rotate(turn, (1.0, 0.0, 0.0))
    return math.atan2(-forward[2], forward[0])


@inline
def yaw_between(start: Quaternion, end: Quaternion) -> float:
    """The turn about Y that brings `start` nearest to `end`.

    Unlike a difference of headings, it is well defined for a character that faces the ground.
    """
    turn = multiply(end, inverse(start))
    return 2 * math.atan2(turn[2], turn[0])
