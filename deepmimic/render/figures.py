"""Characters and rigs as the shapes that `ray_casting` draws.

A shape is a row of `Skeleton.shape_geometry` in world axes: position 3, rotation 4, half extents 3, radius.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.kinematics import JOINT, ROTATION, posed
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import middle
from deepmimic.anim.retarget.roles import LIMBS, Roles, limb
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations

# Radii in metres, of a limb's upper bone, its lower bone and what follows.
_LIMB_RADII = {"leg": (0.06, 0.045, 0.025), "arm": (0.042, 0.034, 0.011)}
_TRUNK, _SHOULDER, _NECK, _HEAD, _OTHER = 0.085, 0.045, 0.04, 0.1, 0.01


def character_shapes(character: Character, pose: Array) -> Array:
    """(shapes, 11)."""
    owners, shapes = character.shape_arrays()
    rows = posed(character, pose[None]).bodies[0, owners]
    turns = to_rotations(rows[:, ROTATION : ROTATION + 4])
    places = rows[:, JOINT : JOINT + 3] + turns.apply(shapes[:, :3])
    return np.hstack([places, to_quaternions(turns * to_rotations(shapes[:, 3:7])), shapes[:, 7:]])


def _capsules(start: Array, end: Array, radius: float) -> Array:
    bones, rows = end - start, np.zeros((len(start), 11))
    lengths = np.linalg.norm(bones, axis=1)
    # The half turn about the line between the bone and -Y or +Y, whichever is nearer.
    halfway = bones + np.outer(np.copysign(lengths + 1e-9, bones[:, 1]), [0, 1, 0])
    rows[:, 3:7] = to_quaternions(Rotation.from_quat(np.pad(halfway, [(0, 0), (0, 1)])))
    rows[:, :3], rows[:, 8], rows[:, 10] = (start + end) / 2, lengths / 2, radius
    return rows


def bone_shapes(placed: Placement, roles: Roles) -> Array:
    """(frames, shapes, 11): a capsule for each bone under the hips, and a head. `placed` is in metres."""
    rig, head = placed.rig, roles.get("head", roles["chest"])
    top = rig.fork(roles["pelvis"], roles["chest"])
    radii = dict.fromkeys(rig.below(top)[1:], _OTHER)  # By the joint at each bone's end.
    radii |= dict.fromkeys(rig.ancestry(head), _NECK)
    for side, kind in LIMBS:
        joints, sizes = limb(roles, side, kind), _LIMB_RADII[kind]
        radii |= dict.fromkeys(rig.ancestry(joints[0]), sizes[0] if kind == "leg" else _SHOULDER)
        for joint, radius in zip(joints, sizes, strict=True):
            radii |= dict.fromkeys(rig.below(joint)[1:], radius)
    radii |= dict.fromkeys(rig.ancestry(roles["chest"]), _TRUNK)
    left_out = {*rig.ancestry(top), *(rig.below(head)[1:] if "head" in roles else ())}
    shapes = [
        _capsules(placed.position(rig.parents[joint]), placed.position(joint), radius)
        for joint, radius in radii.items()
        if joint not in left_out
    ]
    # The zero pose's own up, turned with the head. A joint with a tip may be at the neck's base.
    up = unit(Placement(rig.zero_pose()).bone(top, head)[0])
    tips = [
        np.linalg.norm(placed.bone(head, tip)[0]) / 2
        for tip in rig.children[head]
        if not rig.names[tip]
    ]
    skull = placed.position(head) + placed.rotation(head).apply(max([0.07, *tips]) * up)
    shapes += [
        _capsules(placed.position(roles["chest"]), middle(placed, roles, "shoulder"), _NECK),
        _capsules(placed.position(head), skull, _NECK),
        _capsules(skull, skull, _HEAD),
    ]
    return np.stack(shapes, axis=1)
