"""The articulated-body algorithm: accelerations from forces, in time linear in the bodies.

About its joint, in world axes, a body or a whole subtree answers accelerations (α, a) with

    torque = A α + B a        force = Bᵀ α + C a

For one body with inertia I, mass m and first moment h: A = I, B = [h]×, C = m. A joint gives way
by G times the torque left over at it, where d is any extra inertia on the joint's diagonal:

    spherical: G = (A + d)⁻¹        hinge about z: G = z zᵀ / (zᵀ A z + d)

With K = G A and L = G B, the parent feels only A − A K, B − A L and C − Bᵀ L. For a spherical
joint, K = 1 − d G, and the first two are d K and d L. A root is a spherical joint on a massless
slider, whose G is the inverse of the C that is left.

Gravity is absent: it moves a floating tree as a whole, so the laws add it at the roots.
"""

from deepmimic.physics.engines.vector.algebra import (
    Matrix,
    accumulate,
    apply,
    apply_transposed,
    constant_at,
    constant_matrix_at,
    cross_times,
    diagonal,
    invert,
    matrix_at,
    minus,
    outer,
    plus,
    product,
    put_matrix,
    put_upper,
    symmetric,
    times,
    times_cross,
    transpose,
    vector,
    zero,
)
from deepmimic.physics.engines.vector.forest import DAMPING, FIRST_MOMENT, MASS, Forest
from deepmimic.physics.engines.vector.kinematics import is_root
from deepmimic.physics.engines.vector.workspace import (
    BIAS_SPIN,
    BIAS_VELOCITY,
    BLOCK_A,
    BLOCK_B,
    BLOCK_C,
    BRACE,
    CHANGE,
    FORCE,
    GAIN_G,
    GAIN_K,
    GAIN_L,
    LEVER,
    MOTOR,
    ROTATION,
    SPIN,
    TORQUE,
    TOTAL_SPIN,
    TOTAL_VELOCITY,
    Workspace,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, splat
from deepmimic.util.vectors import Vector, add, cross, dot, put, scale, subtract, vector_at


@inline
def load_body(work: Workspace, body: int, mass: Lanes, moment: Vector, inertia: Matrix) -> None:
    """Write a body's own A, B and C, and the wrench that its velocity causes. h and I come in its axes.

    torque = −(I α + h × a + ω × I ω)        force = −(m a + α × h + ω × (ω × h))

    with the bias accelerations of `kinematics`.
    """
    frame, factor = work.frames[body], work.factors[body]
    rotation = matrix_at(frame, ROTATION)
    inertia = symmetric(product(product(rotation, symmetric(inertia)), transpose(rotation)))
    x, y, z = moment = apply(rotation, moment)
    put_upper(factor, BLOCK_A, inertia)
    put_matrix(factor, BLOCK_B, (vector(0.0, -z, y), vector(z, 0.0, -x), vector(-y, x, 0.0)))
    put_upper(factor, BLOCK_C, diagonal(mass))
    spin = vector_at(frame, SPIN)
    angular = vector_at(frame, BIAS_SPIN)
    linear = vector_at(frame, BIAS_VELOCITY)
    torque = add(
        add(apply(inertia, angular), cross(moment, linear)), cross(spin, apply(inertia, spin))
    )
    force = add(add(scale(linear, mass), cross(angular, moment)), cross(spin, cross(spin, moment)))
    put(work.sweeps[body], TORQUE, subtract(zero(), torque))
    put(work.sweeps[body], FORCE, subtract(zero(), force))


@routine
def load_bodies(work: Workspace, numbers: Array, inertia_column: int) -> None:
    for body in range(len(numbers)):
        row = numbers[body]
        inertia = constant_matrix_at(row, inertia_column)
        load_body(work, body, splat(row[MASS]), constant_at(row, FIRST_MOMENT), inertia)


@inline
def _put_gains(factor: Array, gain: Matrix, angular: Matrix, linear: Matrix) -> None:
    put_matrix(factor, GAIN_G, symmetric(gain))
    put_matrix(factor, GAIN_K, angular)
    put_matrix(factor, GAIN_L, linear)


@inline
def factorize_body(forest: Forest, work: Workspace, body: int, extra: Lanes) -> None:
    """Find a joint's G, K and L, with `extra` as d, and pass the rest to its parent."""
    factor = work.factors[body]
    a, c = symmetric(matrix_at(factor, BLOCK_A)), symmetric(matrix_at(factor, BLOCK_C))
    b = matrix_at(factor, BLOCK_B)
    if forest.hinge[body]:
        axis = transpose(matrix_at(work.frames[body], ROTATION))[2]
        torque, force = apply(a, axis), apply_transposed(b, axis)
        give = 1.0 / (dot(axis, torque) + extra)
        share, yielded = scale(axis, give), scale(torque, give)
        _put_gains(factor, outer(share, axis), outer(share, torque), outer(share, force))
        a, b = minus(a, outer(yielded, torque)), minus(b, outer(yielded, force))
        c = symmetric(minus(c, outer(scale(force, give), force)))
    else:
        gain = symmetric(invert(symmetric(plus(a, diagonal(extra)))))
        angular, linear = minus(diagonal(splat(1.0)), times(gain, extra)), product(gain, b)
        _put_gains(factor, gain, angular, linear)
        c = symmetric(minus(c, product(transpose(b), linear)))
        a, b = times(angular, extra), times(linear, extra)
    parent = work.factors[forest.parent[body]]
    if is_root(forest, body):
        put_matrix(parent, GAIN_G, symmetric(invert(c)))
    else:
        # Refer it to the parent's joint: B' = B + [r]× C and A' = A + [r]× Bᵀ − B' [r]×.
        lever = vector_at(work.frames[body], LEVER)
        shifted = plus(b, cross_times(lever, c))
        a = minus(plus(symmetric(a), cross_times(lever, transpose(b))), times_cross(shifted, lever))
        put_upper(parent, BLOCK_A, plus(matrix_at(parent, BLOCK_A), a))
        put_matrix(parent, BLOCK_B, plus(matrix_at(parent, BLOCK_B), shifted))
        put_upper(parent, BLOCK_C, plus(matrix_at(parent, BLOCK_C), c))


@routine
def factorize(
    forest: Forest, work: Workspace, numbers: Array, per_damping: float, per_brace: float
) -> None:
    """Leaves to root. Each joint's d is those two factors times its damping gain and its brace's stiffness."""
    for body in range(len(forest.parent) - 1, -1, -1):
        extra = splat(0.0)
        if not is_root(forest, body):
            extra = splat(per_damping * numbers[body, DAMPING])
            if per_brace:
                extra = extra + work.joints[body, BRACE] * per_brace
        factorize_body(forest, work, body, extra)


@inline
def pass_inward(
    factor: Array, lever: Vector, torque: Vector, force: Vector, residual: Vector
) -> tuple[Vector, Vector]:
    """The part of a wrench that reaches the parent's joint, when `residual` torque turns this one."""
    force = subtract(force, apply_transposed(matrix_at(factor, GAIN_L), residual))
    torque = subtract(torque, apply_transposed(matrix_at(factor, GAIN_K), residual))
    return add(torque, cross(lever, force)), force


@routine
def sweep_inward(forest: Forest, work: Workspace) -> None:
    """Leaves to root: from TORQUE, FORCE and MOTOR, each joint's CHANGE if its parent were held."""
    for body in range(len(forest.parent) - 1, -1, -1):
        sweep, factor = work.sweeps[body], work.factors[body]
        torque, force = vector_at(sweep, TORQUE), vector_at(sweep, FORCE)
        residual = add(torque, vector_at(sweep, MOTOR))
        put(sweep, CHANGE, apply(matrix_at(factor, GAIN_G), residual))
        torque, force = pass_inward(
            factor, vector_at(work.frames[body], LEVER), torque, force, residual
        )
        if is_root(forest, body):
            slider = forest.parent[body]
            put(work.sweeps[slider], CHANGE, apply(matrix_at(work.factors[slider], GAIN_G), force))
        else:
            accumulate(work.sweeps[forest.parent[body]], TORQUE, torque)
            accumulate(work.sweeps[forest.parent[body]], FORCE, force)


@routine
def sweep_outward(forest: Forest, work: Workspace) -> None:
    """Root to leaves: correct each CHANGE for how the parent really moves, by −K α − L a."""
    for body in range(len(forest.parent)):
        sweep, factor = work.sweeps[body], work.factors[body]
        parent = work.sweeps[forest.parent[body]]
        if is_root(forest, body):
            angular, linear = zero(), vector_at(parent, CHANGE)
        else:
            angular = vector_at(parent, TOTAL_SPIN)
            linear = add(
                vector_at(parent, TOTAL_VELOCITY),
                cross(angular, vector_at(work.frames[body], LEVER)),
            )
        carried = add(
            apply(matrix_at(factor, GAIN_K), angular), apply(matrix_at(factor, GAIN_L), linear)
        )
        change = subtract(vector_at(sweep, CHANGE), carried)
        put(sweep, CHANGE, change)
        put(sweep, TOTAL_SPIN, add(angular, change))
        put(sweep, TOTAL_VELOCITY, linear)
