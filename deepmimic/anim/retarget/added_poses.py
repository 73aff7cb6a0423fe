"""Finding a calibration pose that was added to a take, with the frames that blend it in."""

import numpy as np

from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import leg_length, middle
from deepmimic.anim.retarget.roles import LIMBS, Roles, limb
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

# Radians from the first frame, within which a pose is held and beyond which a joint has left it.
HELD, LEFT = np.radians([2, 15])
# Seconds that a blend may take. An actor needs longer, and never starts at full speed.
EASED_BLEND, ABRUPT_BLEND = 0.25, 0.35
SEARCH_SECONDS = 30.0


def _limb_turns(rig: Rig, roles: Roles) -> Array:
    """(frames, limbs, 3, 3): each limb joint's rotation vector from frame 0, against the role above it."""
    placed, turns = Placement(rig), []
    for side, kind in LIMBS:
        joints = limb(roles, side, kind)
        for above, joint in zip(
            [roles["pelvis" if kind == "leg" else "chest"], *joints], joints, strict=False
        ):
            local = placed.rotation(above).inv() * placed.rotation(joint)
            turns.append((local * local[0].inv()).as_rotvec())
    return np.stack(turns, axis=1).reshape(rig.frames, len(LIMBS), 3, 3)


def _starts_in_rest_pose(rig: Rig, roles: Roles) -> bool:
    """Whether frame 0 is the rig's zero pose, or a T- or A-pose."""
    first = Placement(rig.select(slice(1)))
    limbs = [limb(roles, side, kind) for side, kind in LIMBS]
    rows = [rig.quaternions[joint][0] for joints in limbs for joint in joints[:2]]
    if to_rotations(rows).magnitude().max() < HELD:
        return True
    down = unit(middle(first, roles, "hip") - middle(first, roles, "shoulder"))[0]
    upper, lower = (
        np.array([unit(first.bone(*joints[at : at + 2]))[0] for joints in limbs]) for at in (0, 1)
    )
    legs, arms = np.split(np.degrees(np.arccos((upper @ down).clip(-1, 1))), 2)
    straight = np.sum(upper * lower, axis=1).min() > np.cos(np.radians(25))
    return bool(straight and legs.max() < 30 and arms.min() > 25 and np.ptp(arms) < 15)


def _blend_end(turns: Array, frame_time: float) -> int:
    """The first frame of the take proper, or 0 if the first pose is left as an actor would leave it."""
    away = np.linalg.norm(turns, axis=-1)
    held = int((away.max(axis=(1, 2)) > HELD).argmax()) - 1
    steps = np.diff(turns, axis=0)
    for end in range(held + 1, len(turns) - 1) if held >= 0 else []:
        count, left = end - held, away[end] > LEFT
        if count > 1 and count * frame_time > ABRUPT_BLEND:
            break
        if left.sum() < 2:
            continue
        # Each step as a share of the way from the pose to this frame. A blend moves all joints alike.
        shares = np.sum(steps[:, left] * turns[end, left], axis=-1) / away[end, left] ** 2
        if np.median(shares[end]) * count > 0.35:
            continue
        paces = np.median(shares[held:end], axis=1) * count
        abrupt, even = paces[0] > 0.7, np.ptp(paces) < 0.2
        # Arms that slow down, and then swing as fast again, are doing a jumping jack.
        later = np.percentile(np.abs(shares[end : end + round(1 / frame_time) + 1]), 90, axis=0)
        unlike = np.zeros_like(left)
        unlike[left] = even | (later * count < 0.5)
        quick = abrupt or count * frame_time <= EASED_BLEND
        if not quick or unlike.any(axis=1).sum() < 2:
            return 0
        # An eased blend ends in small steps, which show by how much each is shorter than the last.
        slowing = -np.diff(np.median(shares[end : end + count + 6], axis=1))
        return end if even else end + _jump_end(np.abs(slowing), count // 3 + 1, 3, 0.005)
    return 0


def _jump_end(steps: Array, most: int, ratio: float, least: float) -> int:
    """How many of the first steps, up to `most`, are `ratio` times longer than those that follow."""
    for count in range(min(most, len(steps) - 1), 0, -1):
        if steps[:count].min() > max(ratio * steps[count : count + 6].max(), least):
            return count
    return 0


def added_frames(rig: Rig, roles: Roles) -> int:
    """How many frames at the start are an added pose or blend from it. Reverse the rig for its end."""
    rig = rig.select(slice(round(SEARCH_SECONDS / rig.frame_time) + 8))
    placed, start = Placement(rig), 0
    if _starts_in_rest_pose(rig, roles):
        start = _blend_end(_limb_turns(rig, roles), rig.frame_time)
    points = placed.positions(roles.values())
    steps = np.linalg.norm(np.diff(points, axis=0), axis=2).max(axis=1) / leg_length(placed, roles)
    if not start:
        return _jump_end(steps, 1, 5, 0.1)
    # A filter that was run over the jump rings for a moment.
    return start + _jump_end(steps[start:], round(0.1 / rig.frame_time), 3, rig.frame_time)
