"""Completing a robot's file: with a settings file, with what we know of the robot, or by rule."""

import fnmatch
import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.character import FIXED, HINGE, Body, Character
from deepmimic.anim.characters.robot_file import RobotFile
from deepmimic.anim.robot import Link, Robot
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.json_file import Fields, read_json
from deepmimic.util.resources import DATA

VERSION = 3
KEYS = ("Version", "Robot", "ActionsPerSecond", "Substeps", "Anchor", "Tracked", "Joints")
# BeyondMimic's rule: a rotor alone would swing at 10 Hz, with a damping ratio of 2.
FREQUENCY, DAMPING_RATIO = 2 * math.pi * 10, 2.0
# For gains alone, where no armature is stated: kg m² per N m of torque, about as in Unitree's motors.
ARMATURE_PER_TORQUE = 2e-4
TORQUE_PER_MASS = 2.0  # N m per kg of the whole robot, where no limit is stated.
G1_SETTINGS, G1_MASSES, G1_JOINTS = DATA / "characters/unitree_g1.txt", (30, 37), (23, 29)


def _names(file: RobotFile) -> list[str]:
    return [link.joint_name for link in file.links if link.joint_name]


def _matching(pattern: str, names: list[str]) -> list[str]:
    return [
        name
        for name in names
        if name == pattern or fnmatch.fnmatchcase(name.lower(), pattern.lower())
    ]


def _usual_settings(file: RobotFile) -> Fields | None:
    """The G1's, for a robot that has its weight and its joints. Hands may add more."""
    fields, names = read_json(G1_SETTINGS), _names(file)
    known = {name for key in fields.child("Joints").content for name in _matching(key, names)}
    fits = G1_MASSES[0] < sum(body.mass for body in file.bodies) < G1_MASSES[1]
    return fields if fits and len(known) in G1_JOINTS else None


def _with_joint(body: Body, link: Link, fields: Fields) -> tuple[Body, Link]:
    fields.allow_only(
        ["Armature", "Kp", "Kd", "TorqueLim", "SpeedLim", "Default", "Friction", "Damping"]
    )
    # A new armature brings its own gains, and a new Kp its own Kd.
    stiffness = fields.number("Kp", body.stiffness * ("Armature" not in fields), 1e-6, 1e6)
    damping = fields.number("Kd", body.damping * (stiffness == body.stiffness), 1e-6, 1e6)
    torque = fields.number("TorqueLim", body.max_torque, 1e-6, 1e6)
    return replace(body, stiffness=stiffness, damping=damping, max_torque=torque), replace(
        link,
        armature=fields.number("Armature", link.armature, 0, 1e3),
        speed_limit=fields.number("SpeedLim", link.speed_limit, 0),
        default_angle=fields.number("Default", link.default_angle, *body.limits),
        dry_friction=fields.number("Friction", link.dry_friction, 0, 1e6),
        passive_damping=fields.number("Damping", link.passive_damping, 0, 1e6),
    )


def _set_joints(file: RobotFile, fields: Fields, strict: bool) -> None:
    joints, names = fields.child("Joints", {}), _names(file)
    for pattern in joints.content:
        if not (matched := _matching(pattern, names)) and strict:
            raise InputError(
                f"{joints.place}: no joint is called {brief(pattern)}.{suggestion(pattern, names)}"
            )
        for index, link in enumerate(file.links):
            if link.joint_name in matched:
                file.bodies[index], file.links[index] = _with_joint(
                    file.bodies[index], link, joints.child(pattern)
                )


def _complete_motors(file: RobotFile) -> None:
    mass = sum(body.mass for body in file.bodies)
    for index, (body, link) in enumerate(zip(file.bodies, file.links, strict=True)):
        if body.joint != HINGE:
            continue
        torque = body.max_torque or TORQUE_PER_MASS * mass
        if not body.max_torque:
            file.changes.add(f"without a torque limit, {torque:.0f} N m is taken", link.joint_name)
        if not (body.stiffness or link.armature):
            file.changes.add(
                "without gains or armature, gains follow the torque limit", link.joint_name
            )
        stiffness = body.stiffness or (link.armature or ARMATURE_PER_TORQUE * torque) * FREQUENCY**2
        damping = body.damping or stiffness * 2 * DAMPING_RATIO / FREQUENCY
        file.bodies[index] = replace(body, stiffness=stiffness, damping=damping, max_torque=torque)
        angle = float(np.clip(link.default_angle, body.limits[0], body.limits[1]))
        file.links[index] = replace(link, default_angle=angle)


def _chosen_bodies(character: Character) -> tuple[int, list[int]]:
    """The anchor is the heaviest body at which limbs part. Tracked are limbs' ends and long bones' ends."""
    bodies, carriers = character.bodies, character.carriers
    forks = np.bincount(
        [carriers[bodies[index].parent] for index in character.driven], minlength=len(bodies)
    )
    masses = np.bincount(carriers, [body.mass for body in bodies], len(bodies))
    lengths = np.linalg.norm(character.skeleton.offset, axis=1)
    least = 0.4 * lengths[character.driven].max()
    tracked = [index for index in character.driven if lengths[index] > least or not forks[index]]
    # A paw is often welded to the shin.
    tracked += [
        index
        for index, body in enumerate(bodies)
        if body.joint == FIXED and body.shapes and carriers[index] and lengths[index] > least
        if not any(other.parent == index for other in bodies)
    ]
    return int(np.argmax(masses * (forks > 1))), sorted(tracked)


def _named_bodies(
    character: Character, fields: Fields, strict: bool
) -> tuple[int, list[int]] | None:
    names, wanted = [body.name for body in character.bodies], fields.get("Tracked", [])
    if not isinstance(wanted, list) or not all(isinstance(name, str) for name in wanted):
        raise fields.error("Tracked", "a list of bodies' names")
    anchor = fields.text("Anchor", "")
    for name in filter(None, [anchor, *wanted]):
        if name not in names:
            if not strict:
                return None
            raise InputError(
                f"{fields.place}: no body is called {brief(name)}.{suggestion(name, names)}"
            )
    return names.index(anchor) if anchor else -1, [names.index(name) for name in wanted if name]


def build_robot(path: Path, file: RobotFile, fields: Fields | None) -> Character:
    """`path` names the character. `fields` are the user's settings, which win over all others."""
    layers = [(own, own is fields) for own in (_usual_settings(file), fields) if own is not None]
    for layer, strict in layers:
        _set_joints(file, layer, strict)
    _complete_motors(file)
    character = Character(str(path), tuple(file.bodies))
    anchor, tracked = _chosen_bodies(character)
    for layer, strict in layers:
        if named := _named_bodies(character, layer, strict):
            anchor, tracked = named[0] if named[0] >= 0 else anchor, named[1] or tracked
    tracked = list(dict.fromkeys([0, *tracked, anchor]))
    above = {body for index in tracked for body in character.ancestors(index)}
    bodies = tuple(
        replace(
            body,
            reward_weight=float(body.joint != FIXED),
            end_effector=index in tracked and index not in above,
            # Code for any character takes a shapeless body for a box.
            inertia=body.inertia if body.shapes else link.inertia[::4],
        )
        for index, (body, link) in enumerate(zip(file.bodies, file.links, strict=True))
    )
    fields = fields or Fields({}, str(path))
    rates = (
        fields.integer("ActionsPerSecond", Robot.actions_per_second, 10, 1000),
        fields.integer("Substeps", Robot.substeps, 1, 100),
    )
    robot = Robot(tuple(file.links), tuple(tracked), anchor, *rates)
    return Character(str(path), bodies, robot, tuple(file.visuals))
