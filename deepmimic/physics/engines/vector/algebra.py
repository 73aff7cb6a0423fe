"""3 × 3 matrices (tuples of rows) and rotations on lanes, all without branches."""

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline
from deepmimic.util.lane_math import arctangent_ratio, cosine_and_sinc, within_half_turn
from deepmimic.util.lanes import (
    Lanes,
    Mask,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from deepmimic.util.vectors import (
    Quaternion,
    Vector,
    add,
    cross,
    dot,
    put,
    scale,
    subtract,
    vector_at,
)

Matrix = tuple[Vector, Vector, Vector]


@inline
def vector(x: Lanes, y: Lanes, z: Lanes) -> Vector:
    """A vector of lanes, from lanes or plain numbers."""
    return splat(x), splat(y), splat(z)


@inline
def zero() -> Vector:
    return splat(0.0), splat(0.0), splat(0.0)


@inline
def constant_at(row: Array, start: int) -> Vector:
    """Three of the forest's numbers, the same in every lane."""
    return splat(row[start]), splat(row[start + 1]), splat(row[start + 2])


@inline
def choose(mask: Mask, a: Vector, b: Vector) -> Vector:
    """`a` in the lanes of `mask`, and `b` in the others."""
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inline
def clamp(a: Vector, bounds: Vector) -> Vector:
    """The nearest point of the box ±bounds."""
    return (
        minimum(maximum(a[0], -bounds[0]), bounds[0]),
        minimum(maximum(a[1], -bounds[1]), bounds[1]),
        minimum(maximum(a[2], -bounds[2]), bounds[2]),
    )


@inline
def corner(direction: Vector, bounds: Vector) -> Vector:
    """The corner of the box ±bounds that lies farthest along `direction`."""
    return (
        where(direction[0] >= 0.0, bounds[0], -bounds[0]),
        where(direction[1] >= 0.0, bounds[1], -bounds[1]),
        where(direction[2] >= 0.0, bounds[2], -bounds[2]),
    )


@inline
def accumulate(row: Array, start: int, a: Vector) -> None:
    """Add `a` to three columns of a row."""
    put(row, start, add(vector_at(row, start), a))


@inline
def matrix_at(row: Array, start: int) -> Matrix:
    """Nine columns, row by row."""
    return vector_at(row, start), vector_at(row, start + 3), vector_at(row, start + 6)


@inline
def constant_matrix_at(row: Array, start: int) -> Matrix:
    """Nine plain numbers, row by row, repeated in every lane."""
    return constant_at(row, start), constant_at(row, start + 3), constant_at(row, start + 6)


@inline
def put_matrix(row: Array, start: int, m: Matrix) -> None:
    """Write nine columns, row by row."""
    put(row, start, m[0])
    put(row, start + 3, m[1])
    put(row, start + 6, m[2])


@inline
def diagonal(value: Lanes) -> Matrix:
    """`value` times the identity."""
    nothing = splat(0.0)
    return (value, nothing, nothing), (nothing, value, nothing), (nothing, nothing, value)


@inline
def transpose(m: Matrix) -> Matrix:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@inline
def symmetric(m: Matrix) -> Matrix:
    """`m`, which is known to be. Its lower triangle is then never worked out or loaded."""
    return m[0], (m[0][1], m[1][1], m[1][2]), (m[0][2], m[1][2], m[2][2])


@inline
def put_upper(row: Array, start: int, m: Matrix) -> None:
    """`put_matrix`, for a matrix that is only read through `symmetric`."""
    put(row, start, m[0])
    put(row, start + 4, m[1][1:])
    row[start + 8] = m[2][2]


@inline
def outer(a: Vector, b: Vector) -> Matrix:
    """a bᵀ"""
    return scale(b, a[0]), scale(b, a[1]), scale(b, a[2])


@inline
def times(m: Matrix, factor: Lanes) -> Matrix:
    return scale(m[0], factor), scale(m[1], factor), scale(m[2], factor)


@inline
def plus(m: Matrix, n: Matrix) -> Matrix:
    return add(m[0], n[0]), add(m[1], n[1]), add(m[2], n[2])


@inline
def minus(m: Matrix, n: Matrix) -> Matrix:
    return subtract(m[0], n[0]), subtract(m[1], n[1]), subtract(m[2], n[2])


@inline
def apply(m: Matrix, a: Vector) -> Vector:
    """m a"""
    return dot(m[0], a), dot(m[1], a), dot(m[2], a)


@inline
def apply_transposed(m: Matrix, a: Vector) -> Vector:
    """mᵀ a"""
    return apply(transpose(m), a)


@inline
def product(m: Matrix, n: Matrix) -> Matrix:
    columns = transpose(n)
    return apply(columns, m[0]), apply(columns, m[1]), apply(columns, m[2])


@inline
def times_cross(m: Matrix, a: Vector) -> Matrix:
    """m [a]×, where [a]× b = a × b."""
    return cross(m[0], a), cross(m[1], a), cross(m[2], a)


@inline
def cross_times(a: Vector, m: Matrix) -> Matrix:
    """[a]× m"""
    columns = transpose(m)
    return transpose((cross(a, columns[0]), cross(a, columns[1]), cross(a, columns[2])))


@inline
def invert(m: Matrix) -> Matrix:
    first = cross(m[1], m[2])
    factor = 1.0 / dot(m[0], first)
    return transpose(
        (scale(first, factor), scale(cross(m[2], m[0]), factor), scale(cross(m[0], m[1]), factor))
    )


@inline
def to_matrix(turn: Quaternion) -> Matrix:
    """The matrix that turns vectors as the unit quaternion does."""
    w, x, y, z = turn
    x2, y2, z2 = x + x, y + y, z + z
    return (
        (1.0 - y * y2 - z * z2, x * y2 - w * z2, x * z2 + w * y2),
        (x * y2 + w * z2, 1.0 - x * x2 - z * z2, y * z2 - w * x2),
        (x * z2 - w * y2, y * z2 + w * x2, 1.0 - x * x2 - y * y2),
    )


@inline
def normalized(turn: Quaternion) -> Quaternion:
    w, x, y, z = turn
    factor = 1.0 / sqrt(w * w + x * x + y * y + z * z)
    return w * factor, x * factor, y * factor, z * factor


@inline
def exponential(rotation_vector: Vector) -> Quaternion:
    """The quaternion of a rotation vector no longer than π."""
    cosine, sinc = cosine_and_sinc(0.25 * dot(rotation_vector, rotation_vector))
    x, y, z = scale(rotation_vector, 0.5 * sinc)
    return cosine, x, y, z


@inline
def hinge_rotation(angle: Lanes) -> Quaternion:
    """A turn about Z by any number of radians."""
    return exponential(vector(0.0, 0.0, within_half_turn(angle)))


@inline
def logarithm(turn: Quaternion) -> Vector:
    """The rotation vector of a unit quaternion, the short way round.

    Halving the angle θ twice more gives t = tan(θ / 8) ≤ 0.42, where the series of atan is quick.
    """
    axis = turn[1], turn[2], turn[3]
    first = 1.0 / (1.0 + abs(turn[0]))
    second = first / (1.0 + sqrt(1.0 + dot(axis, axis) * first * first))
    square = dot(axis, axis) * second * second
    return scale(axis, where(turn[0] < 0.0, -8.0, 8.0) * second * arctangent_ratio(square))
