"""Comparing a robot's joint speeds with its motors' top speeds."""

from dataclasses import replace

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.motion import Motion
from deepmimic.util.arrays import Array

CLIP_SHARE = 0.75  # Of a motor's top speed. A policy needs the rest to make up for errors.
NOTABLE_CHANGE = 0.05  # Radians.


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


def slowed_joints(character: Character, motion: Motion) -> tuple[Motion, str]:
    """With no joint over CLIP_SHARE of its top speed, and words on any notable change.

    The clip keeps its timing, which its balance depends on. A joint that is too quick sets off earlier,
    arrives later and, if it must, swings less far.
    """
    limits = character.mechanics.column("speed_limit")[character.driven]
    reaches = np.outer(np.diff(motion.times), CLIP_SHARE * np.where(limits > 0, limits, np.inf))
    angles = motion.poses[:, 7:]
    if (np.abs(np.diff(angles, axis=0)) <= 1.001 * reaches).all():
        return motion, ""
    late, early = angles.copy(), angles.copy()[::-1]
    for own, steps in ((late, reaches), (early, reaches[::-1])):
        for frame, reach in enumerate(steps):
            own[frame + 1] = own[frame + 1].clip(own[frame] - reach, own[frame] + reach)
    slowed = (late + early[::-1]) / 2
    gaps = np.abs(slowed - angles)
    frame, joint = np.unravel_index(gaps.argmax(), gaps.shape)
    words = (
        f"{motion.name}: is too quick for the motors, so joints are held to {CLIP_SHARE:.0%} of their top "
        f"speeds. That moves {character.mechanics.links[character.driven[joint]].joint_name} by "
        f"{gaps.max():.2f} rad at {motion.times[frame]:.2f} s."
    )
    poses = np.c_[motion.poses[:, :7], slowed]
    return replace(motion, poses=poses), words if gaps.max() > NOTABLE_CHANGE else ""


def target_leads(character: Character, rate: int) -> Array:
    """(joints,): the seconds by which targets run ahead of the motion.

    Half an action, as a target holds for a whole one; and Kd / Kp more, which cancels the damping.
    """
    driven = [character.bodies[index] for index in character.driven]
    leads = [body.damping / body.stiffness if body.stiffness else 0.0 for body in driven]
    return np.add(leads, 0.5 / rate)
