"""Poses at other times, and as smooth as their take."""

import numpy as np
import scipy

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import JOINT, ROTATION, posed
from deepmimic.anim.poses import poses_from_world, unit
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import continuous, to_rotations
from deepmimic.util.smoothing import blurred, smoothed

BLURS = (
    0.9,
    1.8,
    3.6,
)  # In actions. They part a motion into bands, from a tremor to a wobble, and the rest.
LAST_BLURS, JERK_SHARE = (
    (0, 0.45, 0.6, 0.75),
    1.0,
)  # The least is taken that leaves that share of the jerk.
SPAN = 2.5  # Actions over which each of those is measured.


def splined(character: Character, times: Array, poses: Array, wanted: Array) -> Array:
    """At the times `wanted`. Straight lines between frames would cut the peaks of speed."""
    poses = poses.copy()
    spans = [slice(at, at + 4) for at in character.quaternion_starts.values()]
    for span in spans:
        poses[:, span] = continuous(poses[:, span])
    poses = scipy.interpolate.CubicSpline(times, poses)(wanted.clip(times[0], times[-1]))
    for span in spans:
        poses[:, span] = unit(poses[:, span])
    return poses


def _slower(rows: Array, blur: float) -> Array:
    """Giving back a blur of what the blur took leaves far less of a smooth motion in the bands."""
    return blurred(2 * rows - blurred(rows, blur), blur)


def _calmed(rows: Array, wanted: Array, lively: Array) -> Array:
    own, takes = ([table, *(_slower(table, blur) for blur in BLURS)] for table in (rows, wanted))
    calm = own[-1]
    for band in range(len(BLURS)):
        detail, takes_detail = (tables[band] - tables[band + 1] for tables in (own, takes))
        power, allowed = (smoothed((part**2).sum(axis=1), SPAN) for part in (detail, takes_detail))
        shares = smoothed((allowed / (power + 1e-16)).clip(0, 1), 1.0)
        calm = calm + np.maximum(shares, lively * (1 if band else 0.6))[:, None] * detail
    return calm


def _jerk(character: Character, poses: Array, lively: Array) -> float:
    joints = posed(character, poses).bodies[:, :, JOINT : JOINT + 3]
    return float(np.linalg.norm(np.diff(joints, 3, axis=0), axis=2).sum(axis=1) @ (1 - lively[3:]))


def calmed(character: Character, poses: Array, wanted: Array, lively: Array) -> Array:
    """With each body blurred wherever it shakes more than in `wanted`, unless that frame is `lively`.

    The policy balances by small, quick moves that no actor makes. One blur for all would soften a punch
    as well. Nothing of `wanted` enters the result: it only says how much of the simulation is kept.
    """
    own, takes = (
        posed(character, rows).bodies[:, :, ROTATION : ROTATION + 4] for rows in (poses, wanted)
    )
    tables = [_calmed(poses[:, :3], wanted[:, :3], lively)] + [
        _calmed(continuous(own[:, body]), continuous(takes[:, body]), lively)
        for body in range(own.shape[1])
    ]
    most, calm = JERK_SHARE * _jerk(character, wanted, lively), 1 - lively[:, None]
    # What is left in each body may still add up at a hand or a foot.
    for blur in LAST_BLURS:
        root, *turns = (
            rows + calm * (blurred(rows, blur) - rows) if blur else rows for rows in tables
        )
        poses = poses_from_world(character, root, dict(enumerate(map(to_rotations, turns))))
        if _jerk(character, poses, lively) <= most:
            break
    return poses
