"""Mending a foot that a solver left turned further on its shin than an ankle can go."""

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from deepmimic.anim.glitches import Repair
from deepmimic.anim.ground_contact import stretches
from deepmimic.anim.retarget.canonical_frames import Frames
from deepmimic.anim.retarget.roles import SIDES, Roles

# From standing. A dancer's pointed foot is near the first; the bridge reaches out to the second.
IMPOSSIBLE, ORDINARY = np.radians([110, 60])


def bridge_turned_feet(frames: Frames, roles: Roles) -> tuple[Frames, list[Repair]]:
    """The frames with each such stretch interpolated on the shin, and what was replaced."""
    frames, repairs = dict(frames), []
    for side in SIDES:
        shin = frames[f"{side}_knee"]
        ankle = shin.inv() * frames[f"{side}_ankle"]
        angles = ankle.magnitude()
        parts = [part for part in stretches(angles > ORDINARY) if angles[part].max() > IMPOSSIBLE]
        good = np.ones(len(angles), bool)
        for part in parts:
            good[part] = False
        if parts and good.sum() > 1:
            known = np.flatnonzero(good)
            bridged: Rotation = Slerp(known, ankle[known])(
                np.arange(len(good)).clip(*known[[0, -1]])
            )
            frames[f"{side}_ankle"] = shin * bridged
            repairs += [Repair(roles[f"{side}_ankle"], part.start, part.stop - 1) for part in parts]
    return frames, repairs
