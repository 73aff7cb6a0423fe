"""From a table to poses. What the file states holds, then the user's flags, and the data decides the rest."""

import itertools
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.formats.choice import QUATERNION_ORDERS, Choice
from deepmimic.anim.formats.robot.joint_names import find_joints, named_joints
from deepmimic.anim.formats.robot.plausibility import body_fault, limit_fault, stance, stance_fault
from deepmimic.anim.formats.robot.table import (
    ANGLE_UNITS,
    BY_NAME,
    LENGTH_UNITS,
    USUAL_LAYOUT,
    Table,
)
from deepmimic.anim.robot import UPRIGHT
from deepmimic.anim.robot_frames import JOINT_ORDERS, joint_order, rest_poses, root_pose
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

MARGIN = 2.0  # A reading is chosen if its fault is this many times smaller than the other's.
ON_FLOOR = 0.1  # Metres within which a reading puts the robot on the floor.
UPRIGHT_LEAN, AHEAD = 0.3, 0.85  # 1 less the cosine of 45°, and the cosine of 30°.


def _clear_best(faults: dict[str, float]) -> str:
    best, other = sorted(faults, key=faults.__getitem__)
    return best if faults[other] > MARGIN * faults[best] else ""


def _unclear(path: Path, flag: str, choices: tuple[str, ...]) -> InputError:
    return InputError(
        f"{path}: the data does not tell its {flag.replace('_', ' ')}. Give --{flag} {' or '.join(choices)}."
    )


class _Reading:
    def __init__(self, table: Table, character: Character, choice: Choice) -> None:
        self._table, self._character, self.lines = table, character, list[str]()
        self._named: Array | None = None
        self.layout = dict(table.stated)
        if table.names and (find_joints(table.names, character) >= 0).any():
            self._named, self.lines = named_joints(table.path, table.names, character)
            self.layout["joint_order"] = BY_NAME
        for flag in ("quaternion_order", "joint_order"):
            given = getattr(choice, flag)
            if given and self.layout.setdefault(flag, given) != given:
                self.lines.append(f"--{flag} is ignored, as the file states its own")
        if table.names and "joint_order" not in self.layout:
            raise InputError(
                f"{table.path}: {Path(character.name).name} has none of its joints, such as "
                f"{brief(table.names[0])}. Rename them, or give --joint_order to take them by their places."
            )

    def _joints(self, order: str) -> Array:
        """For each column of angles: its joint, or -1."""
        if self._named is not None:
            return self._named
        joints = joint_order(self._character, order)
        if self._table.angles.shape[1] != len(joints):
            joints = joints[np.isin(joints, self._character.motors)]
        if self._table.angles.shape[1] != len(joints):
            raise InputError(
                f"{self._table.path}: has {self._table.angles.shape[1]} angles a frame, not {len(joints)}"
            )
        return joints

    def poses(self, **trial: str) -> Array:
        """In the layout so far, with `trial` for what it leaves open."""
        table, layout = self._table, USUAL_LAYOUT | self.layout | trial
        poses = rest_poses(self._character, len(table.places))
        joints = self._joints(layout["joint_order"])
        angles = table.angles * ANGLE_UNITS[layout["angle_unit"]]
        poses[:, 7 + joints[joints >= 0]] = angles[:, joints >= 0]
        places = table.places * LENGTH_UNITS[layout["length_unit"]]
        poses[:, :7] = root_pose(self._character, places, self._turns(layout["quaternion_order"]))
        return poses

    def _turns(self, order: str) -> Rotation:
        return Rotation.from_quat(self._table.turns, scalar_first=order == "wxyz")

    def _open(self, key: str, values: tuple[str, ...]) -> tuple[str, ...]:
        return (self.layout[key],) if key in self.layout else values

    def angle_unit(self) -> str:
        """In degrees, most joints that are not at zero would seem to be turned past half a circle."""
        peaks = np.abs(self.poses()[:, 7:] - rest_poses(self._character, 1)[:, 7:]).max(axis=0)
        wild = np.sum(peaks > np.pi) > np.count_nonzero(peaks) / 2
        return "deg" if wild and peaks.max() > 3 * np.pi else "rad"

    def _body_fault(self, **trial: str) -> float:
        assert self._table.bodies is not None
        order = trial.get("joint_order", self.layout.get("joint_order"))
        joints = joint_order(self._character, order) if order in JOINT_ORDERS else None
        return body_fault(self._character, self.poses(**trial), self._table.bodies, joints)

    def joint_order(self) -> str:
        options = {order: self.poses(joint_order=order) for order in JOINT_ORDERS}
        limits = {order: limit_fault(self._character, poses) for order, poses in options.items()}
        if self._table.bodies is None or np.array_equal(
            options[JOINT_ORDERS[0]], options[JOINT_ORDERS[1]]
        ):
            return _clear_best(limits) or JOINT_ORDERS[0]
        quaternions = self._open("quaternion_order", QUATERNION_ORDERS)
        faults = {
            order: min(
                self._body_fault(joint_order=order, quaternion_order=one) for one in quaternions
            )
            for order in JOINT_ORDERS
        }
        if best := _clear_best(faults) or _clear_best(limits):
            return best
        raise _unclear(self._table.path, "joint_order", JOINT_ORDERS)

    def _units(self) -> tuple[str, ...]:
        """Only a root that is metres from the origin may be in smaller units."""
        far = np.median(np.abs(self._table.places[:, 1:]), axis=0).max() > 3
        return self._open("length_unit", tuple(LENGTH_UNITS) if far else ("m",))

    def length_unit(self) -> str:
        """Metres, unless only another unit puts the robot on the floor."""
        if len(units := self._units()) == 1:
            return units[0]
        orders = self._open("quaternion_order", QUATERNION_ORDERS)
        gaps = {
            unit: min(
                stance(self._character, self.poses(length_unit=unit, quaternion_order=order)).gap
                for order in orders
            )
            for unit in units
        }
        best = min(gaps, key=gaps.__getitem__)
        return (
            best if gaps[best] < 2 * ON_FLOOR and np.median(self._table.places[:, 2]) > 3 else "m"
        )

    def up_axis(self) -> str:
        """Y, if the robot stands on the floor only so. Programs turn its axes with the world's, or not."""

        down, orders = UPRIGHT.inv(), self._open("quaternion_order", QUATERNION_ORDERS)
        trials = [
            {"length_unit": unit, "quaternion_order": order}
            for unit, order in itertools.product(self._units(), orders)
        ]
        as_given = [stance(self._character, self.poses(**trial)) for trial in trials]
        if any(found.gap < ON_FLOOR and found.lean < UPRIGHT_LEAN for found in as_given):
            return "z"
        least = min(found.gap for found in as_given)
        for trial in trials:
            poses, turns = self.poses(**trial), self._turns(trial["quaternion_order"])
            places = down.apply(self._table.places) * LENGTH_UNITS[trial["length_unit"]]
            for turned in (down * turns, down * turns * UPRIGHT, turns):
                poses[:, :7] = root_pose(self._character, places, turned)
                found = stance(self._character, poses)
                if found.gap < ON_FLOOR / 2 and (found.lean < UPRIGHT_LEAN or least > ON_FLOOR):
                    return "y"
        return "z"

    def quaternion_order(self) -> str:
        table = self._table
        if table.bodies is not None:
            faults = {
                order: self._body_fault(quaternion_order=order) for order in QUATERNION_ORDERS
            }
            return _clear_best(faults) or table.usual_quaternions
        faults = {
            order: stance_fault(self._character, self.poses(quaternion_order=order))
            for order in QUATERNION_ORDERS
        }
        # Both orders stand a robot up only near (0, 0, 0, 1). Far more clips start along +X than against it.
        start = self._turns("xyzw")[0].as_matrix()
        is_usual = min(start[0, 0], start[2, 2]) > AHEAD and faults["xyzw"] < 1.05 * faults["wxyz"]
        if best := _clear_best(faults) or ("xyzw" if is_usual else table.usual_quaternions):
            return best
        raise _unclear(table.path, "quaternion_order", QUATERNION_ORDERS)


def table_poses(
    table: Table, character: Character, choice: Choice
) -> tuple[Array, dict[str, str], list[str]]:
    """The poses, the layout that they were read in by the keys of `LAYOUT`, and lines for the user."""
    reading = _Reading(table, character, choice)
    # Each needs only those before it.
    for key, infer in (
        ("angle_unit", reading.angle_unit),
        ("joint_order", reading.joint_order),
        ("up_axis", reading.up_axis),
        ("length_unit", reading.length_unit),
        ("quaternion_order", reading.quaternion_order),
    ):
        if key not in reading.layout:
            reading.layout[key] = infer()
        if reading.layout.get("up_axis") == "y":
            raise InputError(
                f"{table.path}: has Y up, as the robot stands on the floor only so, but a robot's clip needs "
                "Z up. Turn it by 90 degrees about X. A CSV file that does have Z up can say so with the "
                "line: # up_axis=z"
            )
    return reading.poses(), reading.layout, reading.lines
