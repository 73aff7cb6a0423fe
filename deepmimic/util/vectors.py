"""Three-vectors and quaternions (w, x, y, z) as tuples, for compiled code.

These use only +, - and *, so they serve plain floats and SIMD lanes alike.
"""

from typing import Any

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline

Vector = tuple[Any, Any, Any]
Quaternion = tuple[Any, Any, Any, Any]


@inline
def vector_at(row: Array, start: int) -> Vector:
    """Three numbers of a row, from `start` on."""
    return row[start], row[start + 1], row[start + 2]


@inline
def quaternion_at(row: Array, start: int) -> Quaternion:
    """Four numbers of a row, from `start` on."""
    return row[start], row[start + 1], row[start + 2], row[start + 3]


@inline
def put(row: Array, start: int, values: tuple[Any, ...]) -> int:
    """Write a tuple into a row. Returns the index after it."""
    for offset in range(len(values)):
        row[start + offset] = values[offset]
    return start + len(values)


@inline
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vector, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def squared(value: Any) -> Any:
    return value * value


@inline
def squared_distance(a: Vector, b: Vector) -> Any:
    difference = subtract(a, b)
    return dot(difference, difference)


@inline
def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    """The rotation b, then a."""
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


@inline
def inverse(turn: Quaternion) -> Quaternion:
    """The opposite rotation, of a unit quaternion."""
    return turn[0], -turn[1], -turn[2], -turn[3]


@inline
def rotate(turn: Quaternion, vector: Vector) -> Vector:
    """`vector` turned by a unit quaternion: from a body's axes into its parent's."""
    axis = turn[1], turn[2], turn[3]
    twice = scale(cross(axis, vector), 2.0)
    return add(add(vector, scale(twice, turn[0])), cross(axis, twice))
