"""Measures of an imported take."""

import numpy as np

from deepmimic.anim.poses import joint_rotations

PLAIN_LINES = 10  # Of a report with no repair and no doubt.


def top_speed(character, motion):
    turns = joint_rotations(character, motion.poses)
    return max((turn[:-1].inv() * turn[1:]).magnitude().max() for turn in turns) / motion.times[1]


def travel(motion):
    return np.linalg.norm((motion.poses[-1] - motion.poses[0])[[0, 2]])
