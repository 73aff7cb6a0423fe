"""Takes that loop: telling them, repeating them, and closing a result as its source closes."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.live.timeline import smoothstep
from deepmimic.anim.pose_changes import changes, moved
from deepmimic.anim.retarget.canonical_frames import middle
from deepmimic.anim.retarget.pipeline import Alignment
from deepmimic.simulation.travel import LEVEL, carrier, hips_path, moved_along, root_bone
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations
from deepmimic.util.smoothing import interpolated

MAX_SEAM = 0.035  # Metres between the joints' last places and their first, on average.
MOVING_SPEED = 0.15  # m/s, likewise.


def _postures(alignment: Alignment) -> Array:
    """(4, joints, 3): the first two frames and the last two, with the hips over the origin."""
    rig = alignment.rig.select(np.array([0, 1, -2, -1]))
    placed = alignment.place(rig)
    hips = middle(placed, alignment.joints, "hip") * LEVEL
    return placed.positions(alignment.joints.values()) - hips[:, None]


def cycle_frames(alignment: Alignment) -> int:
    """Of one cycle, or 0 if it is no loop. Its last frame may be the first again, or the one before that."""
    first, _, earlier, last = _postures(alignment)
    again, before = (
        np.linalg.norm(end - first, axis=1).mean() for end in (last, 2 * last - earlier)
    )
    if min(again, before) > MAX_SEAM or alignment.rig.frames < 4:
        return 0
    return alignment.rig.frames - int(again <= before)


def moves_at_seam(alignment: Alignment) -> bool:
    steps = np.linalg.norm(np.diff(_postures(alignment), axis=0)[::2], axis=2).mean(axis=1)
    return bool(steps.min() > MOVING_SPEED * alignment.rig.frame_time)


def repeated(alignment: Alignment, cycle: int, frames: Array) -> Rig:
    """Those frames of the endless loop, which may be before its start. It goes on travelling."""
    rig, path = alignment.rig, hips_path(alignment)
    stride = (
        path[-1] - path[0] + (path[1] - path[0] + path[-1] - path[-2]) / 2 * (cycle == rig.frames)
    )
    # The take's own last frame stays, as it may differ a little from its first.
    turns = np.where(frames == rig.frames - 1, 0, frames // cycle)
    endless = replace(rig.select(frames - turns * cycle), start=rig.start)
    if np.linalg.norm(stride) < MAX_SEAM:
        return endless
    return moved_along(alignment, endless, root_bone(alignment), np.outer(turns, stride))


def closed_poses(character: Character, poses: Array, wanted: Array, ends: Array) -> Array:
    """Changed little by little, so as to differ from `wanted` alike at the two rows `ends`."""
    rows = np.arange(len(poses))
    first, last = interpolated(ends, rows, changes(character, wanted, poses))
    by = np.outer(smoothstep((rows - ends[0]) / (ends[1] - ends[0])), first - last)
    by[:, 0:3:2] -= first[0:3:2]  # It starts where its source does, wherever the run-up took it.
    return moved(character, poses, by)


def closed_like(alignment: Alignment, result: Rig, source: Rig) -> Rig:
    """With each joint's change from first frame to last made the source's, little by little."""
    shares = smoothstep(np.linspace(0, 1, result.frames))[:, None]
    quaternions, translations = list(result.quaternions), list(result.translations)
    for joint, (own, wanted) in enumerate(zip(quaternions, source.quaternions, strict=True)):
        if len(own) > 1:
            turns, (first, last) = to_rotations(own), to_rotations(wanted[[0, -1]])
            gap = (turns[-1].inv() * turns[0] * first.inv() * last).as_rotvec()
            quaternions[joint] = to_quaternions(turns * Rotation.from_rotvec(shares * gap))
    joint = carrier(alignment)
    own, wanted = translations[joint], source.translations[joint]
    translations[joint] = own + shares * (wanted[-1] - wanted[0] - own[-1] + own[0])
    return replace(result, quaternions=quaternions, translations=translations)
