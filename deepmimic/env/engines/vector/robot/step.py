"""One action of a batch of robots.

As in MuJoCo, forces and constraints first give a change of velocity Δ as if damping were explicit.
The step then takes (M + dt D)⁻¹ M Δ, which is Δ less the answer to the torques dt D Δ.
"""

from deepmimic.env.engines.vector.algebra import (
    hinge_rotation,
    matrix_at,
    transpose,
    vector,
    zero,
)
from deepmimic.env.engines.vector.dynamics import (
    factorize_body,
    load_body,
    sweep_inward,
    sweep_outward,
)
from deepmimic.env.engines.vector.integrate import add_pushes, advance_positions, change_velocities
from deepmimic.env.engines.vector.kinematics import place_frames, spread_velocities
from deepmimic.env.engines.vector.model import Model
from deepmimic.env.engines.vector.robot.contacts import (
    RobotWork,
    add_ground_contacts,
    add_self_contacts,
    add_stops,
    solve,
)
from deepmimic.env.engines.vector.robot.model import (
    ARMATURE,
    DAMPING,
    DELAY,
    DRY_FRICTION,
    FIRST_MOMENT,
    HELD,
    IMPLICIT,
    INERTIA,
    LEAST_TORQUE,
    MASS,
    MOST_TORQUE,
    OWN_COLUMNS,
    PASSIVE_DAMPING,
    PEAK,
    SPRING,
    SPRING_ANGLE,
    STIFFNESS,
    RobotModel,
)
from deepmimic.env.engines.vector.step import Batch, exchange_state, in_lanes, load_inputs
from deepmimic.env.engines.vector.workspace import (
    ANGLE,
    BIAS_VELOCITY,
    CHANGE,
    FORCE,
    MOTOR,
    ROTATION,
    SPEED,
    TARGET,
    TORQUE,
    TOUCHED,
    TURN,
    Workspace,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel, routine
from deepmimic.util.lanes import WIDTH, as_lanes, maximum, minimum, splat, where
from deepmimic.util.vectors import Vector, dot, put, scale, vector_at

CREEP_SPEED = 0.05  # In rad/s. Below it, dry friction acts as damping.


@inline
def _axis(work: Workspace, body: int) -> Vector:
    return transpose(matrix_at(work.frames[body], ROTATION))[2]


@routine
def _factorize(
    model: Model, robot: RobotModel, work: Workspace, own: Array, damping_time: float
) -> None:
    for body in range(len(model.parent)):
        row = own[body]
        load_body(work, body, row[MASS], vector_at(row, FIRST_MOMENT), matrix_at(row, INERTIA))
    for body in range(len(model.parent) - 1, -1, -1):
        extra = robot.bodies[body, ARMATURE] + damping_time * own[body, IMPLICIT]
        factorize_body(model, work, body, extra)


@routine
def _drive(model: Model, robot: RobotModel, work: Workspace, own: Array, substep: int) -> None:
    """Leave each joint's torque in MOTOR. A motor at its limit damps nothing."""
    waiting = own[0, DELAY] > substep
    for body in range(1, len(model.parent)):
        joint, row = work.joints[body], own[body]
        least, most = robot.bodies[body, LEAST_TORQUE], robot.bodies[body, MOST_TORQUE]
        error, speed = where(waiting, row[HELD], joint[TARGET]) - joint[ANGLE], joint[SPEED + 2]
        wanted = row[STIFFNESS] * error - row[DAMPING] * speed
        torque = minimum(maximum(wanted, least), most)
        passive = robot.bodies[body, PASSIVE_DAMPING] + robot.bodies[body, DRY_FRICTION] / maximum(
            abs(speed), CREEP_SPEED
        )
        row[IMPLICIT] = passive + where((wanted > least) & (wanted < most), row[DAMPING], 0.0)
        row[PEAK] = maximum(row[PEAK], abs(torque))
        spring = robot.bodies[body, SPRING] * (joint[ANGLE] - robot.bodies[body, SPRING_ANGLE])
        put(work.sweeps[body], MOTOR, scale(_axis(work, body), torque - passive * speed - spring))


@routine
def _substep(
    model: Model, robot: RobotModel, work: Workspace, extra: RobotWork, substep: int
) -> None:
    place_frames(model, work)
    spread_velocities(model, work)
    _drive(model, robot, work, extra.own, substep)
    _factorize(model, robot, work, extra.own, 0.0)
    add_pushes(model, work)
    sweep_inward(model, work)
    for body in range(len(work.sweeps)):
        put(work.sweeps[body], CHANGE, scale(vector_at(work.sweeps[body], CHANGE), model.time_step))
    frictionless = add_self_contacts(
        model, robot, work, extra, add_stops(model, robot, work, extra)
    )
    solve(work, extra, frictionless, add_ground_contacts(model, robot, work, extra, frictionless))
    sweep_outward(model, work)
    change_velocities(model, work, 1.0)

    _factorize(model, robot, work, extra.own, model.time_step)
    for body in range(len(model.parent)):
        sweep = work.sweeps[body]
        put(sweep, TORQUE, zero())
        put(sweep, FORCE, zero())
        if body:
            axis = _axis(work, body)
            damping = extra.own[body, IMPLICIT] * dot(axis, vector_at(sweep, CHANGE))
            put(sweep, MOTOR, scale(axis, damping))
    sweep_inward(model, work)
    sweep_outward(model, work)
    change_velocities(model, work, -model.time_step)
    advance_positions(model, work)


@routine
def _begin(model: Model, work: Workspace, own: Array) -> None:
    """Clear what the last group left behind. Gravity is the root's acceleration upwards."""
    put(work.frames[0], BIAS_VELOCITY, vector(0.0, model.gravity, 0.0))
    for body in range(1, len(model.parent)):
        joint = work.joints[body]
        joint[SPEED] = joint[SPEED + 1] = own[body, PEAK] = splat(0.0)
        put(joint, TURN, hinge_rotation(joint[ANGLE]))
        # A robot that has just been placed holds no target, which NaN stands for.
        own[body, HELD] = where(own[body, HELD] == own[body, HELD], own[body, HELD], joint[TARGET])
    for link in range(len(work.links)):
        work.links[link, TOUCHED] = splat(0.0)


@kernel
def step_robots(
    model: Model, robot: RobotModel, memory: Workspace, extra_memory: RobotWork, batch: Batch,
    own: Array, impulses: Array, torques: Array, targets: Array, ids: Array,
) -> None:  # fmt: skip
    """Advance rows `ids` of `batch` by one action. `own` is (batch, moving bodies, OWN_COLUMNS)."""
    work = in_lanes(memory)
    extra = RobotWork(
        as_lanes(extra_memory.own),
        as_lanes(extra_memory.yields),
        as_lanes(extra_memory.impulses),
        extra_memory.ball,
    )
    for first in range(0, len(ids), WIDTH):
        for lane in range(WIDTH):
            env = ids[min(first + lane, len(ids) - 1)]
            exchange_state(model, memory, batch, env, lane, True)
            load_inputs(model, memory, targets[env], batch.pushes[env], lane)
            for body in range(len(model.parent)):
                for column in range(OWN_COLUMNS):
                    extra_memory.own[body, column, lane] = own[env, body, column]
            for ball in range(len(robot.balls)):
                for direction in range(3):
                    extra_memory.impulses[ball, direction, lane] = impulses[env, ball, direction]
        _begin(model, work, extra.own)
        for substep in range(model.substeps):
            _substep(model, robot, work, extra, substep)
        for lane in range(min(WIDTH, len(ids) - first)):
            env = ids[first + lane]
            exchange_state(model, memory, batch, env, lane, False)
            for link in range(len(model.link_body)):
                batch.touched[env, link] = memory.links[link, TOUCHED, lane] > 0
            for body in range(1, len(model.parent)):
                own[env, body, HELD] = targets[env, body - 1]
                torques[env, body - 1] = extra_memory.own[body, PEAK, lane]
            for ball in range(len(robot.balls)):
                for direction in range(3):
                    impulses[env, ball, direction] = extra_memory.impulses[ball, direction, lane]
