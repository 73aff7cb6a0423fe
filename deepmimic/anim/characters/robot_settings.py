"""Completing a robot's file: with a settings file, with what we know of the robot, or by rule."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.character import FIXED, Character
from deepmimic.anim.characters.robot_file import RobotFile
from deepmimic.anim.characters.robot_motors import check_joints, matching, set_motors
from deepmimic.anim.characters.root_frame import stand_root
from deepmimic.anim.robot import READER_VERSION, Mechanics
from deepmimic.util.errors import InputError, brief, suggestion
from deepmimic.util.json_file import Fields, read_json
from deepmimic.util.resources import DATA

FIRST_VERSION, VERSION = 3, 4  # The second adds Preset.
KEYS = ("Version", "Robot", "Preset", "ActionsPerSecond", "Substeps", "Anchor", "Tracked", "Joints")
G1_SETTINGS, G1_MASSES, G1_JOINTS = DATA / "characters/unitree_g1.txt", (30, 37), (23, 29)


def _usual_settings(file: RobotFile, settings: Fields) -> Fields:
    """The G1's if they are asked for, or for a robot that has its weight and its joints. Hands may add more."""
    usual = read_json(G1_SETTINGS)
    known = {index for key in usual.child("Joints").content for index in matching(key, file)}
    if "Preset" in settings:
        settings.choice("Preset", [G1_SETTINGS.stem])
        if not known:
            raise InputError(
                f"{settings.place}: Preset is for a robot whose joints have the G1's names"
            )
        return usual
    fits = G1_MASSES[0] < sum(body.mass for body in file.bodies) < G1_MASSES[1]
    return usual if fits and len(known) in G1_JOINTS else Fields({}, usual.place)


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
    ids = {name.lower(): index for index, name in enumerate(names)}
    ids |= {name: index for index, name in enumerate(names)}
    found = {}
    for name in filter(None, [anchor, *wanted]):
        found[name] = ids.get(name, ids.get(name.strip().lower(), -1))
        if found[name] < 0:
            if not strict:
                return None
            raise InputError(
                f"{fields.place}: no body is called {brief(name)}.{suggestion(name, names)}"
            )
    return found.get(anchor, -1), [found[name] for name in wanted if name]


def build_robot(path: Path, file: RobotFile, fields: Fields) -> Character:
    """`path` names the character. `fields` are the user's settings, which win over all others."""
    stand_root(str(path), file)
    check_joints(file, fields)
    usual = _usual_settings(file, fields)
    set_motors(file, usual, fields, usual_first="Preset" in fields)
    character = Character(str(path), tuple(file.bodies))
    anchor, tracked = _chosen_bodies(character)
    for layer, strict in ((usual, False), (fields, True)):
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
    rates = (
        fields.integer("ActionsPerSecond", Mechanics.actions_per_second, 10, 1000),
        fields.integer("Substeps", Mechanics.substeps, 1, 100),
    )
    robot = Mechanics(tuple(file.links), tuple(tracked), anchor, *rates)
    return Character(str(path), bodies, robot, tuple(file.visuals), READER_VERSION)
