"""Action codings: from a policy's action to PD targets, laid out like a pose without its root.

A released name never changes its meaning: policies depend on it.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from deepmimic.anim.character import HINGE, SPHERICAL, VELOCITY_SIZES, Character, Skeleton
from deepmimic.anim.library import MotionLibrary, sample_clip
from deepmimic.anim.poses import joint_rotations
from deepmimic.env.tasks.reference import Playback, Reference
from deepmimic.interfaces.environment import ACTIONS_PER_SECOND
from deepmimic.interfaces.spaces import ActionSpace
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.rotations import from_rotation_vector
from deepmimic.util.vectors import add, dot, multiply, put, quaternion_at, scale, vector_at


class ActionCoding(Protocol):
    space: ActionSpace

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None: ...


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
            middle, reach = (low + high) / 2, 2 * (high - low)
            rows.append(
                (middle if body.joint == HINGE else 0.0, reach, middle - reach, middle + reach)
            )
            if body.joint == SPHERICAL:
                rows += [(mean, 1.0, -1.0, 1.0) for mean in (0.0, 0.0, 0.2)]
        self.space = ActionSpace(*np.array(rows).T)

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        _decode_classic(reference.skeleton, actions, ids, targets)


@kernel
def _decode_offsets(
    skeleton: Skeleton, library: MotionLibrary, playback: Playback, leads: Array,
    pose: Array, velocity: Array, actions: Array, ids: Array, targets: Array,
) -> None:  # fmt: skip
    for env in ids:
        # A target holds for a whole action, so aim at the clip half-way through it.
        rate = math.sqrt(playback.pace[env])
        time = playback.time[env] + 0.5 * rate / ACTIONS_PER_SECOND
        sample_clip(skeleton, library, playback.clip[env], time, pose, velocity)
        for body in range(1, len(skeleton.joint)):
            at, speed_at = skeleton.pose_index[body], skeleton.velocity_index[body]
            if skeleton.joint[body] == SPHERICAL:
                offset = add(
                    vector_at(actions[env], speed_at - 6),
                    scale(vector_at(velocity, speed_at), rate * leads[body]),
                )
                put(
                    targets[env],
                    at - 7,
                    multiply(quaternion_at(pose, at), from_rotation_vector(offset)),
                )
            elif skeleton.joint[body] == HINGE:
                targets[env, at - 7] = (
                    pose[at] + actions[env, speed_at - 6] + rate * leads[body] * velocity[speed_at]
                )


class OffsetActions:
    """Offsets from the clip in radians: a rotation vector per spherical joint, an angle per hinge.

    The target leads the clip by Kd / Kp seconds of its joint velocity, which cancels the PD
    damping, so a zero action already follows the clip.
    """

    def __init__(self, character: Character) -> None:
        ones = np.ones(character.velocity_size - 6)
        self.space = ActionSpace(0 * ones, 0.5 * ones, -math.pi * ones, math.pi * ones)
        self._leads = np.array(
            [body.damping / body.stiffness if body.stiffness else 0.0 for body in character.bodies]
        )
        self._scratch = np.zeros(character.pose_size), np.zeros(character.velocity_size)

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        clips = reference.skeleton, reference.library, reference.playback
        _decode_offsets(*clips, self._leads, *self._scratch, actions, ids, targets)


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

    def __init__(self, mean: Array, deviation: float) -> None:
        ones = np.ones(len(mean))
        self.space = ActionSpace(mean, deviation * ones, -2 * math.pi * ones, 2 * math.pi * ones)

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        _decode_vectors(reference.skeleton, actions, ids, targets)


def _mean_posture(character: Character, library: MotionLibrary) -> Array:
    turns = joint_rotations(character, library.poses)
    return np.concatenate(
        [
            turns[index].mean().as_rotvec()[-VELOCITY_SIZES[character.bodies[index].joint] :]
            for index in character.driven
        ]
    )


# The last two differ only in the mean and deviation with which a policy starts.
ACTION_CODINGS: dict[str, Callable[[Character, MotionLibrary], ActionCoding]] = {
    "classic-v1": lambda character, _: ClassicActions(character),
    "offset-v1": lambda character, _: OffsetActions(character),
    "posture-v1": lambda character, library: VectorActions(_mean_posture(character, library), 0.5),
    "vector-v1": lambda character, _: VectorActions(np.zeros(character.velocity_size - 6), math.pi),
}
