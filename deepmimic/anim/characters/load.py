"""Character files: a URDF with or without a settings file, or the original's JSON."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, Body, Character, Shape
from deepmimic.anim.characters.original import read_original_bodies, with_original_gains
from deepmimic.anim.characters.urdf import read_urdf
from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.poses import zero_pose
from deepmimic.util.json_file import Fields, read_json
from deepmimic.util.resources import find

HUMANOID = "characters/humanoid3d.txt"
VERSION = 2


def _with_settings(body: Body, fields: Fields) -> Body:
    fields.allow_only(
        ["Kp", "Kd", "TorqueLim", "DiffWeight", "IsEndEffector", "EnableFallContact", "Limits"]
    )
    limits = fields.numbers("Limits", 2, [float(limit) for limit in body.limits])
    if limits[0] >= limits[1]:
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
    kept = np.abs(Rotation.from_quat(shape.rotation, scalar_first=True).as_matrix().diagonal())
    if (kept[1] if shape.kind == "capsule" else kept.min()) > 0.995:
        return body
    core = Shape("sphere", 0.9 * (shape.radius or min(shape.half_extents)), position=shape.position)
    return replace(body, shapes=(core, *body.shapes))


def _with_defaults(name: str, bodies: list[Body]) -> list[Body]:
    """Gains from the weight and size of the whole, and from the share of the mass that a joint carries.

    The factors reproduce the stock humanoid's roughly.
    """
    character = Character(name, tuple(bodies))
    centres = posed(character, zero_pose(character)[None]).bodies[0, :, : CENTER + 3].reshape(-1, 3)
    carried = np.array([body.mass for body in bodies])
    for index in range(len(bodies) - 1, 0, -1):
        carried[bodies[index].parent] += carried[index]
    weights = np.sqrt(carried / carried[0])
    torques = 6.0 * carried[0] * np.ptp(centres, axis=0).max() * weights
    parents = {body.parent for body in bodies}
    return [
        replace(
            _steadied(body),
            stiffness=3 * torque,
            damping=0.3 * torque,
            max_torque=torque,
            reward_weight=weight * (body.joint != FIXED),
            end_effector=index not in parents,
        )
        for index, (body, torque, weight) in enumerate(zip(bodies, torques, weights, strict=True))
    ]


def _apply(bodies: list[Body], fields: Fields) -> list[Body]:
    settings = fields.child("Bodies", {})
    settings.allow_only(body.name for body in bodies)
    return [_with_settings(body, settings.child(body.name, {})) for body in bodies]


def _read_bodies(path: Path) -> list[Body]:
    if path.suffix.lower() == ".urdf":
        return _with_defaults(str(path), read_urdf(path))
    fields = read_json(path)
    if "Skeleton" in fields:
        bodies = read_original_bodies(fields)
        gains = _with_defaults(str(path), bodies)
        return [
            replace(body, shapes=own.shapes, stiffness=own.stiffness, damping=own.damping)
            for body, own in zip(bodies, gains, strict=True)
        ]
    fields.allow_only(["Version", "Urdf", "Scale", "Bodies"])
    version = fields.integer("Version", 1, 1, VERSION)
    urdf = find(fields.text("Urdf"), "characters", path, str(path))
    bodies = read_urdf(urdf, fields.number("Scale", 1.0, 1e-6, 1e6))
    # In version 1, what is left out is zero.
    return _apply(_with_defaults(str(path), bodies) if version > 1 else bodies, fields)


def load_character(path: Path, controller: Path | None = None) -> Character:
    """`controller` overrides gains: the original's controller file, or one with `Bodies`."""
    bodies = _read_bodies(path)
    if controller:
        fields = read_json(controller)
        if "PDControllers" in fields:
            bodies = with_original_gains(bodies, fields)
        else:
            fields.allow_only(["Version", "Bodies"])
            fields.integer("Version", VERSION, 1, VERSION)
            bodies = _apply(bodies, fields)
    return Character(str(path), tuple(bodies))
