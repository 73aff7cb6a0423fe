"""A rig's travel over the floor: measuring it, and giving it more or less."""

from dataclasses import replace

import numpy as np
import scipy

from deepmimic.anim.character import Character
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.retarget.canonical_frames import UP, middle
from deepmimic.anim.retarget.grounding import UPRIGHT
from deepmimic.anim.retarget.pipeline import Alignment
from deepmimic.anim.retarget.rig_posing import pelvis_joints
from deepmimic.anim.retarget.roles import SIDES
from deepmimic.anim.sliding import TOUCHING, slide_velocities
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import blurred

LEVEL = np.array([1.0, 0.0, 1.0])
SWAY_BLUR = 0.3  # Seconds. The hips' quicker sway is no travel.
# A take is on a treadmill if its feet slide at this many m/s, twice as fast as its hips go, and mostly one way.
TREADMILL_SPEED, ONE_WAY = 0.2, 0.6
LONGEST_STRIDE = 0.8  # Seconds off the floor. One who is up for longer jumps.
LEAST_SPEED, LEAST_WAY = 0.3, 0.8  # m/s and metres, from which travel is checked against the feet.
EXCESS = 0.05, 0.35  # The shares of the travel between which a slide is taken for a fault.


def hips_path(alignment: Alignment, rig: Rig | None = None) -> Array:
    """(frames, 3) along the floor, in the clip's axes and metres, as all travel here is."""
    return middle(alignment.place(rig), alignment.joints, "hip") * LEVEL


def steady_path(alignment: Alignment, rig: Rig | None = None) -> Array:
    """The same from its start, without the sway."""
    path = blurred(hips_path(alignment, rig), SWAY_BLUR / alignment.rig.frame_time)
    return path - path[0]


def carrier(alignment: Alignment) -> int:
    """The joint that takes up how the simulated hips differ from the source's."""
    return pelvis_joints(alignment.place(), alignment.joints)[1]


def root_bone(alignment: Alignment) -> int:
    """The joint that has the take's root motion, or that a game would look for it on."""
    placed, line = alignment.place(), alignment.rig.ancestry(carrier(alignment))
    travelling = (
        joint for joint in line if np.ptp(placed.position(joint) * LEVEL, axis=0).max() > 1e-3
    )
    first = next(travelling, line[-1])
    return line[-2] if first == line[-1] and alignment.rig.binding and line[:-1] else first


def moved_along(alignment: Alignment, rig: Rig, joint: int, travel: Array) -> Rig:
    """With that joint, and all that hangs from it, moved by (frames, 3)."""
    translations = list(rig.translations)
    unturn = alignment.place(rig).rotation(rig.parents[joint]).inv()
    translations[joint] = translations[joint] + unturn.apply(travel) / alignment.scale
    return replace(rig, translations=translations)


def in_place(alignment: Alignment, rig: Rig, loops: bool) -> Rig:
    """Without its travel. A root bone comes to rest, and a loop keeps its changes of speed."""
    if (root := root_bone(alignment)) != (joint := carrier(alignment)):
        path = alignment.place(rig).position(root) * LEVEL
        rig = moved_along(alignment, rig, root, path[0] - path)
    path = steady_path(alignment, rig)
    if loops:
        path = np.linspace(0, path[-1], len(path))
    return moved_along(alignment, rig, joint, -path)


def treadmill_travel(
    character: Character, alignment: Alignment, poses: Array, steady: bool
) -> Array | None:
    """(frames, 3) that would keep the standing feet in place, if the take steps on the spot."""
    times = alignment.rig.times
    landings = times[body_heights(character, poses).min(axis=1) < TOUCHING]
    if np.diff(np.r_[0, landings, times[-1]]).max() > LONGEST_STRIDE:
        return None
    slides = slide_velocities(character, times, poses)
    speed = np.linalg.norm(mean := slides.mean(axis=0))
    own = np.linalg.norm(steady_path(alignment)[-1]) / times[-1]
    if speed < max(TREADMILL_SPEED, 2 * own, ONE_WAY * np.linalg.norm(slides, axis=1).mean()):
        return None
    if steady:
        return -np.outer(times, mean)
    return -scipy.integrate.cumulative_trapezoid(slides, times, axis=0, initial=0)


def excess_travel(alignment: Alignment) -> float:
    """The share of its travel for which the rig's own standing feet slide along, if that is a fault."""
    placed, rig = alignment.place(), alignment.rig
    pace = np.gradient(steady_path(alignment), rig.frame_time, axis=0)
    speeds = np.linalg.norm(pace, axis=1)
    joints = [own for side in SIDES for own in rig.below(alignment.joints[f"{side}_ankle"])]
    places = blurred(placed.positions(joints).reshape(rig.frames, -1), 0.02 / rig.frame_time)
    moves = np.gradient(places, rig.frame_time, axis=0).reshape(rig.frames, -1, 3)
    # Of each foot's joints, those that neither rise nor sink are on the floor, if they are slow as well.
    along = np.einsum("fji,fi->fj", moves, pace) / np.maximum(speeds, LEAST_SPEED)[:, None] ** 2
    standing = (
        (np.abs(along) < 0.5) & (np.abs(moves[:, :, 1]) < 0.1) & (speeds > LEAST_SPEED)[:, None]
    )
    standing &= alignment.parts["pelvis"].apply(UP)[:, 1:2] > UPRIGHT
    if (
        standing.any(axis=1).sum() * rig.frame_time < 0.5
        or np.linalg.norm(np.ptp(hips_path(alignment), axis=0)) < LEAST_WAY
    ):
        return 0.0
    low, share, high = np.percentile(along[standing], (25, 50, 75))
    is_fault = EXCESS[0] < abs(share) < EXCESS[1] and low * high > 0
    return float(share) if is_fault else 0.0
