"""Stage 2: stable PD torques (Tan, Liu and Turk 2011), as PyBullet computes them.

With e the rotation from the joint's pose one step ahead to its target, and w its velocity, both in
the child's axes:

    (M + dt Kd) ẇ = Kp e − Kd w − bias        torque = Kp e − Kd (w + dt ẇ)

clamped on each axis, in N m. The prediction ẇ knows nothing of contacts or pushes, so a planted
ankle is far softer than its gain suggests. Policies learn around that, so it must be kept.
"""

from deepmimic.env.engines.vector.algebra import (
    apply,
    apply_transposed,
    clamp,
    logarithm,
    matrix_at,
    normalized,
    vector,
)
from deepmimic.env.engines.vector.dynamics import (
    factorize,
    load_bodies,
    sweep_inward,
    sweep_outward,
)
from deepmimic.env.engines.vector.model import (
    CONTROL_INERTIA,
    DAMPING,
    MAX_TORQUE,
    STIFFNESS,
    Model,
)
from deepmimic.env.engines.vector.workspace import (
    ANGLE,
    CHANGE,
    MOTOR,
    ROTATION,
    SPEED,
    TARGET,
    TURN,
    Workspace,
)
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
def _spring_and_damper(model: Model, work: Workspace, body: int) -> Vector:
    joint, constants = work.joints[body], model.bodies[body]
    speed = vector_at(joint, SPEED)
    if model.hinge[body]:
        error = vector(0.0, 0.0, joint[TARGET] - joint[ANGLE] - model.time_step * speed[2])
    else:
        x, y, z = scale(speed, model.time_step / 2)
        ahead = normalized(multiply(quaternion_at(joint, TURN), (splat(1.0), x, y, z)))
        error = logarithm(multiply(inverse(ahead), quaternion_at(joint, TARGET)))
    return subtract(scale(error, constants[STIFFNESS]), scale(speed, constants[DAMPING]))


@routine
def find_motor_torques(model: Model, work: Workspace) -> None:
    """Leave each joint's torque in MOTOR, in world axes."""
    for body in range(1, len(model.parent)):
        rotation = matrix_at(work.frames[body], ROTATION)
        put(work.sweeps[body], MOTOR, apply(rotation, _spring_and_damper(model, work, body)))
    load_bodies(model, work, CONTROL_INERTIA)
    factorize(model, work, model.time_step)
    sweep_inward(model, work)
    sweep_outward(model, work)
    for body in range(1, len(model.parent)):
        sweep, constants = work.sweeps[body], model.bodies[body]
        rotation, cap = matrix_at(work.frames[body], ROTATION), constants[MAX_TORQUE]
        torque = subtract(
            vector_at(sweep, MOTOR),
            scale(vector_at(sweep, CHANGE), model.time_step * constants[DAMPING]),
        )
        put(
            sweep,
            MOTOR,
            apply(rotation, clamp(apply_transposed(rotation, torque), vector(cap, cap, cap))),
        )
