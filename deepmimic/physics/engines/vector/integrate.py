"""Semi-implicit Euler. Velocities change first; positions follow the new ones."""

from deepmimic.physics.engines.vector.algebra import (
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
from deepmimic.physics.engines.vector.forest import Forest
from deepmimic.physics.engines.vector.kinematics import is_root
from deepmimic.physics.engines.vector.workspace import (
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
def change_velocities(forest: Forest, work: Workspace, factor: float) -> None:
    """Add `factor` times each joint's CHANGE to its velocity."""
    for body in range(len(work.joints)):
        change = scale(vector_at(work.sweeps[body], CHANGE), factor)
        if 0 < body < len(forest.parent) and not is_root(forest, body):
            change = apply_transposed(matrix_at(work.frames[body], ROTATION), change)
            if forest.hinge[body]:
                change = vector(0.0, 0.0, change[2])
        speed = add(vector_at(work.joints[body], SPEED), change)
        put(work.joints[body], SPEED, clamp(speed, vector(MAX_SPEED, MAX_SPEED, MAX_SPEED)))


@routine
def add_pushes(forest: Forest, work: Workspace) -> None:
    for link, body in enumerate(forest.link_body):
        push = vector_at(work.links[link], PUSH)
        lever = apply(
            matrix_at(work.frames[body], ROTATION), constant_at(forest.link_center[link], 0)
        )
        accumulate(work.sweeps[body], FORCE, push)
        accumulate(work.sweeps[body], TORQUE, cross(lever, push))


@routine
def advance_positions(forest: Forest, work: Workspace) -> None:
    """q ← q exp(dt w) for a joint, and q ← exp(dt ω) q for a root."""
    for body in range(len(forest.parent)):
        joint = work.joints[body]
        turn, step = quaternion_at(joint, TURN), scale(vector_at(joint, SPEED), forest.time_step)
        if forest.hinge[body]:
            joint[ANGLE] += step[2]
            put(joint, TURN, hinge_rotation(joint[ANGLE]))
        else:
            change = exponential(step)
            put(
                joint,
                TURN,
                normalized(
                    multiply(change, turn) if is_root(forest, body) else multiply(turn, change)
                ),
            )
    for row in range(len(forest.parent), len(work.joints)):
        slider = work.joints[row]
        accumulate(slider, TURN, scale(vector_at(slider, SPEED), forest.time_step))
