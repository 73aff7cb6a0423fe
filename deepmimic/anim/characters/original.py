"""The character and controller files of the original DeepMimic."""

import math
from dataclasses import replace

from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, IDENTITY, ORIGIN, ROOT, SPHERICAL, Body, Shape
from deepmimic.anim.characters.urdf import NO_STOPS, quaternion
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields

_JOINTS = {"none": ROOT, "spherical": SPHERICAL, "revolute": HINGE, "fixed": FIXED}


def _attachment(fields: Fields) -> tuple[tuple[float, ...], tuple[float, ...]]:
    position, angles = (
        tuple(fields.number(f"{key}{axis}", 0, -1e3, 1e3) for axis in "XYZ")
        for key in ("Attach", "AttachTheta")
    )
    return position, quaternion(Rotation.from_euler("xyz", angles))


def _shape(fields: Fields) -> Shape:
    kind = fields.choice("Shape", ("sphere", "capsule", "box"))
    count = {"sphere": 1, "capsule": 2, "box": 3}[kind]
    half = tuple(fields.number(f"Param{index}", low=1e-4, high=1e3) / 2 for index in range(count))
    if kind == "box":
        return Shape(kind, 0.0, half, *_attachment(fields))
    return Shape(kind, half[0], (0.0, sum(half[1:]), 0.0), *_attachment(fields))


def _limits(fields: Fields, kind: int) -> tuple[float, ...]:
    axes = range(3 if kind == SPHERICAL else 1)
    low = min(fields.number(f"LimLow{axis}", 1) for axis in axes)
    high = max(fields.number(f"LimHigh{axis}", 0) for axis in axes)
    # A low limit above the high one means that the joint is free.
    return (low, high) if low < high else NO_STOPS if kind == HINGE else (-math.pi, math.pi)


def _by_id(entries: list[Fields], count: int, place: str) -> list[Fields]:
    found = {entry.integer("ID", index, 0, count - 1): entry for index, entry in enumerate(entries)}
    if len(found) != count or len(entries) != count:
        raise InputError(f"{place}: needs one entry for each ID from 0 to {count - 1}")
    return [found[index] for index in range(count)]


def read_original_bodies(fields: Fields) -> list[Body]:
    """Without gains, which are in the controller file."""
    joints = fields.child("Skeleton").children("Joints")
    joints = _by_id(joints, len(joints), f"{fields.place}, Joints")
    solids = _by_id(fields.children("BodyDefs"), len(joints), f"{fields.place}, BodyDefs")
    bodies: list[Body] = []
    for joint, solid in zip(joints, solids, strict=True):
        kind, shape = _JOINTS[joint.choice("Type", _JOINTS)], _shape(solid)
        bodies.append(
            Body(
                joint.text("Name", f"body{len(bodies)}"),
                joint.integer("Parent", low=-1),
                kind,
                solid.number("Mass", low=1e-6, high=1e6),
                shape.position,
                (shape,),
                # The root's own attachment is not part of its pose.
                *((ORIGIN, IDENTITY) if kind == ROOT else _attachment(joint)),
                limits=_limits(joint, kind),
                max_torque=joint.number("TorqueLim", 1e4, 0),
                reward_weight=joint.number("DiffWeight", 1, 0),
                end_effector=joint.boolean("IsEndEffector"),
                falls=solid.boolean("EnableFallContact", True),
            )
        )
    return bodies


def with_original_gains(bodies: list[Body], fields: Fields) -> list[Body]:
    place, result = f"{fields.place}, PDControllers", []
    for body, entry in zip(
        bodies, _by_id(fields.children("PDControllers"), len(bodies), place), strict=True
    ):
        if entry.boolean("UseWorldCoord"):
            raise entry.error("UseWorldCoord", "0, as targets are always relative to the parent")
        result.append(
            replace(body, stiffness=entry.number("Kp", 0, 0), damping=entry.number("Kd", 0, 0))
        )
    return result
