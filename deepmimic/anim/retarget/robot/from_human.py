"""From a clip of the stock humanoid to one of a robot on two legs."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.editing import frame_rate, resample
from deepmimic.anim.ground_contact import find_support, rest_heights, standing_height
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import rest_bodies, unit
from deepmimic.anim.retarget.canonical_frames import UP, Frames
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.robot.fitting import RATE, Fitted, fit_robot, standing_shares
from deepmimic.anim.retarget.robot.limbs import Limbs
from deepmimic.anim.retarget.roles import SIDES
from deepmimic.util.arrays import Array

FEET = [f"{side}_ankle" for side in SIDES]
# A standing foot is laid flat below the first, and left alone beyond the second.
FLAT, TILTED = np.radians([12, 25])
STANCE_SHARE = 0.5  # How much of a robot's wider stance shows in its feet.


def _sole(character: Character, foot: int) -> Array:
    """The middle of its underside, in a foot's axes."""
    rest, welded = rest_bodies(character), np.equal(character.carriers, foot)
    middles = [
        rest[body, JOINT:CENTER] + body_axes(rest[body]) @ shape.position
        for body in np.flatnonzero(welded).tolist()
        for shape in character.bodies[body].shapes
        if character.meets_ground(body)
    ]
    point = np.mean(middles, axis=0)
    point[1] = rest_heights(character)[welded].min()
    return (point - rest[foot, JOINT:CENTER]) @ body_axes(rest[foot])


def _flattened(foot: Rotation, standing: Array) -> Rotation:
    up = foot.apply(UP)
    tilt = np.arccos(up[:, 1].clip(-1, 1))
    share = standing * np.interp(tilt, [FLAT, TILTED], [1, 0])
    return Rotation.from_rotvec(unit(np.cross(up, UP)) * (share * tilt)[:, None]) * foot


def hip_height(human: PoseFitter) -> float:
    """Metres above the soles."""
    return standing_height(human.character, human.roles["left_hip"])


def _human_places(human: PoseFitter, placed: Array, limbs: Limbs, frames: Frames) -> Array:
    """(frames, 3, 3): the hips and the two soles, at the robot's size."""
    character, feet = human.character, [human.roles[role] for role in FEET]
    rest, tops = rest_bodies(character), [human.roles[f"{side}_hip"] for side in SIDES]
    scale = limbs.hip_height / hip_height(human)
    wider = STANCE_SHARE * (np.ptp(limbs.feet[:, 2]) - scale * np.ptp(rest[feet, JOINT + 2]))
    places = [scale * placed[:, tops, JOINT:CENTER].mean(axis=1)]
    for foot, sign in zip(feet, (1, -1), strict=True):
        sole = placed[:, foot, JOINT:CENTER] + body_axes(placed[:, foot]) @ _sole(character, foot)
        places.append(scale * sole + frames["pelvis"].apply([0, 0, sign * wider / 2]))
    return np.stack(places, axis=1)


def fit_to_human(robot: Character, limbs: Limbs, human: PoseFitter, motion: Motion) -> Fitted:
    """`motion` is a grounded clip of `human`."""
    motion = resample(human.character, motion, min(frame_rate(motion), RATE))
    placed = posed(human.character, motion.poses).bodies
    planted = find_support(human.character, motion.times, motion.poses)[1]
    planted = planted[:, [human.roles[role] for role in FEET]]
    frames, standing = human.frames(placed), standing_shares(planted)
    frames |= {role: _flattened(frames[role], standing[:, row]) for row, role in enumerate(FEET)}
    places = _human_places(human, placed, limbs, frames)
    return fit_robot(robot, limbs, motion, frames, places, planted)
