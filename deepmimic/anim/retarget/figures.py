"""Putting a character's motion on a rig that it did not come from, as a new take."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.formats.registry import read_figure
from deepmimic.anim.formats.rig import AXES, Placement, Rig
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.back_to_rig import Footing, on_rig
from deepmimic.anim.retarget.canonical_frames import UP, standing_frame
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import Alignment, retarget
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.soles import Soles
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


def rest_heading(alignment: Alignment) -> float | None:
    """In the clip's axes, if the rest pose stands."""
    rest = standing_frame(Placement(alignment.rig.zero_pose()), alignment.joints)
    if rest is None or (alignment.rotation * rest).apply(UP)[1] < 0.9:
        return None
    x, _, z = (alignment.rotation * rest).apply(AXES["+x"])
    return float(np.arctan2(-z, x))


def figure_footing(
    path: Path,
    fitter: PoseFitter,
    frame_time: float,
    take: str,
    heading: float,
    origin: Array,
    mapping: Path | None = None,
) -> Footing:
    """Of a file's rest pose, which then has that `heading` in the clip's world, and the clip's `origin`."""
    figure = replace(read_figure(path), frame_time=frame_time, take=take)
    given = Overrides(mapping=mapping).keeping("first_frame", "last_frame", "glitches", "tilt")
    fitted = retarget(figure, fitter.character, given, None, as_it_is=True).alignment
    if (own := rest_heading(fitted)) is None:
        raise InputError(f"{path}: to take another rig's motion, its rest pose must stand upright")
    turn = Rotation.from_rotvec(UP * (heading - own))
    rotation = turn * fitted.rotation
    alignment = fitted._replace(
        rotation=rotation,
        origin=rotation.inv().apply(origin) / fitted.scale,
        parts={role: turn * frame for role, frame in fitted.parts.items()},
    )
    return Footing(alignment, Soles(fitter, alignment), 0.0)


def clip_on_figure(
    character: Character,
    motion: Motion,
    path: Path,
    take: str,
    mapping: Path | None = None,
    floor: float = 0.0,
) -> Rig:
    """For a clip with evenly spaced frames, over a level floor at that height in the character's metres."""
    fitter, count = PoseFitter(character), len(motion.times)
    footing = figure_footing(path, fitter, float(motion.times[1]), take, 0.0, np.zeros(3), mapping)
    footing = footing._replace(floor=floor)
    grounds = np.zeros((count, len(character.bodies)))
    return replace(on_rig(fitter, footing, motion.poses, np.zeros(count, int), grounds), start=0.0)
