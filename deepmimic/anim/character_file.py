"""Character files: a URDF with a settings file that gives its gains and reward weights."""

from dataclasses import replace
from pathlib import Path

from deepmimic.anim.character import Body, Character
from deepmimic.anim.urdf import read_urdf
from deepmimic.util.json_file import Fields, read_json
from deepmimic.util.resources import find

HUMANOID = "characters/humanoid3d.txt"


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
        damping=fields.number("Kd", stiffness / 10, 0),
        max_torque=fields.number("TorqueLim", body.max_torque, 0),
        reward_weight=fields.number("DiffWeight", body.reward_weight, 0),
        end_effector=fields.boolean("IsEndEffector", body.end_effector),
        falls=fields.boolean("EnableFallContact", body.falls),
        limits=limits,
    )


def load_character(path: Path) -> Character:
    fields = read_json(path)
    fields.allow_only(["Version", "Urdf", "Scale", "Bodies"])
    fields.integer("Version", 1, 1, 1)
    urdf = find(fields.text("Urdf"), "characters", path, str(path))
    bodies = read_urdf(urdf, fields.number("Scale", 1.0, 1e-6))
    settings = fields.child("Bodies", {})
    settings.allow_only(body.name for body in bodies)
    return Character(
        str(path), tuple(_with_settings(body, settings.child(body.name, {})) for body in bodies)
    )
