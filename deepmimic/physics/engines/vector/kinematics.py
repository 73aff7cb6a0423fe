"""Stage 1: from joint coordinates to each body's frame and velocity, root to leaves.

For a body with parent p, lever r and joint velocity w (all in world axes):

    x = x_p + r        ω = ω_p + w        v = v_p + ω_p × r

If no joint accelerates, the body still does. These bias accelerations are

    α = α_p + ω_p × w        a = a_p + α_p × r + ω_p × (ω_p × r)
"""

from deepmimic.physics.engines.vector.algebra import (
    Matrix,
    apply,
    apply_transposed,
    constant_at,
    constant_matrix_at,
    matrix_at,
    product,
    put_matrix,
    to_matrix,
    transpose,
    zero,
)
from deepmimic.physics.engines.vector.forest import AXES, MIDDLE, OFFSET, REST, Forest
from deepmimic.physics.engines.vector.workspace import (
    BIAS_SPIN,
    BIAS_VELOCITY,
    LEVER,
    ORIENTATION,
    POSITION,
    ROTATION,
    SPEED,
    SPIN,
    TURN,
    VELOCITY,
    Workspace,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.vectors import (
    Vector,
    add,
    cross,
    multiply,
    put,
    quaternion_at,
    subtract,
    vector_at,
)


@inline
def is_root(forest: Forest, body: int) -> bool:
    return forest.parent[body] >= len(forest.parent)


@inline
def shape_body(forest: Forest, shape: int) -> int:
    return forest.link_body[forest.shape_link[shape]]


@inline
def first_root(forest: Forest, work: Workspace) -> Vector:
    """Its place, from the point on the floor over which it began the action."""
    return vector_at(work.joints[len(forest.parent)], TURN)


@inline
def hinge_axis(work: Workspace, body: int) -> Vector:
    return transpose(matrix_at(work.frames[body], ROTATION))[2]


@routine
def place_frames(forest: Forest, work: Workspace) -> None:
    """Fill each frame's placement and each shape's middle: world axes, metres from the first root."""
    for body in range(len(forest.parent)):
        frame, constants = work.frames[body], forest.bodies[body]
        orientation, position, lever = quaternion_at(work.joints[body], TURN), zero(), zero()
        if is_root(forest, body):
            if body:
                position = subtract(
                    vector_at(work.joints[forest.parent[body]], TURN), first_root(forest, work)
                )
        else:
            parent = work.frames[forest.parent[body]]
            rest = multiply(quaternion_at(parent, ORIENTATION), quaternion_at(constants, REST))
            orientation = multiply(rest, orientation)
            lever = apply(matrix_at(parent, ROTATION), constant_at(constants, OFFSET))
            position = add(vector_at(parent, POSITION), lever)
        put(frame, ORIENTATION, orientation)
        put_matrix(frame, ROTATION, to_matrix(orientation))
        put(frame, POSITION, position)
        put(frame, LEVER, lever)
    for shape in range(len(forest.shapes)):
        frame = work.frames[shape_body(forest, shape)]
        put(work.middles[shape], 0, to_world(frame, constant_at(forest.shapes[shape], MIDDLE)))


@inline
def to_world(frame: Array, point: Vector) -> Vector:
    """A point of a body, measured from the first root."""
    return add(vector_at(frame, POSITION), apply(matrix_at(frame, ROTATION), point))


@inline
def to_body(frame: Array, point: Vector) -> Vector:
    """The opposite of `to_world`."""
    return apply_transposed(matrix_at(frame, ROTATION), subtract(point, vector_at(frame, POSITION)))


@inline
def shape_axes(forest: Forest, work: Workspace, shape: int) -> Matrix:
    """The rotation from a shape's axes to the world's."""
    frame = work.frames[shape_body(forest, shape)]
    return product(matrix_at(frame, ROTATION), constant_matrix_at(forest.shapes[shape], AXES))


@routine
def spread_velocities(forest: Forest, work: Workspace) -> None:
    """Fill each frame's velocities and bias accelerations, in world axes, from the joints' speeds."""
    for body in range(len(forest.parent)):
        if is_root(forest, body):
            put(work.frames[body], SPIN, vector_at(work.joints[body], SPEED))
            put(work.frames[body], VELOCITY, vector_at(work.joints[forest.parent[body]], SPEED))
            continue
        frame, parent = work.frames[body], work.frames[forest.parent[body]]
        lever, spin = vector_at(frame, LEVER), vector_at(parent, SPIN)
        relative = apply(matrix_at(frame, ROTATION), vector_at(work.joints[body], SPEED))
        swing, bias = cross(spin, lever), vector_at(parent, BIAS_SPIN)
        put(frame, SPIN, add(spin, relative))
        put(frame, VELOCITY, add(vector_at(parent, VELOCITY), swing))
        put(frame, BIAS_SPIN, add(bias, cross(spin, relative)))
        put(
            frame,
            BIAS_VELOCITY,
            add(vector_at(parent, BIAS_VELOCITY), add(cross(bias, lever), cross(spin, swing))),
        )
