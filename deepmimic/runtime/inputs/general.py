"""The parts of an observation that let one policy follow any motion. None of them knows a clip or a phase.

*Facing axes* are the world's, turned about Y by the root's twist about Y. Unlike heading axes, they
hold still for a character that lies on its face or back.
"""

import numpy as np

from deepmimic.anim.character import HINGE, SPHERICAL, Character, Skeleton
from deepmimic.anim.kinematics import (
    CENTER,
    LINEAR,
    ROTATION,
    State,
    mass_mean,
    place_bodies,
)
from deepmimic.anim.stance import HEIGHTS, SPEEDS, clearance, planted
from deepmimic.runtime.layout import InputRun, Layout, each, joined
from deepmimic.runtime.references.reference import LOOK_AHEAD, Reference
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.rotations import about_y, difference, to_rotation_vector, yaw_between
from deepmimic.util.vectors import (
    Quaternion,
    inverse,
    put,
    quaternion_at,
    rotate,
    subtract,
    vector_at,
)

NEAR_GROUND = 0.15  # Metres. Greater clearances read as this, so that small ones stand out.
UP = (0.0, 1.0, 0.0)


@inline
def _unturn(pose: Array) -> Quaternion:
    """From world axes to facing axes."""
    return about_y(-yaw_between((1.0, 0.0, 0.0, 0.0), quaternion_at(pose, 3)))


def posture_layout(character: Character) -> Layout:
    axes = character.velocity_size - 6
    return joined(
        InputRun("root_height", 1),
        InputRun("root_up", 3, "root"),
        InputRun("root_velocity", 3, "facing"),
        InputRun("root_spin", 3, "facing"),
        InputRun("mass_velocity", 3, "facing"),
        InputRun("joint_rotations", axes, "body"),
        InputRun("joint_velocities", axes, "body"),
        each(len(character.bodies) - 1, InputRun("body_position", 3, "facing")),
        each(
            len(character.skeleton.end_effectors),
            InputRun("end_velocity", 3, "facing"),
            InputRun("end_up", 3, "body"),
            InputRun("end_clearance", 1, "", (NEAR_GROUND,)),
        ),
    )


@kernel
def posture(skeleton: Skeleton, state: State, ids: Array, out: Array, start: int) -> None:
    """The root, the centre of mass, each joint, each body's place, then each end effector."""
    for env in ids:
        row, pose, velocity, bodies = (
            out[env],
            state.pose[env],
            state.velocity[env],
            state.bodies[env],
        )
        root, unturn = vector_at(pose, 0), _unturn(pose)
        at = put(row, start, (root[1] - state.ground[env],))
        at = put(row, at, rotate(inverse(quaternion_at(pose, 3)), UP))
        at = put(row, at, rotate(unturn, vector_at(velocity, 0)))
        at = put(row, at, rotate(unturn, vector_at(velocity, 3)))
        at = put(row, at, rotate(unturn, mass_mean(skeleton, bodies, LINEAR)))
        for body in range(1, len(bodies)):
            if skeleton.joint[body] == SPHERICAL:
                at = put(
                    row, at, to_rotation_vector(quaternion_at(pose, skeleton.pose_index[body]))
                )
            elif skeleton.joint[body] == HINGE:
                at = put(row, at, (pose[skeleton.pose_index[body]],))
        for index in range(6, len(velocity)):
            at = put(row, at, (velocity[index],))
        for body in range(1, len(bodies)):
            at = put(row, at, rotate(unturn, subtract(vector_at(bodies[body], CENTER), root)))
        for body in skeleton.end_effectors:
            at = put(row, at, rotate(unturn, vector_at(bodies[body], LINEAR)))
            at = put(row, at, rotate(inverse(quaternion_at(bodies[body], ROTATION)), UP))
            at = put(row, at, (min(clearance(skeleton, state, env, body), NEAR_GROUND),))


def gaps_layout(character: Character) -> Layout:
    return joined(
        InputRun("reference_joint_velocities", character.velocity_size - 6, "body"),
        each(len(character.bodies) - 1, InputRun("body_gap", 3, "facing")),
        each(
            len(character.skeleton.end_effectors),
            InputRun("end_rotation_error", 3, "body"),
            InputRun("end_planted", 1, "", (*HEIGHTS, *SPEEDS)),
        ),
    )


@kernel
def gaps(
    skeleton: Skeleton, state: State, reference: State, ids: Array, out: Array, start: int
) -> None:
    """The reference's joint speeds; each body's gap beyond the root's; then each end effector's."""
    for env in ids:
        row, pose, at = out[env], state.pose[env], start
        unturn, shift = (
            _unturn(pose),
            subtract(vector_at(reference.pose[env], 0), vector_at(pose, 0)),
        )
        for index in range(6, reference.velocity.shape[1]):
            at = put(row, at, (reference.velocity[env, index],))
        for body in range(1, state.bodies.shape[1]):
            own, wanted = state.bodies[env, body], reference.bodies[env, body]
            gap = subtract(vector_at(wanted, CENTER), vector_at(own, CENTER))
            at = put(row, at, rotate(unturn, subtract(gap, shift)))
        for body in skeleton.end_effectors:
            own, wanted = state.bodies[env, body], reference.bodies[env, body]
            at = put(
                row, at, difference(quaternion_at(own, ROTATION), quaternion_at(wanted, ROTATION))
            )
            at = put(row, at, (planted(skeleton, reference, env, body),))


@kernel
def changes(
    skeleton: Skeleton, state: State, now: State, later: State, ids: Array, out: Array, start: int
) -> None:
    """One of the runs of `future`."""
    for env in ids:
        row, bodies, unturn = out[env], later.bodies[env], _unturn(state.pose[env])
        travel = subtract(vector_at(later.pose[env], 0), vector_at(now.pose[env], 0))
        speeding = subtract(
            mass_mean(skeleton, bodies, LINEAR), mass_mean(skeleton, now.bodies[env], LINEAR)
        )
        turn = difference(quaternion_at(now.pose[env], 3), quaternion_at(later.pose[env], 3))
        at = put(row, start, (*rotate(unturn, travel), *rotate(unturn, speeding), *turn))
        for body in skeleton.end_effectors:
            move = subtract(
                vector_at(bodies[body], CENTER), vector_at(now.bodies[env, body], CENTER)
            )
            height = min(clearance(skeleton, later, env, body), NEAR_GROUND)
            at = put(row, at, (*rotate(unturn, move), height, planted(skeleton, later, env, body)))


@inline
def changes_width(skeleton: Skeleton) -> int:
    return 9 + 5 * len(skeleton.end_effectors)


def future_layout(character: Character) -> Layout:
    parts: list[InputRun | Layout] = []
    for number, seconds in enumerate(LOOK_AHEAD, 1):
        parts += [
            InputRun(f"travel_{number}", 3, "facing", (seconds,)),
            InputRun(f"velocity_change_{number}", 3, "facing", (seconds,)),
            InputRun(f"turn_{number}", 3, "reference", (seconds,)),
            each(
                len(character.skeleton.end_effectors),
                InputRun(f"end_move_{number}", 3, "facing", (seconds,)),
                InputRun(f"end_clearance_{number}", 1, "", (seconds, NEAR_GROUND)),
                InputRun(f"end_planted_{number}", 1, "", (seconds, *HEIGHTS, *SPEEDS)),
            ),
        ]
    return joined(*parts)


def future(
    skeleton: Skeleton, state: State, reference: Reference, ids: Array, out: Array, start: int
) -> None:
    """How the reference will have changed after each of LOOK_AHEAD: its root, then each end effector."""
    now = reference.state
    bodies, size = np.empty_like(now.bodies), changes_width(skeleton)
    for index, seconds in enumerate(LOOK_AHEAD):
        later = State(*reference.ahead(ids, seconds), bodies, now.ground)
        place_bodies(skeleton, later, ids)
        changes(skeleton, state, now, later, ids, out, start + index * size)
