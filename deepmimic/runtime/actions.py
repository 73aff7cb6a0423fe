"""Action codings: from a policy's action to PD targets, laid out like a pose without its root.

A released name never changes its meaning: policies depend on it.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from deepmimic.anim.character import HINGE, SPHERICAL, VELOCITY_SIZES, Character, Skeleton
from deepmimic.anim.poses import joint_rotations
from deepmimic.interfaces.spaces import ActionSpace
from deepmimic.physics.rates import Physics
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.rotations import from_rotation_vector
from deepmimic.util.vectors import add, dot, multiply, put, quaternion_at, scale, vector_at


class ActionCoding(Protocol):
    space: ActionSpace

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        """Write rows `ids` of `targets`, (batch, pose size - 7), from those of `actions`."""


@kernel
def _decode_classic(skeleton: Skeleton, actions: Array, ids: Array, targets: Array) -> None:
    for env in ids:
        for body in range(1, len(skeleton.joint)):
            at = skeleton.pose_index[body] - 7
            if skeleton.joint[body] == SPHERICAL:
                axis = vector_at(actions[env], at + 1)
                length = math.sqrt(dot(axis, axis))
                axis = scale(axis, 1 / length) if length > 1e-9 else (1.0, 0.0, 0.0)
                put(targets[env], at, from_rotation_vector(scale(axis, actions[env, at])))
            elif skeleton.joint[body] == HINGE:
                targets[env, at] = actions[env, at]


class ClassicActions:
    """Absolute targets: an angle and an axis per spherical joint, an angle per hinge."""

    def __init__(self, character: Character) -> None:
        rows = []
        for body in (character.bodies[index] for index in character.driven):
            low, high = np.clip(body.limits, -math.pi, math.pi)
            middle, reach = (low + high) / 2, 2 * (high - low) or 1  # A locked hinge has no range.
            rows.append(
                (middle if body.joint == HINGE else 0.0, reach, middle - reach, middle + reach)
            )
            if body.joint == SPHERICAL:
                rows += [(mean, 1.0, -1.0, 1.0) for mean in (0.0, 0.0, 0.2)]
        self.space, self._skeleton = ActionSpace(*np.array(rows).T), character.skeleton

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        _decode_classic(self._skeleton, actions, ids, targets)


@kernel
def decode_offsets(
    skeleton: Skeleton,
    leads: Array,
    poses: Array,
    velocities: Array,
    actions: Array,
    ids: Array,
    targets: Array,
) -> None:
    for env in ids:
        pose, velocity = poses[env], velocities[env]
        for body in range(1, len(skeleton.joint)):
            at, speed_at = skeleton.pose_index[body], skeleton.velocity_index[body]
            if skeleton.joint[body] == SPHERICAL:
                lead = scale(vector_at(velocity, speed_at), leads[body])
                offset = from_rotation_vector(add(vector_at(actions[env], speed_at - 6), lead))
                put(targets[env], at - 7, multiply(quaternion_at(pose, at), offset))
            elif skeleton.joint[body] == HINGE:
                lead_angle = leads[body] * velocity[speed_at]
                targets[env, at - 7] = pose[at] + actions[env, speed_at - 6] + lead_angle


class OffsetActions:
    """Offsets from the clip in radians: a rotation vector per spherical joint, an angle per hinge.

    The target leads the clip by Kd / Kp seconds of its joint velocity, which cancels the PD
    damping, so a zero action already follows the clip.
    """

    def __init__(self, character: Character, physics: Physics) -> None:
        ones = np.ones(character.velocity_size - 6)
        self.space = ActionSpace(0 * ones, 0.5 * ones, -math.pi * ones, math.pi * ones)
        self.leads = np.array(
            [body.damping / body.stiffness if body.stiffness else 0.0 for body in character.bodies]
        )
        self._skeleton, self.half_action = character.skeleton, 0.5 / physics.actions_per_second

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        # A target holds for a whole action, so aim at the clip half-way through it.
        poses, velocities = reference.ahead(ids, self.half_action)
        decode_offsets(self._skeleton, self.leads, poses, velocities, actions, ids, targets)


@kernel
def _decode_vectors(skeleton: Skeleton, actions: Array, ids: Array, targets: Array) -> None:
    for env in ids:
        for body in range(1, len(skeleton.joint)):
            at, source = skeleton.pose_index[body] - 7, skeleton.velocity_index[body] - 6
            if skeleton.joint[body] == SPHERICAL:
                put(targets[env], at, from_rotation_vector(vector_at(actions[env], source)))
            elif skeleton.joint[body] == HINGE:
                targets[env, at] = actions[env, source]


class VectorActions:
    """Absolute targets: a rotation vector per spherical joint, an angle per hinge."""

    def __init__(self, character: Character, mean: Array | float, deviation: float) -> None:
        self._skeleton, ones = character.skeleton, np.ones(character.velocity_size - 6)
        self.space = ActionSpace(
            mean * ones, deviation * ones, -2 * math.pi * ones, 2 * math.pi * ones
        )

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        _decode_vectors(self._skeleton, actions, ids, targets)


def _mean_posture(character: Character, poses: Array) -> Array:
    turns = joint_rotations(character, poses)
    return np.concatenate(
        [
            turns[index].mean().as_rotvec()[-VELOCITY_SIZES[character.bodies[index].joint] :]
            for index in character.driven
        ]
    )


# Each is given the motion's poses. The last two differ only in the mean and deviation with which a policy starts.
ACTION_CODINGS: dict[str, Callable[[Character, Array, Physics], ActionCoding]] = {
    "classic-v1": lambda character, *_: ClassicActions(character),
    "offset-v1": lambda character, _, physics: OffsetActions(character, physics),
    "posture-v1": lambda character, poses, _: VectorActions(
        character, _mean_posture(character, poses), 0.5
    ),
    "vector-v1": lambda character, *_: VectorActions(character, 0.0, math.pi),
}
