"""Planting feet: bending the legs so that a standing foot neither sinks, floats nor slides."""

from collections.abc import Iterable

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.ground_contact import SUPPORT_HEIGHT, lifted, stretches
from deepmimic.anim.kinematics import JOINT, State, clearances
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import BEND_SIGNS, UP, Frames, limb_frames
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.roles import LIMB_JOINTS, SIDES, Roles, limb
from deepmimic.anim.sliding import slip
from deepmimic.anim.stance import stands
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import interpolated, smoothed

MAX_SHIFT = 0.06  # Metres that a foot may be moved sideways. A longer slide was meant.
STILL_SPEED = 0.2  # m/s.
KNEE_BLUR = 0.03  # Seconds.
RELEASE_SECONDS = 0.15  # Over which a correction fades once the foot has lifted.
LASTING_SECONDS = 0.5  # A standing foot that hangs for so long brings the hips down.


def on_both_feet(placed: Placement, roles: Roles) -> Array:
    """(frames,): whether the source's feet are still, and reach down to one level. In metres, Y up.

    A character of other proportions can hang one of them in the air, in a wide stance or on its toes.
    """
    rig, lows, speeds = placed.rig, [], []
    for side in SIDES:
        ankle = roles[f"{side}_ankle"]
        lows.append(placed.positions(rig.below(ankle))[:, :, 1].min(axis=1))
        path = scipy.ndimage.gaussian_filter1d(
            placed.position(ankle), 0.05 / rig.frame_time, axis=0
        )
        speeds.append(np.linalg.norm(np.gradient(path, rig.frame_time, axis=0), axis=1))
    return stands(np.abs(lows[0] - lows[1]), np.max(speeds, axis=0), SUPPORT_HEIGHT, STILL_SPEED)


def foot_shifts(times: Array, heights: Array, slips: Array, planted: Array) -> Array:
    """Where one foot should move, in each frame."""
    shifts = np.zeros((len(times), 3))
    if planted.any():
        for stance in stretches(planted):
            drift = np.cumsum(slips[stance], axis=0)
            drift -= drift.mean(axis=0)
            # A foot on a treadmill, or in a clip that was pinned in place, is left to slide.
            if (most := np.linalg.norm(drift, axis=1).max()) < 2 * MAX_SHIFT:
                shifts[stance] = -drift * MAX_SHIFT / max(most, MAX_SHIFT)
        shifts[:, 1] = -heights
        nearest = scipy.ndimage.distance_transform_edt(
            ~planted, return_distances=False, return_indices=True
        )[0]
        fade = (1 - np.abs(times - times[nearest]) / RELEASE_SECONDS).clip(0, 1)
        shifts = interpolated(times, times[planted], shifts[planted]) * fade[:, None]
    shifts[:, 1] = np.maximum(shifts[:, 1], -heights)
    return shifts


def reaching_frames(
    hip: Array, knee: Array, ankle: Array, goal: Array, hinge: Array, blur: float
) -> tuple[Rotation, Rotation]:
    """Thigh and shin frames that put the ankle at `goal`, or as near as the leg allows. `blur` is in frames."""
    thigh, shin, span = (
        np.linalg.norm(bone, axis=1, keepdims=True)
        for bone in (knee - hip, ankle - knee, goal - hip)
    )
    old, new = (
        np.arccos(((reach**2 - thigh**2 - shin**2) / (2 * thigh * shin)).clip(-0.999, 1))
        for reach in (np.linalg.norm(ankle - hip, axis=1, keepdims=True), span)
    )
    # Near a straight leg a millimetre is degrees at the knee, which would snap.
    bend = old + smoothed(new - old, blur)
    line = unit(goal - hip)
    span = np.sqrt(thigh**2 + shin**2 + 2 * thigh * shin * np.cos(bend.clip(0, 3.1)))
    along = (thigh**2 - shin**2 + span**2) / (2 * span)
    upper = along * line + np.sqrt(np.maximum(thigh**2 - along**2, 0)) * unit(np.cross(hinge, line))
    return limb_frames(upper, span * line - upper, np.cross(line, np.cross(hinge, line)))


def reaching_limb(
    frames: Frames, side: str, kind: str, joints: Iterable[Array], goal: Array, frame_time: float
) -> Frames:
    """The frames of a "leg" or an "arm" that take its end to `goal`. `joints` are its three places now."""
    top, joint, end = joints
    upper, lower = (f"{side}_{part}" for part in LIMB_JOINTS[kind][:2])
    # An elbow is a knee that is turned round.
    turn = Rotation.from_rotvec(UP * (np.pi if BEND_SIGNS[kind] > 0 else 0.0))
    hinge = (frames[upper] * turn).apply([0, 0, 1])
    reached = reaching_frames(top, joint, end, goal, hinge, KNEE_BLUR / frame_time)
    return {upper: reached[0] * turn, lower: reached[1] * turn}


def _out_of_reach(hip: Array, knee: Array, ankle: Array, goal: Array) -> Array:
    """(frames,): the metres by which the hip must come down for the straight leg to reach `goal`."""
    length = np.linalg.norm(knee - hip, axis=1) + np.linalg.norm(ankle - knee, axis=1)
    x, y, z = (hip - goal).T
    return (y - np.sqrt(np.maximum(length**2 - x**2 - z**2, 0))).clip(0, MAX_SHIFT)


def planted_poses(
    fitter: PoseFitter,
    times: Array,
    hips: Array,
    frames: Frames,
    state: State,
    supports: Array,
    sway: Array | float = 0.0,
) -> Array:
    """(frames, pose size), with the feet on the ground where `supports` (frames, bodies) has them stand.

    `hips` is (frames, 3), in metres above a floor at Y = 0. They move by `sway` while the feet stay.
    `state` is the character as `hips` and `frames` pose it.
    """
    character, frames = fitter.character, dict(frames)
    heights = clearances(character.skeleton, state, np.arange(len(times)))
    legs, drop = {}, np.zeros(len(times))
    for side in SIDES:
        joints = limb(fitter.roles, side, "leg")
        if (foot := joints[2]) >= len(character.bodies) or not character.bodies[foot].shapes:
            continue
        hip, knee, ankle = (state.bodies[:, joint, JOINT : JOINT + 3] for joint in joints)
        goal = ankle + foot_shifts(
            times, heights[:, foot], slip(character, state, foot), supports[:, foot]
        )
        hip, knee, ankle = hip + sway, knee + sway, ankle + sway
        legs[side] = (hip, knee, ankle), goal
        drop = np.maximum(drop, supports[:, foot] * _out_of_reach(hip, knee, ankle, goal))
    # A heel that comes down a moment late is no reason to dip.
    drop = scipy.ndimage.grey_opening(drop, round(LASTING_SECONDS / times[1]) | 1)
    down = smoothed(drop, RELEASE_SECONDS / times[1])[:, None] * UP
    for side, (places, goal) in legs.items():
        lowered = (place - down for place in places)
        frames |= reaching_limb(frames, side, "leg", lowered, goal, times[1])
    return lifted(character, fitter.poses(hips + sway - down, frames))
