"""The poses that the character is to follow, at the heights that the take means."""

import numpy as np
import scipy

from deepmimic.anim.ground_contact import SUPPORT_HEIGHT, SUPPORT_SPEED, body_heights
from deepmimic.anim.kinematics import JOINT, posed
from deepmimic.anim.retarget.back_to_rig import FLOOR_SNAP, Footing, footing_of, hand_lifts
from deepmimic.anim.retarget.canonical_frames import UP, middle
from deepmimic.anim.retarget.foot_planting import planted_poses, reaching_limb
from deepmimic.anim.retarget.grounding import PLATFORM_HEIGHT, UPRIGHT
from deepmimic.anim.retarget.pipeline import Retargeted
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.roles import SIDES, limb
from deepmimic.anim.retarget.soles import FEET, HANDS, NEAR, PARTS, across_flights, lowest_but_hands
from deepmimic.anim.stance import stands
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

# A figure floats if it does not come down for that many seconds. From that many metres up, it is meant to.
FLOATING_SECONDS, MAX_FLOATING = 0.6, 0.09
FLAT, STILL_SPEED, STANDING_SHARE = 0.95, 0.03, 0.3  # A cosine, m/s in height, and of the take.
# Of the figure's height. A mesh is brought out of the floor by that much. From twice as deep,
# as in a roll, that would change the take, so it is left there.
MENDED_DEPTH = 0.016
DEPTH = 1.0  # Metres from a swimmer down to the floor.


def _skins_floor(footing: Footing, lows: Array) -> float:
    """The file's zero, unless the figure plainly stands elsewhere or swims below it."""
    alignment, lowest = footing.alignment, lowest_but_hands(lows)
    hips = middle(alignment.place(), alignment.joints, "hip")[:, 1]
    upright = alignment.parts["pelvis"].apply(UP)[:, 1] > UPRIGHT
    # One who lies may be deep in the floor with a big head or a cape.
    submerged = np.where(upright, lows[:, FEET].min(axis=1) < -2 * FLOOR_SNAP, hips < 0)
    if lowest.min() < FLOOR_SNAP and submerged.mean() < 0.5:
        return 0.0
    usual = float(np.percentile(lowest, 20))
    tilts = np.transpose([alignment.parts[role].apply(UP)[:, 1] for role in PARTS[FEET]])
    rising = np.abs(np.gradient(lows[:, FEET], alignment.rig.frame_time, axis=0))
    planted = stands(lows[:, FEET], rising, usual + SUPPORT_HEIGHT, STILL_SPEED) & (tilts > FLAT)
    thighs = np.max([alignment.parts[f"{side}_hip"].apply(UP)[:, 1] for side in SIDES], axis=0)
    if (planted.any(axis=1) & (thighs > UPRIGHT)).mean() > STANDING_SHARE:
        return usual
    return 0.0 if usual > 0 else float(lowest.min() - DEPTH)


def _floating(clearances: Array, frame_time: float) -> Array:
    """(frames,): how far a figure hovers where it should stand. Jumps are shorter, and platforms higher."""
    span = min(round(FLOATING_SECONDS / frame_time), len(clearances)) | 1
    lasting = scipy.ndimage.grey_opening(clearances.clip(0), span)
    longer = scipy.ndimage.maximum_filter1d(clearances, span)
    hovering = across_flights(lasting, longer < MAX_FLOATING, frame_time)
    return np.minimum(smoothed(hovering, span / 6), clearances.clip(0))


def _by_skin(fitter: PoseFitter, footing: Footing) -> tuple[Footing, Array]:
    """The character clears the floor by as much as the mesh does."""
    alignment, soles, character = footing.alignment, footing.soles, fitter.character
    rig, placed = alignment.rig, alignment.place()
    lows = soles.lowest(rig)
    footing = footing._replace(floor=_skins_floor(footing, lows))
    depths = scipy.ndimage.maximum_filter1d(footing.floor - lows, 3, axis=0).clip(0)
    sunk = np.clip(2 * (depths - MENDED_DEPTH * soles.height), 0, depths)
    footing, lows = footing._replace(sunk=sunk), lows - footing.floor + sunk
    hips = middle(placed, alignment.joints, "hip") - footing.shift - soles.rise * UP
    poses = fitter.poses(hips, alignment.parts)
    own = soles.by_part(body_heights(character, poses))
    lowest = lowest_but_hands(lows)
    floating = _floating(lowest, rig.frame_time)
    footing = footing._replace(floating=float(floating.mean()))
    near = lowest - floating < NEAR
    # Where the mesh rests on its hands as well, arms of another length bend to suit.
    on_others = np.delete(lows, HANDS, axis=1).min(axis=1) - lowest < NEAR
    own_lowest = np.where(on_others, np.delete(own, HANDS, axis=1).min(axis=1), own.min(axis=1))
    lift = across_flights(lowest.clip(0) - own_lowest, near, rig.frame_time) - floating
    supports = np.zeros((rig.frames, len(character.bodies)), bool)
    for role, heights in zip(PARTS[FEET], lows[:, FEET].T - floating, strict=True):
        foot = placed.positions(rig.below(alignment.joints[role]))
        speeds = np.linalg.norm(np.gradient(foot, rig.frame_time, axis=0), axis=2).min(axis=1)
        supports[:, fitter.roles[role]] = stands(heights, speeds, SUPPORT_HEIGHT / 2, SUPPORT_SPEED)
    hips, frames = hips + np.outer(lift, UP), dict(alignment.parts)
    joints = posed(character, poses).bodies[:, :, JOINT : JOINT + 3].swapaxes(0, 1)
    for side, heights, wanted in zip(
        SIDES, own[:, HANDS].T + lift, lows[:, HANDS].T - floating, strict=True
    ):
        if (rise := hand_lifts(heights, wanted.clip(0), rig.frame_time)).any():
            arm = joints[limb(fitter.roles, side, "arm")]
            frames |= reaching_limb(
                frames, side, "arm", arm, arm[2] + np.outer(rise, UP), rig.frame_time
            )
    state = posed(fitter.character, fitter.poses(hips, frames))
    return footing, planted_poses(fitter, rig.times, hips, frames, state, supports)


def standing_poses(fitter: PoseFitter, fitted: Retargeted, flat: bool) -> tuple[Footing, Array]:
    """Over a floor at zero, with any platforms at their heights unless it is to be `flat`.

    A skin says where the floor is. A bare skeleton does not, so the importer's judgement holds.
    """
    footing = footing_of(fitter, fitted)
    if flat:
        return footing, fitted.motion.poses
    if footing.soles.from_skin:
        return _by_skin(fitter, footing)
    poses = fitted.motion.poses.copy()
    # Under half a platform's least height, it is the capture's drift.
    heights = fitted.alignment.flattened
    poses[:, 1] += np.clip(2 * heights - PLATFORM_HEIGHT, 0, heights)
    return footing, poses
