"""Any rig as VRM's humanoid: only its bones, resting in a T that faces +Z, in metres with Y up."""

import itertools
import re
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import AXES, Binding, Placement, Rig
from deepmimic.anim.retarget.canonical_frames import (
    UP,
    canonical_frames,
    frame_from,
    standing_frame,
)
from deepmimic.anim.retarget.joint_names import named
from deepmimic.anim.retarget.rig_posing import typical_rotation
from deepmimic.anim.retarget.roles import SIDES, VRM_NAMES, Roles
from deepmimic.util.quaternions import to_quaternions

_FINGERS = {
    "Thumb": "thumb",
    "Index": "index",
    "Middle": "middle",
    "Ring": "ring",
    "Little": "pinky|little",
}
_FACING = frame_from(UP, AXES["-x"])  # Of a canonical frame, when it faces +Z.


def _fingers(rig: Rig, hand: int, side: str) -> dict[str, int]:
    bones: dict[str, int] = {}
    for finger, words in _FINGERS.items():
        parts = (
            ["Metacarpal", "Proximal", "Distal"]
            if finger == "Thumb"
            else ["Proximal", "Intermediate", "Distal"]
        )
        joints = [
            joint
            for joint in rig.below(hand)[1:]
            if named(rig.names[joint], words)
            and not named(rig.names[joint], "metacarpal|palm|end$|leaf|nub")
        ]
        if all(rig.parents[child] == joint for joint, child in itertools.pairwise(joints[:3])):
            bones |= {
                side + finger + part: joint for part, joint in zip(parts, joints, strict=False)
            }
    return bones


def _bones(rig: Rig, roles: Roles) -> dict[str, int]:
    """The joint for each of VRM's names. One joint may stand for two of the trunk's."""
    hips, chest = rig.fork(roles["pelvis"], roles["chest"]), roles["chest"]
    spine = [joint for joint in rig.ancestry(chest) if joint > hips] or [chest]
    picked = sorted({spine[0], spine[len(spine) // 2], spine[-1]})
    bones = {
        "hips": roles["pelvis"],
        **dict(zip(("spine", "chest", "upperChest"), picked, strict=False)),
    }
    head = bones["head"] = roles.get("head", chest)
    if necks := [joint for joint in rig.ancestry(head)[:-1] if joint not in rig.ancestry(chest)]:
        bones["neck"] = necks[0]
    bones |= {name: roles[role] for role, name in VRM_NAMES.items() if role != "head"}
    for side in SIDES:
        collar = rig.parents[roles[f"{side}_shoulder"]]
        if collar > rig.fork(roles["right_shoulder"], roles["left_shoulder"]):
            bones[f"{side}Shoulder"] = collar
        toes = [joint for joint in rig.children[roles[f"{side}_ankle"]] if rig.names[joint]]
        if toes := [joint for joint in toes if named(rig.names[joint], "toe|ball|foot")]:
            bones[f"{side}Toes"] = toes[0]
        bones |= _fingers(rig, roles[f"{side}_wrist"], side)
    return bones


def _parent_name(rig: Rig, bones: dict[str, int], name: str, earlier: list[str]) -> str:
    """Legs and the spine hang from the hips, wherever the rig has them."""
    if name == "spine" or name.endswith("UpperLeg"):
        return "hips"
    line = rig.ancestry(bones[name])
    above = [own for own in earlier if bones[own] in line and own != "hips"]
    trunk = [own for own in earlier if re.fullmatch("spine|chest|upperChest", own)]
    return max([*above[::-1], trunk[-1]], key=lambda own: (own not in trunk, earlier.index(own)))


def as_vrm_humanoid(rig: Rig, roles: Roles) -> Rig:
    """`rig` must have its units and its up axis."""
    bones = dict(rig.humanoid) if "hips" in rig.humanoid else _bones(rig, roles)
    trunk = [name for name in ("hips", "spine", "chest", "upperChest") if name in bones]
    names = [*trunk, *sorted(bones.keys() - trunk, key=lambda name: (bones[name], name))]
    world = Rotation.align_vectors(UP, AXES[str(rig.up)])[0]
    # A rig that rests upright is turned, with its motion, to face as VRM's does.
    standing = standing_frame(Placement(rig.zero_pose(), world), roles)
    if standing is not None and standing.apply(UP)[1] > 0.99:
        world = _FACING * standing.inv() * world
    placed = Placement(rig, world, rig.metres or 1.0)

    # What takes each joint's axes to those that are the world's in the T-pose. Others have their parent's.
    to_rest = {}
    for role, frame in canonical_frames(placed, roles).items():
        outwards = -1 if role.startswith("right") else 1
        raised = outwards * np.pi / 2 if role.endswith(("shoulder", "elbow")) else 0
        posed = _FACING * Rotation.from_rotvec([raised, 0, 0])
        joint = roles.get(role, roles["chest"])
        to_rest[joint] = typical_rotation(placed.rotation(joint).inv() * frame) * posed.inv()
    turns = []
    for name in names:
        line = [roles["pelvis"], *rig.ancestry(bones[name])]
        nearest = next(joint for joint in line[::-1] if joint in to_rest)
        turns.append(placed.rotation(bones[name]) * to_rest[nearest])

    parents = [
        -1,
        *(
            names.index(_parent_name(rig, bones, name, names[:at]))
            for at, name in enumerate(names)
            if at
        ),
    ]
    translations, quaternions = [placed.position(bones["hips"])], [to_quaternions(turns[0])]
    for name, parent, turn in list(zip(names, parents, turns, strict=True))[1:]:
        unturn = turns[parent].inv()
        translations.append(
            np.median(unturn.apply(placed.bone(bones[names[parent]], bones[name])), axis=0)[None]
        )
        quaternions.append(to_quaternions(unturn * turn))
    result = Rig(
        rig.source,
        names,
        parents,
        rig.frame_time,
        translations,
        quaternions,
        up="+y",
        metres=1.0,
        take=rig.take,
    )

    # Players scale the travel by the hips' height at rest, so the soles must then be on the floor.
    offsets = np.array([np.zeros(3), *(rows[0] for rows in translations[1:])])
    heights = [offsets[result.ancestry(joint), 1].sum() for joint in range(len(names))]
    offsets[0, 1] = -min(heights) * (1.02 if "leftToes" in bones else 1.08)
    if rig.binding and standing is not None and standing.apply(UP)[1] > 0.99:
        own = Placement(rig.zero_pose(), world).position(bones["hips"])[0, 1]
        offsets[0, 1] = own if 0.95 < own / -min(heights) < 1.4 else offsets[0, 1]
    still = Rotation.identity(len(names) + 1)
    binding = Binding([], offsets, still, np.ones(len(names) + 1), np.zeros(3), still)
    humanoid = {name: joint for joint, name in enumerate(names)}
    return replace(result, humanoid=humanoid, binding=binding, extras=rig.extras)
