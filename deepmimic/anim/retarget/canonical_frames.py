"""A humanoid's motion in a form that no longer depends on its rig's rest pose or joint axes.

Each part gets a frame that is the identity when the figure stands straight with its arms down,
facing +X with +Y up and +Z to its right. Limbs take theirs from joint positions alone.
"""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.roles import LIMB_JOINTS, LIMBS, SIDES, Roles, limb
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

Frames = dict[str, Rotation]  # By role. A limb's bones go by the joints that they hang from.
UP = np.array([0.0, 1.0, 0.0])
# Which way about its Z axis a limb's middle joint bends.
BEND_SIGNS = {"leg": -1.0, "arm": 1.0}
# Between these bends, a limb's own plane takes over from its usual hinge axis.
_STRAIGHT, _BENT = np.radians([8, 35])
_OVERSTRETCHED = np.radians(65)  # The furthest that a joint is taken to go past straight.
_ALIKE = np.cos(np.radians(4))
_TWIST_BLUR = 0.06  # Seconds.


def frame_from(up: Array, right: Array) -> Rotation:
    """Y along `up`, and Z as near to `right` as that allows."""
    up, forward = unit(up), unit(np.cross(up, right))
    matrices = np.stack([forward, up, np.cross(forward, up)], axis=-1)
    matrices[np.linalg.det(matrices) < 0.5] = np.eye(3)
    return Rotation.from_matrix(matrices)


def middle(placed: Placement, roles: Roles, part: str) -> Array:
    """(frames, 3): half-way between the left and the right joint, such as the "hip"."""
    return (placed.position(roles[f"right_{part}"]) + placed.position(roles[f"left_{part}"])) / 2


def _leg_bones(placed: Placement, roles: Roles) -> list[Array]:
    legs = (itertools.pairwise(limb(roles, side, "leg")) for side in SIDES)
    return [placed.bone(*bone) for leg in legs for bone in leg]


def leg_length(placed: Placement, roles: Roles) -> float:
    """Thigh plus shin, in the placement's units."""
    bones = _leg_bones(placed, roles)
    return float(sum(np.median(np.linalg.norm(bone, axis=1)) for bone in bones) / 2)


def _across(placed: Placement, roles: Roles, part: str) -> Array:
    return placed.bone(roles[f"left_{part}"], roles[f"right_{part}"])


def _trunk(placed: Placement, roles: Roles) -> Array:
    return middle(placed, roles, "shoulder") - middle(placed, roles, "hip")


def standing_frame(rest: Placement, roles: Roles) -> Rotation | None:
    """The figure's frame in a one-frame pose, or None if that is not a standing pose."""
    up, right = unit(_trunk(rest, roles))[0], unit(_across(rest, roles, "hip"))[0]
    legs = [unit(bone)[0] for bone in _leg_bones(rest, roles)]
    shoulders = unit(_across(rest, roles, "shoulder"))[0]
    if max(leg @ up for leg in legs) > -0.7 or abs(up @ right) > 0.3 or shoulders @ right < 0.9:
        return None
    # A scene without a bind pose rests in some frame of its take, and then seldom with its legs alike.
    images = [leg - 2 * (leg @ right) * right for leg in legs[2:]]
    if rest.rig.binding and min(map(np.dot, legs[:2], images)) < _ALIKE:
        return None
    # Rigs are built upright along an axis, though their spines curve.
    nearest = np.round(up * 0.53)
    return frame_from(nearest if nearest.any() else up, right)


def _attached(turns: Rotation, up: Array, right: Array) -> Rotation:
    """The frame fixed in a joint whose axes are, on average, the given ones."""
    return turns * frame_from(*(turns.inv().apply(unit(axis)).mean(axis=0) for axis in (up, right)))


def limb_frames(upper: Array, lower: Array, hinge: Array) -> tuple[Rotation, Rotation]:
    """Two bones' frames from their (..., 3) directions: Y back along each, and Z towards `hinge`."""
    return frame_from(-upper, hinge), frame_from(-lower, hinge)


def _usual_hinge(normals: Array, bends: Array, guess: Array) -> Array:
    """The (3,) axis about which a limb bends in most frames. Inputs are per frame, in one bone's axes."""
    trust = ((bends - _STRAIGHT) / (_BENT - _STRAIGHT)).clip(0, 1)[:, None]
    usual = unit((normals * trust + 0.003 * guess).mean(axis=0))
    # A joint that is overstretched for most of a take says nothing of its true side.
    backwards = bends.max() < _OVERSTRETCHED and usual @ guess.mean(axis=0) < -0.7
    return -usual if backwards else usual


def _hinge_axes(
    upper: Array, lower: Array, carrier: Rotation, sign: float, guess: Array, frame_time: float
) -> Array:
    """Across the limb's plane. A nearly straight limb has none, and keeps the axis that it usually has."""
    normals = sign * np.cross(upper, lower)
    bends = np.arccos(np.sum(upper * lower, axis=1).clip(-1, 1))
    own = carrier.inv().apply(normals)
    usual = carrier.apply(_usual_hinge(own, bends, carrier.inv().apply(unit(guess))))
    sideways = unit(np.cross(upper, usual))
    usual = np.cross(sideways, upper)
    twists = np.arctan2(np.sum(normals * sideways, axis=1), np.sum(normals * usual, axis=1))
    trust = ((bends - _STRAIGHT) / (_BENT - _STRAIGHT)).clip(0, 1)
    # A limb can change sides only by passing through straight, so each bend is judged as a whole.
    ends = (trust[1:] * trust[:-1] == 0) | (np.sum(own[1:] * own[:-1], axis=1) < 0)
    for bend in np.split(np.arange(len(bends)), np.flatnonzero(ends) + 1):
        if trust[bend[0]]:
            angles = np.unwrap(twists[bend])
            mean = np.average(angles, weights=trust[bend])
            # A joint that is overstretched has not turned its limb round.
            overstretched = bends[bend].max() < _OVERSTRETCHED and np.cos(mean) < -0.3
            period = np.pi if overstretched else 2 * np.pi
            twists[bend] = angles - period * np.round(mean / period)
    # A limb may straighten in one frame, but is not to spin back to its usual axis as fast.
    blurred = smoothed(trust * twists, _TWIST_BLUR / frame_time)
    twists = (trust * twists + (1 - trust) * blurred)[:, None]
    return np.cos(twists) * usual + np.sin(twists) * sideways


def canonical_frames(placed: Placement, roles: Roles) -> Frames:
    """The rotation of the trunk's parts, the limbs' bones and the feet in each frame, in the placement's axes."""
    rig, frames = placed.rig, {}
    rest, trunk = Placement(rig.zero_pose()), _trunk(placed, roles)
    standing = standing_frame(rest, roles)
    for role, part in (("pelvis", "hip"), ("chest", "shoulder"), ("head", "shoulder")):
        turns = placed.rotation(roles.get(role, roles["chest"]))
        frames[role] = (
            _attached(turns, trunk, _across(placed, roles, part))
            if standing is None
            else turns * standing
        )
    for side, kind in LIMBS:
        top, joint, end = limb(roles, side, kind)
        upper, lower = unit(placed.bone(top, joint)), unit(placed.bone(joint, end))
        forward, _, right = (
            frames["pelvis" if kind == "leg" else "chest"].as_matrix().transpose(2, 0, 1)
        )
        guess = right if kind == "leg" else np.cross(upper, forward) + 0.1 * right
        carrier = placed.rotation(top)
        if kind == "arm" and standing is not None:
            # Elbows bend forwards from the rest pose, wherever the arm has gone since.
            guess = carrier.apply(np.cross(rest.bone(top, joint)[0], standing.apply([1, 0, 0])))
        hinge = _hinge_axes(upper, lower, carrier, BEND_SIGNS[kind], guess, rig.frame_time)
        names = (f"{side}_{part}" for part in LIMB_JOINTS[kind][:2])
        frames.update(zip(names, limb_frames(upper, lower, hinge), strict=True))
        if kind == "leg":
            turns = placed.rotation(end)
            if standing is None:
                frames[f"{side}_ankle"] = _attached(turns, -lower, hinge)
            else:
                # A leg that is splayed at rest takes its foot with it.
                _, down, out = standing.inv().apply(rest.bone(top, end)[0])
                splay = Rotation.from_rotvec([-np.arctan2(out, -down), 0, 0])
                frames[f"{side}_ankle"] = turns * standing * splay
    return frames


def level_soles(placed: Placement, roles: Roles, frames: Frames, most: float) -> Frames:
    """Tilt each foot by a fixed angle, up to `most` radians, so that it is flat when its heel is down.

    `placed` is in metres with Y up.
    """
    levelled = dict(frames)
    for side in SIDES:
        ankle, foot = placed.position(roles[f"{side}_ankle"]), frames[f"{side}_ankle"]
        down = ankle[:, 1] < np.percentile(ankle[:, 1], 10) + 0.01
        down &= frames[f"{side}_knee"].apply(UP)[:, 1] > 0.8
        if down.any():
            up = np.median(foot[down].inv().apply(UP), axis=0)
            axis = np.cross(UP, up)
            angle = np.arctan2(np.linalg.norm(axis), up[1])
            if angle < 3 * most:  # Any further, and the foot is not standing at all.
                tilt = Rotation.from_rotvec(unit(axis) * min(angle, most))
                levelled[f"{side}_ankle"] = foot * tilt
    return levelled
