"""The observations and actions of a robot that walks by command, from nothing but what Unitree's runner supplies.

As for a clip, the joints' readings are taken less the reference's, and an action is an offset from targets
that follow it. `export/walking.py` repeats this in a graph, so change both.
"""

import math

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.gaits.legs import legs_of
from deepmimic.anim.kinematics import State
from deepmimic.anim.robot import UPRIGHT
from deepmimic.interfaces.environment import Mirror
from deepmimic.interfaces.spaces import PER_FEATURE, ObservationSpace
from deepmimic.runtime.inputs.robot_codings import SENSORS, MotorOffsets, SensorErrors
from deepmimic.runtime.layout import InputRun, joined, width
from deepmimic.runtime.references.gait_reference import GaitReference
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.quaternions import to_quaternions, to_rotations
from deepmimic.util.vectors import inverse, multiply, put, quaternion_at, rotate, vector_at

WALKING = "robot-walk-v1"
HARMONICS = 4
GRAVITY_NOISE = SENSORS["motion_anchor_ori_b"][1]
_COMMAND_SIGNS = np.array([1, -1, -1])  # In a mirror.


@kernel
def _observe(
    axes: Array, motors: Array, state: State, reference: State, offsets: Array, phases: Array,
    eased: Array, history: Array, ids: Array, out: Array,
) -> None:  # fmt: skip
    for env in ids:
        row, pose, velocity, command = out[env], state.pose[env], state.velocity[env], eased[env]
        turn = multiply(quaternion_at(axes, 0), inverse(quaternion_at(pose, 3)))
        spin, down = rotate(turn, vector_at(velocity, 3)), rotate(turn, (0.0, -1.0, 0.0))
        at = put(row, 0, (spin[0], spin[1], spin[2] - command[2], down[0], down[1]))
        for motor, joint in enumerate(motors):
            row[at + motor] = pose[7 + joint] + offsets[env, joint] - reference.pose[env, 7 + joint]
            row[at + len(motors) + motor] = velocity[6 + joint] - reference.velocity[env, 6 + joint]
        at += 2 * len(motors)
        for part in range(4):
            row[at + part] = command[part]
            row[at + 4 + part] = history[env, -1, part] - command[part]
        at += 8
        # The clock fades as the robot stops, so nothing makes it sway while it stands.
        for harmonic in range(1, HARMONICS + 1):
            angle = math.tau * harmonic * phases[env]
            at = put(row, at, (command[3] * math.sin(angle), command[3] * math.cos(angle)))
        sine, cosine = math.sin(math.tau * phases[env]), math.cos(math.tau * phases[env])
        for part in range(3):
            at = put(row, at, (command[part] * sine, command[part] * cosine))


@kernel
def _estimate_sway(slopes: Array, joints: int, ids: Array, out: Array, start: int) -> None:
    """From the sensors' columns: how far the centre of mass is off its course, and how fast it leaves it."""
    for env in ids:
        row = out[env]
        for axis in range(2):
            own = slopes[env, axis * (3 + joints) :]
            place = own[1] * row[3] - own[0] * row[4]
            speed = own[0] * row[0] + own[1] * row[1] + own[2] * row[2]
            for joint in range(joints):
                place += own[3 + joint] * row[5 + joint]
                speed += own[3 + joint] * row[5 + joints + joint]
            row[start + axis], row[start + 2 + axis] = place, speed


def sensor_axes(character: Character) -> Array:
    """The quaternion from the root's axes to those in which it senses: X forward and Z up when it stands."""
    return to_quaternions(UPRIGHT.inv() * to_rotations(character.mechanics.standing))


class WalkingObservations:
    """Implements `Observer`."""

    def __init__(self, character: Character, errors: SensorErrors) -> None:
        self.joints, self._errors = legs_of(character).steered, errors
        self._robot, count = (sensor_axes(character), self.joints), len(self.joints)
        sensors = [
            InputRun("base_ang_vel", 3, "root"),
            InputRun("projected_gravity", 2, "root"),
            InputRun("joint_pos", count, "body"),
            InputRun("joint_vel", count, "body"),
        ]
        noises = [SENSORS.get(run.name, (0, GRAVITY_NOISE))[1] for run in sensors]
        self._noise = np.repeat(noises, [run.size for run in sensors]).astype(np.float32)
        self.layout = joined(
            *sensors,
            InputRun("eased_command", 4),
            InputRun("command_to_come", 4),
            InputRun("gait_clock", 2 * HARMONICS),
            InputRun("command_by_clock", 6),
            InputRun("sway", 4),
        )
        ones = np.ones(width(self.layout))
        self.space = ObservationSpace(0 * ones, ones, np.full(len(ones), PER_FEATURE))

    def encode(self, state: State, reference: Reference, ids: Array, out: Array) -> None:
        assert isinstance(reference, GaitReference)
        gait = reference.phase, reference.eased, reference.history
        _observe(*self._robot, state, reference.state, self._errors.offsets, *gait, ids, out)
        self._errors.add_noise(ids, self._noise, out)
        _estimate_sway(reference.sway, len(self.joints), ids, out, self.layout[-1].offset)

    def mirror(self, motors: Mirror | None) -> Mirror | None:
        """A gait's image is half a cycle on, so the odd harmonics turn over."""
        if not motors:
            return None
        command, clock = np.r_[_COMMAND_SIGNS, 1], (-1) ** np.arange(1, HARMONICS + 1)
        signs = np.r_[
            -1, 1, -1, 1, -1, motors.signs, motors.signs, command, command, clock.repeat(2),
            -_COMMAND_SIGNS.repeat(2), 1, -1, 1, -1,
        ]  # fmt: skip
        order, count = np.arange(len(signs)), len(motors.order)
        order[5 : 5 + 2 * count] = 5 + np.r_[motors.order, count + motors.order]
        return Mirror(order, signs.astype(np.float32))


class WalkingActions(MotorOffsets):
    """Implements `ActionCoding`: radians from the targets that follow the gait."""

    def __init__(self, character: Character, errors: SensorErrors) -> None:
        super().__init__(character, errors, legs_of(character).steered)

    def following(self, reference: Reference, ids: Array) -> Array:
        assert isinstance(reference, GaitReference)
        return reference.targets
