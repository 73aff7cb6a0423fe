"""Braces: a second spring and damper in each joint, without a limit, towards a target that moves.

Stable PD cannot make a loaded joint stiff, as it knows nothing of contacts. A brace is implicit in the
very factorization that contacts are solved with, so it holds at any gain. With k its stiffness, e the
rotation from the pose one step ahead to the target, and u the target's velocity:

    torque = k (e + LAG (u − w))        and the joint's inertia grows by k dt (LAG + dt)
"""

from deepmimic.physics.engines.vector.algebra import (
    accumulate,
    apply,
    exponential,
    matrix_at,
)
from deepmimic.physics.engines.vector.forest import Forest
from deepmimic.physics.engines.vector.laws.stable_pd import error_ahead
from deepmimic.physics.engines.vector.workspace import (
    BRACE,
    BRACE_SPEED,
    BRACE_TARGET,
    MOTOR,
    ROTATION,
    SPEED,
    Workspace,
)
from deepmimic.util.compiled import routine
from deepmimic.util.lanes import anywhere
from deepmimic.util.vectors import add, multiply, put, quaternion_at, scale, subtract, vector_at

LAG = 0.03  # Seconds: the damping over the stiffness.


@routine
def add_braces(forest: Forest, work: Workspace) -> None:
    """Move each target on by a step, and add the torques to MOTOR."""
    for body in range(1, len(forest.parent)):
        joint = work.joints[body]
        if not anywhere(joint[BRACE] > 0.0):
            continue
        speed = vector_at(joint, BRACE_SPEED)
        step = scale(speed, forest.time_step)
        if forest.hinge[body]:
            joint[BRACE_TARGET] += step[2]
        else:
            put(
                joint, BRACE_TARGET, multiply(quaternion_at(joint, BRACE_TARGET), exponential(step))
            )
        lag = scale(subtract(speed, vector_at(joint, SPEED)), LAG)
        torque = scale(add(error_ahead(forest, work, body, BRACE_TARGET), lag), joint[BRACE])
        accumulate(work.sweeps[body], MOTOR, apply(matrix_at(work.frames[body], ROTATION), torque))
