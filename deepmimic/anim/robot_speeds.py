"""Comparing a robot's joint speeds with its motors' top speeds."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.util.arrays import Array


def over_speed(character: Character, speeds: Array) -> str:
    """Words for the joint that is farthest over its limit in (frames, driven) rad/s, or none if none is."""
    limits = character.mechanics.column("speed_limit")[character.driven]
    peaks = np.abs(speeds).max(0)
    shares = peaks / np.where(limits > 0, limits, np.inf)
    if shares[worst := shares.argmax()] <= 1:
        return ""
    name = character.mechanics.links[character.driven[worst]].joint_name
    others = np.sum(shares > 1) - 1
    words = f"{name} reaches {peaks[worst]:.3g} rad/s, over its speed limit of {limits[worst]:g}"
    return f"{words}, and {others} more of the joints pass theirs" if others else words
