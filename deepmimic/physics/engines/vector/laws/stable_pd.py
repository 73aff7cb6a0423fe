"""Stable PD torques (Tan, Liu and Turk 2011), as PyBullet computes them.

With e the rotation from the joint's pose one step ahead to its target, and w its velocity, both in
the child's axes:

    (M + dt Kd) ẇ = Kp e − Kd w − bias        torque = Kp e − Kd (w + dt ẇ)

clamped on each axis, in N m. The prediction ẇ knows nothing of contacts or pushes, so a planted
ankle is far softer than its gain suggests. Policies learn around that, so it must be kept.
"""

from deepmimic.physics.engines.vector.algebra import (
    apply,
    apply_transposed,
    clamp,
    logarithm,
    matrix_at,
    normalized,
    vector,
)
from deepmimic.physics.engines.vector.dynamics import (
    factorize,
    load_bodies,
    sweep_inward,
    sweep_outward,
)
from deepmimic.physics.engines.vector.forest import (
    CONTROL_INERTIA,
    DAMPING,
    MAX_TORQUE,
    STIFFNESS,
    Forest,
)
from deepmimic.physics.engines.vector.kinematics import is_root
from deepmimic.physics.engines.vector.workspace import (
    ANGLE,
    CHANGE,
    MOTOR,
    ROTATION,
    SPEED,
    TARGET,
    TURN,
    Workspace,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import splat
from deepmimic.util.vectors import (
    Vector,
    inverse,
    multiply,
    put,
    quaternion_at,
    scale,
    subtract,
    vector_at,
)


@inline
def error_ahead(forest: Forest, work: Workspace, body: int, target: int) -> Vector:
    """e, for the target in that column of `joints`."""
    joint = work.joints[body]
    speed = vector_at(joint, SPEED)
    if forest.hinge[body]:
        return vector(0.0, 0.0, joint[target] - joint[ANGLE] - forest.time_step * speed[2])
    x, y, z = scale(speed, forest.time_step / 2)
    ahead = normalized(multiply(quaternion_at(joint, TURN), (splat(1.0), x, y, z)))
    return logarithm(multiply(inverse(ahead), quaternion_at(joint, target)))


@inline
def _spring_and_damper(forest: Forest, work: Workspace, constants: Array, body: int) -> Vector:
    error, speed = error_ahead(forest, work, body, TARGET), vector_at(work.joints[body], SPEED)
    return subtract(scale(error, constants[STIFFNESS]), scale(speed, constants[DAMPING]))


@routine
def find_motor_torques(forest: Forest, work: Workspace, numbers: Array) -> None:
    """Leave each joint's torque in MOTOR, in world axes."""
    for body in range(1, len(forest.parent)):
        if is_root(forest, body):
            continue
        rotation = matrix_at(work.frames[body], ROTATION)
        put(
            work.sweeps[body],
            MOTOR,
            apply(rotation, _spring_and_damper(forest, work, numbers[body], body)),
        )
    load_bodies(work, numbers, CONTROL_INERTIA)
    factorize(forest, work, numbers, forest.time_step, 0.0)
    sweep_inward(forest, work)
    sweep_outward(forest, work)
    for body in range(1, len(forest.parent)):
        if is_root(forest, body):
            continue
        sweep, constants = work.sweeps[body], numbers[body]
        rotation, cap = matrix_at(work.frames[body], ROTATION), forest.bodies[body, MAX_TORQUE]
        torque = subtract(
            vector_at(sweep, MOTOR),
            scale(vector_at(sweep, CHANGE), forest.time_step * constants[DAMPING]),
        )
        put(
            sweep,
            MOTOR,
            apply(rotation, clamp(apply_transposed(rotation, torque), vector(cap, cap, cap))),
        )
