"""From a simulation at the policy's rate to the frames of the source's rig."""

from dataclasses import replace

import numpy as np
import scipy

from deepmimic.anim.character import Character
from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.kinematics import ROTATION, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import poses_from_world, unit
from deepmimic.anim.retarget.back_to_rig import OnRig, on_rig
from deepmimic.anim.retarget.canonical_frames import middle
from deepmimic.anim.retarget.rig_posing import pelvis_joints
from deepmimic.anim.retarget.roles import Roles
from deepmimic.anim.rig_editing import spliced
from deepmimic.simulation.source import Source
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import continuous, to_quaternions, to_rotations
from deepmimic.util.smoothing import blurred

BLURS = (0.015, 0.024, 0.034, 0.046, 0.06)  # Seconds. The least that will do is taken.
UPPER_BLUR = 2.5  # Times that.
TRAVEL_BLUR = 0.15  # Seconds. The hips' quicker sway stays in a take that is pinned in place.
MAX_JUDGED_FRAMES = 5000
ROUGHNESS_SHARE = 0.95  # Of the source's, which it should stay under.


def _smooth_poses(character: Character, motion: Motion, blur: float, times: Array) -> Array:
    poses = motion.poses.copy()
    spans = [slice(at, at + 4) for at in character.quaternion_starts.values()]
    for span in spans:
        poses[:, span] = continuous(poses[:, span])
    spline = scipy.interpolate.CubicSpline(motion.times, blurred(poses, blur / motion.times[1]))
    poses = spline(times)
    for span in spans:
        poses[:, span] = unit(poses[:, span])
    return poses


def _with_calm_upper_body(
    character: Character, poses: Array, reference: Array, frames: float
) -> Array:
    """With the bodies above the hips at their turn from `reference`, blurred over that many frames.

    The policy balances with them, and shakes them more than an actor does.
    """
    own, wanted = (
        posed(character, rows).bodies[:, :, ROTATION : ROTATION + 4] for rows in (poses, reference)
    )
    turns, upper = {}, {character.body_id("chest")}
    for index, body in enumerate(character.bodies):
        turns[index] = to_rotations(own[:, index])
        if index in upper or body.parent in upper:
            upper.add(index)
            usual = to_rotations(wanted[:, index])
            change = continuous(to_quaternions(turns[index] * usual.inv()))
            turns[index] = to_rotations(blurred(change, frames)) * usual
    return poses_from_world(character, poses[:, :3], turns)


def _roughness(rig: Rig, roles: Roles) -> Array:
    """The mean acceleration and jerk of the joints that have roles, and of all, in the rig's units and frames."""
    placed = Placement(rig.select(slice(MAX_JUDGED_FRAMES)))
    places = placed.positions(range(len(rig.names)))
    sizes = np.array(
        [np.linalg.norm(np.diff(places, order, axis=0), axis=2).mean(axis=0) for order in (2, 3)]
    )
    return np.r_[sizes[:, list(roles.values())].mean(axis=1), sizes.mean(axis=1)]


def _without_travel(source: Source, rig: Rig) -> Rig:
    """With the hips brought back over the source's, by the joint that carried them away."""
    alignment = source.fitted.alignment
    own, wanted = (Placement(one, alignment.rotation) for one in (rig, alignment.rig))
    gaps = middle(own, alignment.joints, "hip") - middle(wanted, alignment.joints, "hip")
    gaps = blurred(gaps * [1, 0, 1], TRAVEL_BLUR / rig.frame_time)
    carrier = pelvis_joints(Placement(alignment.rig, scale=alignment.scale), alignment.joints)[1]
    translations = list(rig.translations)
    unturn = own.rotation(rig.parents[carrier]).inv()
    translations[carrier] = translations[carrier] - unturn.apply(gaps)
    return replace(rig, translations=translations)


def finished_rig(
    character: Character,
    source: Source,
    motion: Motion,
    calm_until: float,
    fell_at: float | None,
    in_place: bool,
) -> OnRig:
    """With all of the file's frames. For its first `calm_until` seconds, it should be as smooth as the source."""
    fitted, alignment = source.fitted, source.fitted.alignment
    times, step = fitted.motion.times, alignment.rig.frame_time
    calm = slice(max(int(np.searchsorted(times, calm_until, "right")), 4))
    most = (
        ROUGHNESS_SHARE * _roughness(alignment.rig.select(calm), alignment.joints)
        if len(times) > 3
        else None
    )
    shown = np.arange(len(times))
    # One who has fallen climbs no further.
    reached = len(times) if fell_at is None else np.searchsorted(times, fell_at)
    levels = alignment.flattened[shown.clip(0, reached)]
    for blur in BLURS:
        poses, reference = (
            _smooth_poses(character, own, blur, times) for own in (motion, fitted.motion)
        )
        poses = _with_calm_upper_body(character, poses, reference, UPPER_BLUR * blur / step)
        rig, floor = on_rig(character, fitted, poses, shown, levels, blur)
        if most is None or (_roughness(rig.select(calm), alignment.joints) <= most).all():
            break
    if in_place and source.was_in_place:
        rig = _without_travel(source, rig)
    return OnRig(spliced(source.rig, rig, alignment.frames.start), floor)
