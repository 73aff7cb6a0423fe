"""Character files: a URDF or MJCF with or without a settings file, or the original's JSON."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.character import FIXED, Body, Character, Shape
from deepmimic.anim.characters import robot_settings
from deepmimic.anim.characters.changes import Changes
from deepmimic.anim.characters.inertia import bounding_box
from deepmimic.anim.characters.mjcf import read_mjcf
from deepmimic.anim.characters.original import needs_ids, read_original_bodies, with_original_gains
from deepmimic.anim.characters.overlaps import overlapping_bodies
from deepmimic.anim.characters.robot_names import find_character
from deepmimic.anim.characters.robot_urdf import describes_robot, read_robot_urdf
from deepmimic.anim.characters.urdf import Urdf
from deepmimic.anim.kinematics import CENTER
from deepmimic.anim.poses import rest_bodies
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields, read_json
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.resources import BULLET_DATA, find

HUMANOID = "characters/humanoid3d.txt"
# Its inertias and efforts are placeholders, which nobody need hear of.
STOCK_URDF = (BULLET_DATA / "humanoid/humanoid.urdf").resolve()
VERSION = 2
MJCF_SUFFIXES = (".xml", ".mjcf")


def _with_settings(body: Body, fields: Fields) -> Body:
    fields.allow_only(
        ["Kp", "Kd", "TorqueLim", "DiffWeight", "IsEndEffector", "EnableFallContact", "Limits"]
    )
    limits = fields.numbers("Limits", 2, [float(limit) for limit in body.limits])
    if "Limits" in fields and limits[0] >= limits[1]:
        raise fields.error("Limits", "a lower and a higher angle")
    stiffness = fields.number("Kp", body.stiffness, 0)
    return replace(
        body,
        stiffness=stiffness,
        damping=fields.number("Kd", stiffness / 10 if "Kp" in fields else body.damping, 0),
        max_torque=fields.number("TorqueLim", body.max_torque, 0),
        reward_weight=fields.number("DiffWeight", body.reward_weight, 0),
        end_effector=fields.boolean("IsEndEffector", body.end_effector),
        falls=fields.boolean("EnableFallContact", body.falls),
        limits=limits,
    )


def _steadied(body: Body) -> Body:
    """PyBullet's stable PD takes a body's inertia from its first shape, and ignores how that is turned.

    About a turned capsule's own axis it then expects too much, and the joint shakes itself to pieces.
    Too little is safe, so such a body gets a ball inside as its first shape.
    """
    if not body.shapes or (shape := body.shapes[0]).kind == "sphere":
        return body
    kept = np.abs(to_rotations(shape.rotation).as_matrix().diagonal())
    if (kept[1] if shape.kind == "capsule" else kept.min()) > 0.995:
        return body
    core = Shape("sphere", 0.9 * (shape.radius or min(shape.half_extents)), position=shape.position)
    return replace(body, shapes=(core, *body.shapes))


def _with_defaults(name: str, bodies: list[Body]) -> list[Body]:
    """Gains from the weight and size of the whole, and from the share of the mass that a joint carries.

    The factors reproduce the stock humanoid's roughly.
    """
    character = Character(name, tuple(bodies))
    centres = rest_bodies(character)[:, : CENTER + 3].reshape(-1, 3)
    carried = np.array([body.mass for body in bodies])
    for index in range(len(bodies) - 1, 0, -1):
        carried[bodies[index].parent] += carried[index]
    weights = np.sqrt(carried / carried[0])
    extent = np.ptp(centres, axis=0).max()
    width = 2 * max(bounding_box(body)[1].max() for body in bodies)
    # Where the links share one centre, as in a gimbal, only their shapes tell the size.
    torques = 6.0 * carried[0] * (extent if extent > 0.05 * width else width) * weights
    parents = {body.parent for body in bodies}
    return [
        replace(
            _steadied(body),
            stiffness=3 * torque,
            damping=0.3 * torque,
            # A motor would only rattle a locked hinge.
            max_torque=torque if body.limits[0] < body.limits[1] else 0.0,
            reward_weight=0.0 if body.joint == FIXED else weight,
            end_effector=index not in parents,
        )
        for index, (body, torque, weight) in enumerate(zip(bodies, torques, weights, strict=True))
    ]


def _apply(bodies: list[Body], fields: Fields) -> list[Body]:
    settings = fields.child("Bodies", {})
    settings.allow_only(body.name for body in bodies)
    return [_with_settings(body, settings.child(body.name, {})) for body in bodies]


def _read_urdf(path: Path, fields: Fields | None) -> tuple[list[Body], Urdf]:
    """`path` is the URDF itself, or the settings file that `fields` come from."""
    if fields is None:
        urdf = Urdf(path)
        return _with_defaults(str(path), urdf.bodies), urdf
    fields.allow_only(["Version", "Urdf", "Scale", "Bodies"])
    version = fields.integer("Version", 1, 1, VERSION)
    urdf = Urdf(
        find(fields.text("Urdf"), "characters", path, str(path)),
        fields.number("Scale", 1.0, 1e-6, 1e6),
    )
    # In version 1, what is left out is zero.
    bodies = _with_defaults(str(path), urdf.bodies) if version > 1 else urdf.bodies
    return _apply(bodies, fields), urdf


def _read_original(path: Path, fields: Fields) -> list[Body]:
    bodies = read_original_bodies(fields)
    return [
        replace(body, shapes=own.shapes, stiffness=own.stiffness, damping=own.damping)
        for body, own in zip(bodies, _with_defaults(str(path), bodies), strict=True)
    ]


def _with_controller(bodies: list[Body], controller: Path | None, by_id: bool) -> tuple[Body, ...]:
    if not controller:
        return tuple(bodies)
    fields = read_json(controller)
    if "PDControllers" in fields:
        return tuple(with_original_gains(bodies, fields, by_id))
    fields.allow_only(["Version", "Bodies"])
    fields.integer("Version", VERSION, 1, VERSION)
    return tuple(_apply(bodies, fields))


def with_settings(character: Character, fields: Fields) -> Character:
    """With what a file's `Bodies` change."""
    return replace(character, bodies=tuple(_apply(list(character.bodies), fields)))


def with_controller(character: Character, controller: Path | None) -> Character:
    return replace(character, bodies=_with_controller(list(character.bodies), controller, True))


def _without_overlaps(character: Character, changes: Changes) -> Character:
    bodies = list(character.bodies)
    for earlier, later in sorted(overlapping_bodies(character)):
        body = bodies[later]
        bodies[later] = replace(body, passes_through=(*body.passes_through, earlier))
        changes.add(
            "links that overlap at rest never collide", f"{body.name} with {bodies[earlier].name}"
        )
    return replace(character, bodies=tuple(bodies))


def is_robot(path: Path, controller: Path | None = None, plain_urdf: bool = False) -> bool:
    """Whether `load_character` gives a robot."""
    if (suffix := path.suffix.lower()) == ".urdf":
        return not (controller or plain_urdf) and describes_robot(path)
    return suffix in MJCF_SUFFIXES or "Robot" in read_json(path)


def load_robot(path: Path) -> tuple[Character, set[int]]:
    """And the bodies whose joints have a stated default angle. The others are as near zero as they go."""
    fields, source = Fields({}, str(path)), path
    if path.suffix.lower() not in (".urdf", *MJCF_SUFFIXES):
        fields = read_json(path)
        fields.allow_only(robot_settings.KEYS)
        versions = robot_settings.FIRST_VERSION, robot_settings.VERSION
        fields.integer("Version", robot_settings.VERSION, *versions)
        source = find_character(fields.text("Robot"), path, str(path))
    file = read_mjcf(source) if source.suffix.lower() in MJCF_SUFFIXES else read_robot_urdf(source)
    character = _without_overlaps(robot_settings.build_robot(path, file, fields), file.changes)
    file.changes.report(source)
    return character, file.posed


def load_character(
    path: Path, controller: Path | None = None, plain_urdf: bool = False
) -> Character:
    """`controller` overrides gains: the original's controller file, or one with `Bodies`.

    With `plain_urdf`, no URDF is taken for a robot. A note names whatever is not simulated as the file states it.
    """
    if is_robot(path, controller, plain_urdf):
        if controller:
            raise InputError(
                f"{controller}: a robot takes its gains from a settings file with the keys Robot and Joints"
            )
        return load_robot(path)[0]
    fields = None if path.suffix.lower() == ".urdf" else read_json(path)
    if fields is not None and "Skeleton" in fields:
        bodies = _read_original(path, fields)
        return Character(str(path), _with_controller(bodies, controller, needs_ids(fields)))
    bodies, urdf = _read_urdf(path, fields)
    character = with_controller(Character(str(path), tuple(bodies)), controller)
    character = _without_overlaps(character, urdf.changes)
    if urdf.path.resolve() != STOCK_URDF:
        urdf.report(character)
    return character
