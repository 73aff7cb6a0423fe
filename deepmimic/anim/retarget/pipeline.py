"""From a capture file, or another character's clip, to a clip for a character."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.editing import close_seam, frame_rate, resample
from deepmimic.anim.formats.rig import Placement, Rig, rig_of
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.canonical_frames import (
    UP,
    canonical_frames,
    frame_from,
    leg_length,
    level_soles,
    middle,
    standing_frame,
)
from deepmimic.anim.retarget.foot_planting import planted_poses
from deepmimic.anim.retarget.limb_search import (
    LIMBS,
    ROLES,
    Roles,
    find_roles,
    limb,
    read_mapping,
    sampled,
)
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.world_axes import AXES, facing, starts_posed, unit_name, up_axis
from deepmimic.util.errors import InputError


@dataclass(frozen=True)
class Overrides:
    """What is left as None is worked out."""

    mapping: Path | None = None
    up_axis: str | None = None
    facing: str | None = None
    scale: float | None = None  # Metres that the character travels per unit of the file.
    skip_first_frame: bool | None = None


def _joint_lines(rig: Rig, roles: Roles) -> list[str]:
    rows = {"trunk": [roles[role] for role in ROLES[:3] if role in roles]}
    rows |= {f"{side} {kind}": limb(roles, side, kind) for side, kind in LIMBS}
    return [f"{name}: {', '.join(map(rig.label, joints))}" for name, joints in rows.items()]


def _upright(axis: str) -> Rotation:
    return frame_from(AXES[axis], AXES["+x" if "z" in axis else "+z"]).inv()


def retarget(rig: Rig, character: Character, given: Overrides) -> tuple[Motion, list[str]]:
    """The clip, and lines that say what was concluded."""
    fitter, doubts = PoseFitter(character), list[str]()
    roles = find_roles(rig, read_mapping(given.mapping, rig) if given.mapping else {}, doubts)
    report = [
        f"frames: {rig.frames}, at {1 / rig.frame_time:.4g} a second",
        *_joint_lines(rig, roles),
    ]
    skip = starts_posed(rig, roles) if given.skip_first_frame is None else given.skip_first_frame
    if skip and rig.frames > 2:
        rig = rig.select(slice(1, None))
        report.append("first frame: left out, as a pose that is not part of the motion")

    glance = sampled(rig)
    leg, up = leg_length(glance, roles), given.up_axis or up_axis(glance, roles)
    scale, world = given.scale or fitter.leg_length / leg, _upright(up)
    if given.facing and given.facing[1] == up[1]:
        raise InputError(
            f"{rig.source}: --facing {given.facing} must be along the ground, but {up} is up"
        )
    placed = Placement(rig, world, scale)
    stands = standing_frame(Placement(rig.zero_pose()), roles) is not None
    frames = level_soles(
        placed, roles, canonical_frames(placed, roles), np.radians(8 if stands else 40)
    )
    hips = middle(placed, roles, "hip")
    forward = world.apply(AXES[given.facing]) if given.facing else facing(frames["pelvis"], hips)
    report += [
        f"units: {unit_name(leg)}. The leg is {leg:.4g} long, and one unit becomes {scale:.4g} m",
        f"up axis: {up}",
        "facing: ({:.2f}, {:.2f}, {:.2f}) becomes +x".format(
            *world.inv().apply(forward).round(2) + 0.0
        ),
        "rest pose: "
        + (
            "the zero pose" if stands else "the mean of the motion, as the zero pose does not stand"
        ),
    ]

    unturn = frame_from(UP, np.cross(forward, UP)).inv()
    hips = unturn.apply(hips - hips[0] * [1, 0, 1])
    if not np.abs(hips).max() < 1e5:
        raise InputError(
            f"{rig.source}: the hips travel over 100 km. Check the file, or give --scale."
        )
    times = np.arange(rig.frames) * rig.frame_time
    poses = planted_poses(
        fitter, times, hips, {role: unturn * frame for role, frame in frames.items()}
    )
    return Motion(rig.source, times, poses, loops=False), report + doubts


def rig_of_motion(character: Character, motion: Motion) -> Rig:
    """At the clip's mean frame rate, as a rig has only one."""
    even = resample(character, motion, frame_rate(motion))
    return replace(rig_of(character, even.poses, even.times[1]), source=motion.name)


def retarget_clip(
    motion: Motion, source: Character, character: Character, given: Overrides
) -> tuple[Motion, list[str]]:
    known = replace(
        given,
        up_axis=given.up_axis or "+y",
        facing=given.facing or "+x",
        skip_first_frame=bool(given.skip_first_frame),
    )
    result, report = retarget(rig_of_motion(source, motion), character, known)
    return close_seam(character, result) if motion.loops else result, report
