"""Stages 3 and 6: semi-implicit Euler. Velocities change first; positions follow the new ones."""

from deepmimic.env.engines.vector.algebra import (
    accumulate,
    apply,
    apply_transposed,
    clamp,
    constant_at,
    exponential,
    hinge_rotation,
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
from deepmimic.env.engines.vector.model import INERTIA, Model
from deepmimic.env.engines.vector.workspace import (
    ANGLE,
    CHANGE,
    FORCE,
    PUSH,
    ROTATION,
    SPEED,
    TORQUE,
    TURN,
    Workspace,
)
from deepmimic.util.compiled import routine
from deepmimic.util.vectors import add, cross, multiply, put, quaternion_at, scale, vector_at

# Bullet clamps every velocity coordinate to this, in m/s or rad/s.
MAX_SPEED = 100.0


@routine
def change_velocities(model: Model, work: Workspace, factor: float) -> None:
    """Add `factor` times each joint's CHANGE to its velocity."""
    slider = len(model.parent)
    for body in range(slider + 1):
        change = scale(vector_at(work.sweeps[body], CHANGE), factor)
        if 0 < body < slider:
            change = apply_transposed(matrix_at(work.frames[body], ROTATION), change)
            if model.hinge[body]:
                change = vector(0.0, 0.0, change[2])
        speed = add(vector_at(work.joints[body], SPEED), change)
        put(work.joints[body], SPEED, clamp(speed, vector(MAX_SPEED, MAX_SPEED, MAX_SPEED)))


@routine
def add_pushes(model: Model, work: Workspace) -> None:
    for link, body in enumerate(model.link_body):
        push = vector_at(work.links[link], PUSH)
        lever = apply(
            matrix_at(work.frames[body], ROTATION), constant_at(model.link_center[link], 0)
        )
        accumulate(work.sweeps[body], FORCE, push)
        accumulate(work.sweeps[body], TORQUE, cross(lever, push))


@routine
def move_freely(model: Model, work: Workspace) -> None:
    """Stage 3: the velocities that motors, pushes and gravity would give without contacts.

    The factorization that this leaves behind also serves the constraints.
    """
    load_bodies(model, work, INERTIA)
    add_pushes(model, work)
    factorize(model, work, 0.0)
    sweep_inward(model, work)
    sweep_outward(model, work)
    accumulate(work.sweeps[len(model.parent)], CHANGE, vector(0.0, -model.gravity, 0.0))
    change_velocities(model, work, model.time_step)


@routine
def advance_positions(model: Model, work: Workspace) -> None:
    """Stage 6: q ← q exp(dt w) for a joint, and q ← exp(dt ω) q for the root."""
    for body in range(len(model.parent)):
        joint = work.joints[body]
        turn, step = quaternion_at(joint, TURN), scale(vector_at(joint, SPEED), model.time_step)
        if model.hinge[body]:
            joint[ANGLE] += step[2]
            put(joint, TURN, hinge_rotation(joint[ANGLE]))
        else:
            change = exponential(step)
            put(joint, TURN, normalized(multiply(turn, change) if body else multiply(change, turn)))
    slider = work.joints[len(model.parent)]
    accumulate(slider, TURN, scale(vector_at(slider, SPEED), model.time_step))
