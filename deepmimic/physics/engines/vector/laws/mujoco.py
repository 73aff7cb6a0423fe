"""MuJoCo's law: clamped servos, soft constraints and the `implicitfast` step.

As in MuJoCo, forces and constraints first give a change of velocity Δ as if damping were explicit.
The step then takes (M + dt D)⁻¹ M Δ, which is Δ less the answer to the torques dt D Δ.
"""

from deepmimic.physics.engines.vector.algebra import vector, zero
from deepmimic.physics.engines.vector.dynamics import (
    factorize_body,
    load_bodies,
    sweep_inward,
    sweep_outward,
)
from deepmimic.physics.engines.vector.exchange import exchange
from deepmimic.physics.engines.vector.forest import DAMPING, INERTIA, STIFFNESS, Forest
from deepmimic.physics.engines.vector.integrate import add_pushes, change_velocities
from deepmimic.physics.engines.vector.kinematics import hinge_axis, is_root
from deepmimic.physics.engines.vector.laws.mujoco_memory import (
    ARMATURE,
    DRY_FRICTION,
    IMPLICIT,
    INVERSE_SPEED_LIMIT,
    LEAST_TORQUE,
    MOST_TORQUE,
    PASSIVE_DAMPING,
    PEAK,
    PEAK_SPEED,
    SPRING,
    SPRING_ANGLE,
    MujocoLaw,
)
from deepmimic.physics.engines.vector.laws.soft_contacts import add_frictionless, solve
from deepmimic.physics.engines.vector.workspace import (
    ANGLE,
    BIAS_VELOCITY,
    CHANGE,
    FORCE,
    MOTOR,
    SPEED,
    TARGET,
    TORQUE,
    Workspace,
)
from deepmimic.physics.motors import FADING_SHARE
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import routine
from deepmimic.util.lanes import as_lanes, maximum, minimum, splat, where
from deepmimic.util.vectors import dot, put, scale, vector_at

CREEP_SPEED = 0.05  # In rad/s. Below it, dry friction acts as damping.


def exchange_impulses(
    law: MujocoLaw, forest: Forest, memory: Workspace, env: int, lane: int, inward: bool
) -> None:
    row, bodies = law.lasting[env], len(law.motors)
    for key in range(len(law.impulses)):
        exchange(row, 2 * bodies + 3 * key, law.impulses[key], 0, 3, lane, inward)
    for body in range(0 if inward else bodies):
        row[body] = law.motors[body, PEAK, lane]
        row[bodies + body] = law.motors[body, PEAK_SPEED, lane]


def begin_action(law: MujocoLaw, forest: Forest, work: Workspace) -> None:
    """Gravity is each root's acceleration upwards."""
    for body in range(len(forest.parent)):
        as_lanes(law.motors)[body, PEAK] = as_lanes(law.motors)[body, PEAK_SPEED] = splat(0.0)
        if is_root(forest, body):
            put(work.frames[body], BIAS_VELOCITY, vector(0.0, forest.gravity, 0.0))


@routine
def _factorize(
    law: MujocoLaw, forest: Forest, work: Workspace, numbers: Array, damping_time: float
) -> None:
    load_bodies(work, numbers, INERTIA)
    for body in range(len(forest.parent) - 1, -1, -1):
        extra = law.bodies[body, ARMATURE] + damping_time * as_lanes(law.motors)[body, IMPLICIT]
        factorize_body(forest, work, body, extra)


@routine
def _drive(law: MujocoLaw, forest: Forest, work: Workspace, numbers: Array) -> None:
    """Leave each joint's torque in MOTOR. A motor at its limit damps nothing."""
    for body in range(1, len(forest.parent)):
        if is_root(forest, body):
            continue
        joint, motor, constants = work.joints[body], as_lanes(law.motors)[body], law.bodies[body]
        least, most, damping = (
            constants[LEAST_TORQUE],
            constants[MOST_TORQUE],
            numbers[body, DAMPING],
        )
        error, speed = joint[TARGET] - joint[ANGLE], joint[SPEED + 2]
        wanted = numbers[body, STIFFNESS] * error - damping * speed
        motor[PEAK] = maximum(motor[PEAK], abs(wanted))
        # The lines on which the torque falls near the top speed. Their slopes act as damping.
        slope = constants[INVERSE_SPEED_LIMIT] / FADING_SHARE
        ceiling = most * (1 / FADING_SHARE - slope * speed)
        floor = least * (1 / FADING_SHARE + slope * speed)
        damping = where(wanted > ceiling, splat(most * slope), damping)
        damping = where(wanted < floor, splat(-least * slope), damping)
        wanted = minimum(maximum(wanted, floor), ceiling)
        torque = minimum(maximum(wanted, least), most)
        passive = constants[PASSIVE_DAMPING] + constants[DRY_FRICTION] / maximum(
            abs(speed), CREEP_SPEED
        )
        motor[IMPLICIT] = passive + where((wanted > least) & (wanted < most), damping, 0.0)
        motor[PEAK_SPEED] = maximum(motor[PEAK_SPEED], abs(speed))
        spring = constants[SPRING] * (joint[ANGLE] - constants[SPRING_ANGLE])
        put(
            work.sweeps[body],
            MOTOR,
            scale(hinge_axis(work, body), torque - passive * speed - spring),
        )


def begin_substep(law: MujocoLaw, forest: Forest, work: Workspace, numbers: Array) -> int:
    _drive(law, forest, work, numbers)
    _factorize(law, forest, work, numbers, 0.0)
    add_pushes(forest, work)
    sweep_inward(forest, work)
    for body in range(len(work.sweeps)):
        put(
            work.sweeps[body], CHANGE, scale(vector_at(work.sweeps[body], CHANGE), forest.time_step)
        )
    return add_frictionless(law, forest, work)


def finish_substep(
    law: MujocoLaw,
    forest: Forest,
    work: Workspace,
    numbers: Array,
    frictionless: int,
    grounded: int,
    count: int,
) -> None:
    solve(law, forest, work, frictionless, grounded, count)
    sweep_outward(forest, work)
    change_velocities(forest, work, 1.0)
    _factorize(law, forest, work, numbers, forest.time_step)
    for body in range(len(forest.parent)):
        sweep = work.sweeps[body]
        put(sweep, TORQUE, zero())
        put(sweep, FORCE, zero())
        if not is_root(forest, body):
            axis = hinge_axis(work, body)
            damping = as_lanes(law.motors)[body, IMPLICIT] * dot(axis, vector_at(sweep, CHANGE))
            put(sweep, MOTOR, scale(axis, damping))
    sweep_inward(forest, work)
    sweep_outward(forest, work)
    change_velocities(forest, work, -forest.time_step)
