"""How a clip meets the ground: where its floor is, and which bodies it rests on."""

import numpy as np
import scipy

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import CENTER, JOINT, clearances, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import rest_bodies, zero_pose
from deepmimic.anim.stance import stands
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

# A body bears weight if it is this near the floor and no faster than this, in metres and m/s.
SUPPORT_HEIGHT, SUPPORT_SPEED = 0.04, 0.45
FLOOR_SECONDS = 3.0  # The span over which the floor's height is judged, as captures drift.
# Higher up, it bears weight if it stays slower than this for this long, in m/s and seconds...
PLATFORM_SPEED, PLATFORM_SECONDS = 0.3, 0.1
# ...unless the centre of mass gains downward speed at this many m/s², as atop a jump.
FALLING = 1.5
# An animator draws that top out for up to so many seconds. A body comes to it from so many metres below.
HANG_SECONDS, HANG_RISE = 0.5, 0.06


def body_heights(character: Character, poses: Array) -> Array:
    """(poses, bodies): the height of each body's lowest point, in metres."""
    return clearances(character.skeleton, posed(character, poses), np.arange(len(poses)))


def rest_heights(character: Character) -> Array:
    """(bodies,): the same at the zero pose."""
    return body_heights(character, zero_pose(character)[None])[0]


def standing_height(character: Character, body: int) -> float:
    """Metres from the soles up to a body's joint, at the zero pose."""
    return float(rest_bodies(character)[body, JOINT + 1] - rest_heights(character).min())


def lifted(character: Character, poses: Array) -> Array:
    """With each pose that is in the ground raised out of it."""
    poses = poses.copy()
    poses[:, 1] -= body_heights(character, poses).min(axis=1).clip(None, 0)
    return poses


def stretches(flags: Array) -> list[slice]:
    """The runs of frames in which a (frames,) flag is set."""
    return [part for (part,) in scipy.ndimage.find_objects(scipy.ndimage.label(flags)[0])]


def _rates(values: Array, times: Array) -> Array:
    blur = 0.015 * (len(times) - 1) / times[-1]
    smooth = smoothed(values, blur)
    return np.gradient(smooth, times, axis=0)


def resting_bodies(character: Character, times: Array, poses: Array) -> Array:
    """(poses, bodies): whether a body is among the lowest and bears weight, at whatever height."""
    state = posed(character, poses)
    heights = clearances(character.skeleton, state, np.arange(len(poses)))
    moves = _rates(state.bodies[:, :, CENTER : CENTER + 3], times)
    rising = moves[:, :, 1] @ character.skeleton.mass_share
    speeds, low = np.linalg.norm(moves, axis=2), heights.min(axis=1, keepdims=True) + SUPPORT_HEIGHT
    resting = stands(heights, speeds, low, PLATFORM_SPEED + 0.1 * speeds[:, :1])
    resting &= np.abs(moves[:, :, 1]) < PLATFORM_SPEED
    for part in stretches(resting.any(axis=1)):
        seconds = times[part][-1] - times[part][0]
        # A support is reached from above.
        body, first = heights[part.start].argmin(), part.start
        earlier = heights[np.searchsorted(times, times[first] - 0.2) : first + 1, body]
        hangs = seconds < HANG_SECONDS and earlier[-1] > max(
            earlier.max() - 0.005, earlier.min() + HANG_RISE
        )
        falls = rising[part][0] - rising[part][-1] > FALLING * seconds
        if seconds < PLATFORM_SECONDS - 1e-3 or falls or hangs:
            resting[part] = False
    return resting


def find_support(character: Character, times: Array, poses: Array) -> tuple[Array, Array]:
    """The (poses,) lift in metres that puts each on the ground, and (poses, bodies) which then stand on it.

    In flight the lift runs straight from take-off to landing, so jumps keep their arcs.
    """
    rate, state = (len(times) - 1) / times[-1], posed(character, poses)
    heights = clearances(character.skeleton, state, np.arange(len(poses)))
    lowest = heights.min(axis=1)
    floor = scipy.ndimage.percentile_filter(
        lowest, 25, min(round(FLOOR_SECONDS * rate) + 1, len(lowest))
    )
    resting = resting_bodies(character, times, poses)
    moves = _rates(state.bodies[:, :, CENTER : CENTER + 3], times)
    # Beside a platform the floor is judged too high, and would take in a foot that is only paused.
    low = np.minimum(floor, lowest + SUPPORT_HEIGHT)[:, None] + SUPPORT_HEIGHT
    # Feet of another size slip in proportion to the pace.
    limit = SUPPORT_SPEED + 0.2 * np.linalg.norm(moves[:, :1], axis=2)
    supports = stands(heights, np.linalg.norm(moves, axis=2), low, limit)
    if supports.any(axis=1).mean() < 0.15:  # On a treadmill nothing is ever still.
        supports = stands(heights, np.abs(moves[:, :, 1]), low, SUPPORT_SPEED)
    supports |= resting
    standing = supports.any(axis=1)
    lift = -np.interp(times, times[standing], lowest[standing]) if standing.any() else -floor
    lift = smoothed(np.maximum(lift, -lowest), 0.04 * rate)
    return lift, supports


def permitted_contacts(character: Character, motions: list[Motion]) -> Array:
    """Per body, whether the clips bring it near enough to the ground that a touch is no fall."""
    heights = [
        body_heights(character, motion.poses[:: 1 + len(motion.poses) // 20_000])
        for motion in motions
    ]
    # Against each clip's own lowest point, so that one which floats still gets feet.
    heights = [rows - max(rows.min(), 0) for rows in heights]
    lowest = np.min([rows.min(axis=0) for rows in heights], axis=0)
    # Near is a share of the body's height when standing: a head at 30 cm is down, but a shin is not.
    standing = rest_heights(character)
    near = lowest < 0.025 + 0.25 * np.nan_to_num(standing - standing.min(), posinf=0)
    return near | near[0]  # Once the root is down, anything may touch.
