"""Mending a foot, a head or a leg that a solver left turned further than a body can turn it."""

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from deepmimic.anim.glitches import Repair
from deepmimic.anim.ground_contact import stretches
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import UP, Frames
from deepmimic.anim.retarget.roles import SIDES, Roles

# Each part's parent, the degrees from standing that are impossible, and those out to which a bridge reaches.
# A dancer's pointed foot, and a head that is thrown back in a flip, come near the first.
_LIMITS = {f"{side}_ankle": (f"{side}_knee", 110, 60) for side in SIDES} | {
    "head": ("chest", 135, 80)
}
USUAL_TWIST = np.radians(20)  # The most that a foot stays turned about its shin for a whole take.
_SLIGHT, _CLEAR = np.radians(
    [35, 60]
)  # Bends between which a knee comes to show the way it points.


def bridge_turned_parts(frames: Frames, roles: Roles) -> tuple[Frames, list[Repair]]:
    """The frames with each such stretch interpolated on the part's parent, and what was replaced."""
    frames, repairs = dict(frames), []
    for role, (parent, impossible, ordinary) in _LIMITS.items():
        turns = frames[parent].inv() * frames[role]
        angles = np.degrees(turns.magnitude())
        parts = [part for part in stretches(angles > ordinary) if angles[part].max() > impossible]
        if not parts:
            continue
        good = np.ones(len(angles), bool)
        for part in parts:
            good[part] = False
        known, frames[role] = np.flatnonzero(good), frames[parent]
        if len(known) > 1:  # Otherwise nothing is known of it, and it is held straight.
            bridged = Slerp(known, turns[known])(np.arange(len(good)).clip(*known[[0, -1]]))
            frames[role] = frames[parent] * bridged
        repairs += [Repair(roles[role], part.start, part.stop - 1) for part in parts]
    return frames, repairs


def untwisted_legs(frames: Frames) -> Frames:
    """With each knee pointing nearly as its foot does. The hips and the feet stay as they are.

    A knee that was fitted too far to one side looks bent sideways, and a hinge would turn the whole leg to follow.
    """
    frames = dict(frames)
    for side in SIDES:
        thigh, shin, foot = (frames[f"{side}_{part}"] for part in ("hip", "knee", "ankle"))
        bends = (thigh.inv() * shin).magnitude()
        if (slight := bends < _SLIGHT).mean() < 0.5:
            continue
        _, y, _, w = (shin.inv() * foot)[slight].as_quat(canonical=True).T
        twist = np.median(2 * np.arctan2(y, w))
        angles = np.interp(
            bends, [_SLIGHT, _CLEAR], [twist - twist.clip(-USUAL_TWIST, USUAL_TWIST), 0]
        )
        turn = Rotation.from_rotvec(unit(thigh.apply(UP) + shin.apply(UP)) * angles[:, None])
        frames[f"{side}_hip"], frames[f"{side}_knee"] = turn * thigh, turn * shin
    return frames
