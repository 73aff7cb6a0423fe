"""Each joint's motor, value by value: from the settings, the robot's file, its usual values or a rule."""

import fnmatch
import math
from dataclasses import replace

import numpy as np

from deepmimic.anim.characters.robot_file import JointValues, RobotFile
from deepmimic.anim.robot import Link
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.json_file import Fields

# BeyondMimic's rule: a rotor alone would swing at 10 Hz, with a damping ratio of 2.
FREQUENCY, DAMPING_RATIO = 2 * math.pi * 10, 2.0
# For gains alone, where no armature is stated: kg m² per N m of torque, about as in Unitree's motors.
ARMATURE_PER_TORQUE = 2e-4
# A motor whose top speed is under the second, in rad/s, is geared down further. Its armature grows
# in proportion, down to the first. Soft gains would let its joint swing faster than it can turn.
GEARED_SPEEDS = 2.0, 20.0
TORQUE_PER_MASS = 2.0  # N m per kg of the whole robot, where no limit is stated.
_RANGES = {
    "Armature": (0, 1e3),
    "Kp": (1e-6, 1e6),
    "Kd": (0, 1e6),
    "TorqueLim": (1e-6, 1e6),
    "SpeedLim": (0, 1e15),
    "Friction": (0, 1e6),
    "Damping": (0, 1e6),
}


def matching(pattern: str, file: RobotFile) -> set[int]:
    """The bodies of the hinges that a key of `Joints` names."""
    names = {index: file.links[index].joint_name for index in file.stated}
    return {
        index
        for index, name in names.items()
        if name == pattern or fnmatch.fnmatchcase(name.lower(), pattern.strip().lower())
    }


def check_joints(file: RobotFile, settings: Fields) -> None:
    joints, names = settings.child("Joints", {}), [link.joint_name for link in file.links]
    for pattern in joints.content:
        if not (bodies := matching(pattern, file)):
            raise InputError(
                f"{joints.place}: no joint is called {brief(pattern)}.{suggestion(pattern, names)}"
            )
        (entry := joints.child(pattern)).allow_only([*_RANGES, "Default"])
        for index in bodies:
            entry.number("Default", 0, *file.bodies[index].limits)


def _by_joint(file: RobotFile, settings: Fields) -> dict[int, JointValues]:
    """Of two entries that give a joint the same key, the later wins, unless it only widens the earlier."""
    joints = settings.child("Joints", {})
    entries = [(matching(pattern, file), joints.child(pattern)) for pattern in joints.content]
    values: dict[int, JointValues] = {index: {} for index in file.stated}
    for key in (*_RANGES, "Default"):
        setters: dict[int, set[int]] = {}
        for bodies, entry in entries:
            if key not in entry:
                continue
            value = entry.number(key, 0, *_RANGES.get(key, ()))
            # A gain for many joints is not meant to put a motor on a passive one among them.
            if key == "Kp" and not all(file.links[index].passive for index in bodies):
                bodies = {index for index in bodies if not file.links[index].passive}
            for index in bodies:
                if not setters.get(index, bodies) < bodies:
                    values[index][key], setters[index] = value, bodies
    return values


def _servo(
    file: RobotFile, link: Link, values: JointValues, rotor: float
) -> tuple[float, float, float]:
    """Kp, Kd and the torque limit. `rotor` is the armature that unstated gains go by, or 0."""
    torque = values.get("TorqueLim", TORQUE_PER_MASS * sum(body.mass for body in file.bodies))
    if "TorqueLim" not in values:
        file.changes.add(f"without a torque limit, {torque:.0f} N m is taken", link.joint_name)
    if "Kp" not in values and not rotor:
        file.changes.add(
            "without gains or armature, gains follow the motor's limits", link.joint_name
        )
    if not math.isclose(-link.torque_shares[0], link.torque_shares[1]):
        change = "a one-sided torque range holds, and its larger side scales the actions"
        file.changes.add(change, link.joint_name)
    slowest, usual = GEARED_SPEEDS
    gearing = usual / min(max(values.get("SpeedLim") or usual, slowest), usual)
    stiffness = values.get("Kp", (rotor or ARMATURE_PER_TORQUE * torque * gearing) * FREQUENCY**2)
    return stiffness, values.get("Kd", stiffness * 2 * DAMPING_RATIO / FREQUENCY), torque


def set_motors(file: RobotFile, usual: Fields, settings: Fields, usual_first: bool) -> None:
    """`usual` holds what we know of this robot. It fills the file's gaps, unless it is to come first."""
    all_usual, all_given = _by_joint(file, usual), _by_joint(file, settings)
    for index, stated in file.stated.items():
        body, link = file.bodies[index], file.links[index]
        known, given = all_usual[index], all_given[index]
        if usual_first and known:
            stated = {key: stated[key] for key in stated.keys() - {"Kp", "Kd", *known}}
        values = known | stated | given
        if "Default" in values:
            file.posed.add(index)
        if "TorqueLim" in given or "TorqueLim" not in stated:
            link = replace(link, torque_shares=Link.torque_shares)
        if passive := link.passive and "Kp" not in given:
            values["Default"] = link.spring_angle
        else:
            # A known robot's gains stay its usual ones under a file's token armature.
            rotor = (stated | known | given).get("Armature", 0.0)
            stiffness, damping, torque = _servo(file, link, values, rotor)
            body = replace(body, stiffness=stiffness, damping=damping, max_torque=torque)
        file.bodies[index] = body
        file.links[index] = replace(
            link,
            passive=passive,
            armature=values.get("Armature", 0.0),
            speed_limit=values.get("SpeedLim", 0.0),
            default_angle=float(
                np.clip(values.get("Default", 0.0), body.limits[0], body.limits[1])
            ),
            dry_friction=values.get("Friction", 0.0),
            passive_damping=values.get("Damping", 0.0),
        )
