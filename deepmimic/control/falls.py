"""Telling from a character's state alone that it has fallen, and that it has come to rest."""

import numpy as np

from deepmimic.anim.pose_changes import axis_heights
from deepmimic.util.arrays import Array

FALLEN_HEIGHT, FALLEN_UPRIGHTNESS = 0.35, 0.2  # Against the reference's.
SETTLED_SPEED, MAX_LYING_SECONDS = 0.7, 2.5


def has_fallen(pose: Array, wanted: Array) -> bool:
    uprightness = np.dot(axis_heights(pose), axis_heights(wanted))
    return bool(wanted[1] - pose[1] > FALLEN_HEIGHT or uprightness < FALLEN_UPRIGHTNESS)


def has_settled(velocity: Array) -> bool:
    return bool(np.linalg.norm(velocity[:3]) < SETTLED_SPEED)
