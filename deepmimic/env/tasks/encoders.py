"""Noisy sensors and encoders whose zero is off, for the codings that read the true state."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import State, empty_state, place_bodies
from deepmimic.anim.pose_changes import moved
from deepmimic.anim.poses import zero_pose
from deepmimic.env.tasks.randomizer import Randomizer
from deepmimic.runtime.actions import ActionCoding
from deepmimic.runtime.inputs.observations import Observer
from deepmimic.runtime.inputs.robot_codings import SENSORS
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array

OF_POSE = "motion_anchor_pos_b", "motion_anchor_ori_b", "joint_pos"
OF_VELOCITY = "base_lin_vel", "base_ang_vel", "joint_vel"


class NoisyObservations:
    """Implements `Observer`: `coding` sees the state as the sensors report it."""

    def __init__(self, coding: Observer, character: Character, randomizer: Randomizer) -> None:
        self._coding, self._character, self._randomizer = coding, character, randomizer
        self.space, (size, axes) = coding.space, randomizer.offsets.shape
        noises = np.array([SENSORS[name][1] for name in OF_POSE + OF_VELOCITY], np.float32)
        self._noise, self._sensed = noises.repeat([3, 3, axes] * 2), empty_state(character, size)

    def encode(self, state: State, reference: Reference, ids: Array, out: Array) -> None:
        sensed, errors = self._sensed, np.zeros((len(out), len(self._noise)), np.float32)
        self._randomizer.add_noise(ids, self._noise, errors)
        of_pose, of_velocity = np.hsplit(errors[ids].astype(float), 2)
        of_pose[:, 6:] += self._randomizer.offsets[ids]
        sensed.pose[ids] = moved(self._character, state.pose[ids], np.ascontiguousarray(of_pose))
        sensed.velocity[ids], sensed.ground[ids] = (
            state.velocity[ids] + of_velocity,
            state.ground[ids],
        )
        place_bodies(self._character.skeleton, sensed, ids)
        self._coding.encode(sensed, reference, ids, out)


class OffsetMotors:
    """Implements `ActionCoding`: each motor steers by its own encoder."""

    def __init__(self, coding: ActionCoding, character: Character, randomizer: Randomizer) -> None:
        self._coding, self._character, self._offsets = coding, character, randomizer.offsets
        self.space, self._root = coding.space, zero_pose(character)[:7]

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        self._coding.decode(actions, reference, ids, targets)
        poses = np.hstack([np.tile(self._root, (len(ids), 1)), targets[ids]])
        errors = np.pad(self._offsets[ids], [(0, 0), (6, 0)])
        targets[ids] = moved(self._character, poses, -errors)[:, 7:]
