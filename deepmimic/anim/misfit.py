"""Giving a good clip the steady errors of a poor capture, for a general policy to train on.

A skeleton that was fitted badly to its performer, or a pose keyed by hand, can stand off balance for a whole
take. A policy that has not met this keeps stepping after a pose that it cannot hold, instead of leaning a little.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import ROTATION, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import moved
from deepmimic.util.quaternions import to_rotations

# Means and standard deviations of a turn, in degrees about the forward, up and right axes. Most poor
# captures tip forwards and lift a heel. The lean is of the whole figure, about its feet.
LEAN = (0, 0, -2), (3, 0, 3.5)
JOINT_TURNS = {
    "chest": ((0, 0, 0), (5, 5, 8)),
    "hip": ((0, 0, 0), (2, 10, 2)),
    "ankle": ((0, 0, -3), (6, 10, 9)),
}
UPRIGHT = 0.5  # The cosine of the root's greatest lean. A figure that lies has no balance to lose.
HALVING_SPEED = 0.6  # m/s. Errors shrink with the pace, as they would lift a striding foot.


def misfitted(character: Character, motion: Motion, random: np.random.Generator) -> Motion:
    """With a random lean and random turns of joints. Its lowest point keeps its height in each frame."""
    poses, roots = motion.poses, to_rotations(motion.poses[:, 3:7])
    if motion.loops or roots.apply([0, 1, 0])[:, 1].min() < UPRIGHT:
        return motion
    speed = np.hypot(*np.diff(poses[:, 0:3:2], axis=0).T).sum() / motion.length
    size = np.radians(1) / (1 + (speed / HALVING_SPEED) ** 2)
    ahead = roots.apply([1, 0, 0]).mean(axis=0)
    facing = Rotation.from_rotvec([0, np.arctan2(-ahead[2], ahead[0]), 0])
    lean = facing.apply(size * random.normal(*LEAN))
    by, bodies = np.zeros((len(poses), character.velocity_size)), posed(character, poses).bodies
    by[:, :3], by[:, 3:6] = np.outer(poses[:, 1], np.cross(lean, [0, 1, 0])), lean
    for index, body in enumerate(character.bodies):
        kind, at = body.name.rpartition("_")[2], character.skeleton.velocity_index[index]
        if kind in JOINT_TURNS:
            by[:, at : at + 3] = size * random.normal(*JOINT_TURNS[kind])
        if kind == "ankle":  # The soles do not take part in the lean.
            turns = to_rotations(bodies[:, index, ROTATION : ROTATION + 4])
            by[:, at : at + 3] -= turns.apply(lean, inverse=True)
    changed = moved(character, poses, by)
    before, after = (body_heights(character, own).min(axis=1) for own in (poses, changed))
    changed[:, 1] += before - after
    return replace(motion, poses=changed)
