"""The character and controller files of the original DeepMimic."""

import math
from dataclasses import replace

from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, IDENTITY, ORIGIN, ROOT, SPHERICAL, Body, Shape
from deepmimic.anim.characters.changes import note_once
from deepmimic.anim.characters.fitted_shapes import quaternion
from deepmimic.anim.characters.urdf import NO_STOPS
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields, is_number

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
    if kind == HINGE:
        return (low, high) if low <= high else NO_STOPS
    return (low, high) if low < high else (-math.pi, math.pi)


def _entries(fields: Fields, key: str, count: int | None, by_id: bool) -> list[Fields]:
    """A list in body order. The original takes it as it stands, never reads ID, and skips nulls."""
    place = f"{fields.place}, {key}"
    entries = [
        Fields(
            {name: value for name, value in entry.content.items() if value is not None}, entry.place
        )
        for entry in fields.children(key)
    ]
    if count not in (None, len(entries)):
        raise InputError(
            f"{place}: needs one entry for each of the {count} joints, not {len(entries)}"
        )
    ids, order = [entry.get("ID", at) for at, entry in enumerate(entries)], range(len(entries))
    if by_id and all(index in ids for index in order):
        return [entries[ids.index(index)] for index in order]
    if ids != list(order):
        note_once(
            f"{place}: the IDs do not count up from 0. Entries are taken in the file's order."
        )
    return entries


def needs_ids(fields: Fields) -> bool:
    """Whether a joint stands before its parent. The original cannot read that, so IDs give the order."""
    parents = (joint.get("Parent") for joint in fields.child("Skeleton").children("Joints"))
    return any(is_number(parent) and parent >= at for at, parent in enumerate(parents))


def read_original_bodies(fields: Fields) -> list[Body]:
    """Without gains, which are in the controller file."""
    joints = _entries(fields.child("Skeleton"), "Joints", None, needs_ids(fields))
    solids = _entries(fields, "BodyDefs", len(joints), needs_ids(fields))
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


def with_original_gains(bodies: list[Body], fields: Fields, by_id: bool) -> list[Body]:
    """With `Kp` and `Kd` from a controller file, whose entries go by ID or else by their order."""
    result = []
    for body, entry in zip(
        bodies, _entries(fields, "PDControllers", len(bodies), by_id), strict=True
    ):
        if entry.boolean("UseWorldCoord"):
            raise entry.error("UseWorldCoord", "0, as targets are always relative to the parent")
        result.append(
            replace(body, stiffness=entry.number("Kp", 0, 0), damping=entry.number("Kd", 0, 0))
        )
    return result
