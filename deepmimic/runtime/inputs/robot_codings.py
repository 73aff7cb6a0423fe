"""A robot's observations and actions, from nothing but what it could know outside a simulator.

An observation is BeyondMimic's sensor terms, each less its value on the clip, and then the clip's features.
It leaves out the last action: a policy that sees it learns to undo the exploration noise, and then shakes without.
"""

from typing import Protocol

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import JOINT, ROTATION, State
from deepmimic.interfaces.spaces import PER_FEATURE, ActionSpace, ObservationSpace
from deepmimic.runtime.inputs.clip_tables import ClipTables, look_up
from deepmimic.runtime.layout import InputRun, joined
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.vectors import (
    Quaternion,
    Vector,
    add,
    inverse,
    multiply,
    put,
    quaternion_at,
    rotate,
    subtract,
    vector_at,
)

# Actions are offsets from the clip's angles or, for the second, from the targets of `balance`.
ROBOT_ACTIONS, BALANCED = ("robot-v1", "robot-v2"), "robot-v2"
# The second needs no estimate of the robot's position or linear velocity.
ONBOARD = "robot-onboard-v1"
ROBOT_OBSERVATIONS = "robot-v1", ONBOARD
# Each term's size, where 0 is one for each motor, and its largest noise under --sensor_noise 1.
SENSORS = {
    "motion_anchor_pos_b": (3, 0.05),
    "motion_anchor_ori_b": (6, 0.05),
    "base_lin_vel": (3, 0.2),
    "base_ang_vel": (3, 0.2),
    "joint_pos": (0, 0.01),
    "joint_vel": (0, 0.5),
}
# Smoothing costs balance, so only a quick clip gets more of it: one whose targets change by over
# CALM_STEP radians an action.
CALM_STEP, GROWTHS = 0.019, (0.5, 20)
ESTIMATED = ("motion_anchor_pos_b", "base_lin_vel")
DEVIATIONS = (
    0.1,
    0.5,
)  # Radians: the least and the most that one unit of the network's output moves a target.


class SensorErrors(Protocol):
    """How a robot's readings differ from the truth."""

    offsets: Array  # (batch, joints): radians that are added to the encoders' readings.

    def add_noise(self, ids: Array, sizes: Array, observations: Array) -> None:
        """To the first columns of rows `ids`, within about ±`sizes`."""


def sensor_sizes(character: Character, coding: str) -> dict[str, int]:
    """The terms that a coding has, in order."""
    return {
        name: size or len(character.motors)
        for name, (size, _) in SENSORS.items()
        if coding != ONBOARD or name not in ESTIMATED
    }


def action_scales(character: Character) -> Array:
    """(motors,): BeyondMimic's, the error in radians at which a motor gives a quarter of its torque."""
    driven = [character.bodies[character.driven[joint]] for joint in character.motors]
    return np.array([0.25 * body.max_torque / body.stiffness for body in driven])


@inline
def _link_frame(row: Array, link: Array) -> tuple[Vector, Quaternion]:
    turn = quaternion_at(row, ROTATION)
    origin = add(vector_at(row, JOINT), rotate(turn, vector_at(link, 0)))
    return origin, multiply(turn, quaternion_at(link, 3))


@kernel
def _sense(
    anchor: int, link: Array, estimated: bool, motors: Array, state: State, reference: State,
    expected: Array, offsets: Array, ids: Array, out: Array,
) -> None:  # fmt: skip
    for env in ids:
        row, pose, velocity, wanted = out[env], state.pose[env], state.velocity[env], expected[env]
        place, turn = _link_frame(state.bodies[env, anchor], link)
        goal, goal_turn = _link_frame(reference.bodies[env, anchor], link)
        at = put(row, 0, rotate(inverse(turn), subtract(goal, place))) if estimated else 0
        turn, unturn = multiply(inverse(turn), goal_turn), inverse(quaternion_at(pose, 3))
        x, y = rotate(turn, (1.0, 0.0, 0.0)), rotate(turn, (0.0, 1.0, 0.0))
        at = put(row, at, (x[0] - 1, y[0], x[1], y[1] - 1, x[2], y[2]))
        for start in range(0 if estimated else 3, 6, 3):
            own = rotate(unturn, vector_at(velocity, start))
            at = put(row, at, subtract(own, vector_at(wanted, start)))
        joints = len(pose) - 7
        for motor, joint in enumerate(motors):
            row[at + motor] = pose[7 + joint] + offsets[env, joint] - wanted[6 + joint]
            row[at + len(motors) + motor] = velocity[6 + joint] - wanted[6 + joints + joint]


class MotorOffsets:
    """Implements `ActionCoding`: radians from the targets that follow the reference."""

    def __init__(self, character: Character, errors: SensorErrors, joints: Array) -> None:
        """An action has a number for each of those `joints`, which have motors."""
        reach = np.full(len(joints), np.pi)
        deviation = action_scales(character)[np.isin(character.motors, joints)].clip(*DEVIATIONS)
        self.space, self._errors = ActionSpace(0 * reach, deviation, -reach, reach), errors
        self._joints = joints

    def following(self, reference: Reference, ids: Array) -> Array:
        """(batch, joints): those targets, fresh in rows `ids`."""
        raise NotImplementedError

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        # A motor steers by its own encoder.
        aims = self.following(reference, ids) - self._errors.offsets
        aims[:, self._joints] += actions
        targets[ids] = aims[ids]


class RobotActions(MotorOffsets):
    """For a reference that plays clips."""

    def __init__(self, character: Character, tables: ClipTables, errors: SensorErrors) -> None:
        super().__init__(character, errors, character.motors)
        self.tables = tables
        step = np.abs(np.diff(tables.targets, axis=0)).mean()
        self.smoothness_growth = float(np.clip((step / CALM_STEP) ** 3, *GROWTHS))
        self._following = np.zeros(errors.offsets.shape, np.float32)

    def following(self, reference: Reference, ids: Array) -> Array:
        assert isinstance(reference, ClipReference)
        tables, clock = self.tables, reference.playback[:2]
        look_up(tables, reference.library, tables.targets, *clock, ids, self._following, 0)
        return self._following


class RobotSensors:
    """Implements `Observer` with the sensor terms alone."""

    def __init__(
        self,
        name: str,
        character: Character,
        tables: ClipTables,
        errors: SensorErrors,
    ) -> None:
        sizes, link = (
            sensor_sizes(character, name),
            character.mechanics.links[character.mechanics.anchor],
        )
        self._noise = np.repeat([SENSORS[own][1] for own in sizes], [*sizes.values()]).astype(
            np.float32
        )
        self._frame = character.mechanics.anchor, np.r_[link.origin, link.axes], name != ONBOARD
        self._motors, self._tables, self._errors = character.motors, tables, errors
        self._expected = np.zeros((len(errors.offsets), tables.expected.shape[1]), np.float32)
        anchor = tuple(map(float, (self._frame[0], *self._frame[1])))
        frames = {"motion": ("anchor", anchor), "base": ("root", ()), "joint": ("body", ())}
        self.layout = joined(
            *(InputRun(term, size, *frames[term.split("_")[0]]) for term, size in sizes.items())
        )
        ones = np.ones(len(self._noise))
        self.space = ObservationSpace(0 * ones, ones, np.full(len(ones), PER_FEATURE))

    def encode(self, state: State, reference: Reference, ids: Array, out: Array) -> None:
        assert isinstance(reference, ClipReference)
        tables, clock = self._tables, reference.playback[:2]
        look_up(tables, reference.library, tables.expected, *clock, ids, self._expected, 0)
        memory = self._expected, self._errors.offsets
        _sense(*self._frame, self._motors, state, reference.state, *memory, ids, out)
        self._errors.add_noise(ids, self._noise, out)


class RobotObservations(RobotSensors):
    """The sensor terms, and then the clip's features."""

    def __init__(
        self, name: str, character: Character, tables: ClipTables, errors: SensorErrors
    ) -> None:
        super().__init__(name, character, tables, errors)
        self.layout = joined(self.layout, InputRun("clip_features", tables.features.shape[1]))
        self.space = self.space.extended(tables.features.shape[1], PER_FEATURE)

    def encode(self, state: State, reference: Reference, ids: Array, out: Array) -> None:
        assert isinstance(reference, ClipReference)
        super().encode(state, reference, ids, out)
        tables, clock = self._tables, reference.playback[:2]
        look_up(tables, reference.library, tables.features, *clock, ids, out, len(self._noise))
