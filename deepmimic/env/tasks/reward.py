"""The imitation reward of the original DeepMimic code."""

import math

from deepmimic.anim.character import HINGE, SPHERICAL, Skeleton
from deepmimic.anim.kinematics import JOINT, LINEAR, State, mass_mean
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.rotations import about_y, difference, heading
from deepmimic.util.vectors import (
    Quaternion,
    Vector,
    dot,
    quaternion_at,
    rotate,
    squared,
    squared_distance,
    subtract,
    vector_at,
)

REWARD_TERMS = ("pose", "velocity", "end_effector", "root", "center_of_mass")
REWARD_WEIGHTS = (0.5, 0.05, 0.15, 0.2, 0.1)


@inline
def _limb(state: State, env: int, body: int, unturn: Quaternion) -> Vector:
    """A joint's position: X and Z from the root in its heading's axes, Y above the ground."""
    pose = state.pose[env]
    return rotate(
        unturn, subtract(vector_at(state.bodies[env, body], JOINT), (pose[0], 0.0, pose[2]))
    )


@kernel
def reward_terms(
    skeleton: Skeleton, state: State, reference: State, ids: Array, terms: Array, start: int
) -> None:
    """Write each term, exp(-scale * squared error), in the order of REWARD_TERMS."""
    # The scales were tuned on 15 bodies; the joint weights sum to 1 whatever their number.
    size_factor = len(skeleton.joint) / 15
    for env in ids:
        pose, wanted = state.pose[env], reference.pose[env]
        velocity, wanted_velocity = state.velocity[env], reference.velocity[env]
        turn = difference(quaternion_at(pose, 3), quaternion_at(wanted, 3))
        root_spin = squared_distance(vector_at(velocity, 3), vector_at(wanted_velocity, 3))
        root = (
            squared_distance(vector_at(pose, 0), vector_at(wanted, 0))
            + 0.1 * dot(turn, turn)
            + 0.01 * squared_distance(vector_at(velocity, 0), vector_at(wanted_velocity, 0))
            + 0.001 * root_spin
        )
        angles = skeleton.reward_weight[0] * dot(turn, turn)
        spins = skeleton.reward_weight[0] * root_spin
        for body in range(1, len(skeleton.joint)):
            at, weight = skeleton.pose_index[body], skeleton.reward_weight[body]
            if skeleton.joint[body] == SPHERICAL:
                turn = difference(quaternion_at(pose, at), quaternion_at(wanted, at))
                angles += weight * dot(turn, turn)
            elif skeleton.joint[body] == HINGE:
                angles += weight * squared(pose[at] - wanted[at])
            for index in range(skeleton.velocity_index[body], skeleton.velocity_index[body + 1]):
                spins += weight * squared(velocity[index] - wanted_velocity[index])
        limbs, unturn = 0.0, about_y(-heading(quaternion_at(pose, 3)))
        wanted_unturn = about_y(-heading(quaternion_at(wanted, 3)))
        for body in skeleton.end_effectors:
            limbs += squared_distance(
                _limb(state, env, body, unturn), _limb(reference, env, body, wanted_unturn)
            )
        drift = squared_distance(
            mass_mean(skeleton, state.bodies[env], LINEAR),
            mass_mean(skeleton, reference.bodies[env], LINEAR),
        )
        errors = 2 * size_factor * angles, 0.1 * size_factor * spins, 10 * limbs, 5 * root, drift
        for term in range(len(errors)):
            terms[env, start + term] = math.exp(-errors[term])
