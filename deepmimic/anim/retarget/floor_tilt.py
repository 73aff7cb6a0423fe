"""Measuring which way gravity points in a capture whose axes are not level, such as a camera's."""

from typing import NamedTuple

import numpy as np
import scipy

from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import leg_length, middle, standing_frame
from deepmimic.anim.retarget.roles import SIDES, Roles
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

GRAVITY = 11.8  # In an adult's leg lengths per second squared.
_MASS_SHARES = {
    "hip": 0.36,
    "shoulder": 0.34,
    "knee": 0.15,
    "ankle": 0.06,
    "elbow": 0.06,
    "wrist": 0.03,
}
# The least tilt that is believed: by where the feet stand, by balance and soles, and by balance alone.
FLOOR_TILT, SOLE_TILT, BALANCE_TILT = np.radians([2, 7, 18])
RUNNING_LEAN = np.radians(14)  # How much more, where no travel tells a runner's lean from a tilt.


class Tilt(NamedTuple):
    """A floor's unit normal by the evidence that is believed, and by all of it. None is level."""

    normal: Array | None
    suspected: Array | None
    walked: bool  # The places where it stood confirm the tilt.


class _Stance(NamedTuple):
    ankles: Array  # (frames, 2, 3), in leg lengths.
    stands: Array  # (frames, 2)
    balance: Array  # The unit vector that is up, by how the mass lies over the feet.
    treadmill: bool


def _sole_normal(placed: Placement, roles: Roles, stances: Array) -> Array | None:
    """Up from the standing feet, if the rest pose shows how a foot stands."""
    standing = standing_frame(Placement(placed.rig.zero_pose()), roles)
    if standing is None:
        return None
    ups = [
        placed.rotation(roles[f"{side}_ankle"]).apply(standing.apply([0, 1, 0])) for side in SIDES
    ]
    return unit(np.stack(ups, axis=1)[stances].sum(axis=0))


def _stance(placed: Placement, roles: Roles) -> _Stance | None:
    leg, step = leg_length(placed, roles), placed.rig.frame_time
    hips, shoulders = (middle(placed, roles, part) / leg for part in ("hip", "shoulder"))
    weighted = [share * middle(placed, roles, part) for part, share in _MASS_SHARES.items()]
    centre = np.sum(weighted, 0) / leg
    ankles = placed.positions(roles[f"{side}_ankle"] for side in SIDES) / leg

    def rates(values: Array) -> Array:
        return np.gradient(smoothed(values, 0.015 / step), step, axis=0)

    velocity, trunk = rates(centre), unit(shoulders - hips)
    drops = np.einsum("fsi,fi->fs", hips[:, None] - ankles, trunk)
    forward = unit(np.cross(trunk, placed.bone(roles["left_hip"], roles["right_hip"])))
    moves = rates(ankles)
    speeds = np.linalg.norm(moves, axis=2)
    under = (drops > 0.45) & (drops.max(axis=1, keepdims=True) > 0.7)
    # On a treadmill a foot is still only at the ends of its stride, and stands while it goes back.
    backwards = -np.einsum("fsi,fi->fs", moves, forward)
    carried = under & (backwards > 0.5 * np.percentile(backwards, 85))
    treadmill = (
        np.linalg.norm(hips.std(axis=0)) < 0.3
        and np.median(speeds.min(axis=1)) > 0.3
        and carried.any(axis=1).mean() > 0.45
    )
    still = speeds < 0.3 + 0.2 * np.linalg.norm(velocity, axis=1, keepdims=True)
    stances = carried if treadmill else under & still
    if not stances.any():
        return None
    ahead = 0.04 * forward  # The weight is borne a little ahead of the ankles.
    offsets = ((centre - ahead)[:, None] - ankles) * stances[..., None]
    # Lying with straight legs passes for standing, so only the commonest posture counts.
    leans = unit(offsets.sum(axis=1))
    samples = leans[stances.any(axis=1)]
    samples = samples[:: 1 + len(samples) // 100]
    alike = leans @ samples.T > np.cos(np.radians(40))
    stances &= alike[:, [alike.sum(axis=0).argmax()]]
    if stances.any(axis=1).mean() < 0.1:
        return None
    lean = unit(offsets[stances].mean(axis=0))
    # A figure also leans into its turns and starts.
    acceleration = (velocity[-1] - velocity[0]) / (step * len(hips))
    return _Stance(ankles, stances, unit(lean - acceleration / GRAVITY), bool(treadmill))


def floor_tilt(placed: Placement, roles: Roles) -> Tilt:
    """In the placement's axes. A floor counts as level along any of them, or if nothing stands on it.

    A figure on its feet keeps its mass above them, and the places where it stands lie in a plane.
    """
    if not (stance := _stance(placed, roles)):
        return Tilt(None, None, False)
    ankles, stances, balance, treadmill = stance
    axis = np.sign(balance) * (np.arange(3) == np.abs(balance).argmax())
    places = ankles[stances] - ankles[stances].mean(axis=0)
    level_ways = scipy.linalg.null_space(balance[None])
    spreads, turn = np.linalg.eigh((places @ level_ways).T @ (places @ level_ways) / len(places))
    # Two directions along the ground. Only one that the feet spread along shows the floor's slope.
    ways, wide = (level_ways @ turn).T, (spreads > 0.3**2) & (not treadmill)
    slopes = (places @ balance) @ (places @ ways.T) / len(places) / np.maximum(spreads, 1e-9) * wide
    unevenness = np.percentile(np.abs(places @ (balance - slopes @ ways)), 80)
    if unevenness > 0.6:  # It crawls: its "heights" are its travel.
        return Tilt(None, None, False)

    # Along each direction, the angle by which the axis misses up: by the balance, and by the floor.
    leans = np.arcsin((ways @ axis).clip(-1, 1))
    tilts = leans + np.arctan(slopes)
    # A rise of a few centimetres is only a heel that lifts.
    level = wide & ((np.abs(tilts) < FLOOR_TILT) | (tilts**2 * spreads < 0.04**2))
    # On a hill or on stairs the floor slopes, but the figure does not lean with it.
    sloping = wide & ~level & (np.abs(slopes) < np.minimum(0.6 * np.abs(tilts), 0.3))
    sloping &= unevenness < 0.06
    angles = np.where(sloping, tilts, leans * ~level)
    unsure = ~level & ~sloping  # The directions for which there is only the balance.
    lean, seconds = np.linalg.norm(leans[unsure]), stances.any(axis=1).sum() * placed.rig.frame_time
    least = BALANCE_TILT if seconds > 0.9 else np.inf  # For a moment, anyone can be off balance.
    if np.linalg.norm(tilts[sloping]) > SOLE_TILT:
        least = FLOOR_TILT  # These axes were not levelled, so none is likelier than the measure.
    elif (soles := _sole_normal(placed, roles, stances)) is not None:
        off_balance = np.linalg.norm(ways[unsure] @ soles)
        if np.linalg.norm(ways[unsure] @ (soles - axis)) < 0.5 * off_balance:
            least = np.inf  # One who leans on a wall is off balance over level soles.
        elif off_balance < 0.5 * lean and unevenness < 0.06:
            # A short stay on the toes tips both the soles and the balance forwards.
            least = SOLE_TILT if wide.any() or stances.any(axis=1).mean() > 0.7 else BALANCE_TILT

    def normal(threshold: float) -> Array | None:
        kept = angles if lean > threshold else angles * sloping
        return unit(balance - np.tan(kept - leans) @ ways) if kept.any() else None

    slack = RUNNING_LEAN * treadmill
    return Tilt(normal(least + slack), normal(FLOOR_TILT + slack), bool(sloping.any()))
