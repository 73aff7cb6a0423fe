"""The rows of features that motion generators write, turned back into joints."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.poses import unit
from deepmimic.util.arrays import Array

# Numbers in a row: HumanML3D's, MotionStreamer's and Motion-X's.
HUMAN_ML, MOTION_STREAMER, MOTION_X = 263, 272, 322
FEATURE_RATES = {HUMAN_ML: 20, MOTION_STREAMER: 30, MOTION_X: 30}


def _along_path(headings: Rotation, steps: Array, local: Array) -> Array:
    """(frames, 22, 3) places, from those about the root's point on the ground and its steps in the world."""
    return np.cumsum(steps, axis=0)[:, None] + local @ headings.as_matrix().mT


def positions_of_human_ml(features: Array) -> Array:
    """(frames, 22, 3). The columns are half the turn, the ground step, the height, and 21 joints from there."""
    headings = Rotation.from_rotvec(np.outer(np.r_[0, np.cumsum(features[:-1, 0])], [0, -2, 0]))
    steps = np.vstack([np.zeros(3), np.insert(features[:-1, 1:3], 1, 0, axis=1)])
    local = np.hstack([np.outer(features[:, 3], [0, 1, 0]), features[:, 4:67]]).reshape(-1, 22, 3)
    return _along_path(headings, headings.apply(steps), local)


def positions_of_motion_streamer(features: Array) -> Array:
    """(frames, 22, 3). The columns are the ground step, two rows of the turn's matrix, and 22 joints.

    The step and the turn are those from the frame before, and the step is in that frame's heading.
    """
    first_row = unit(features[:, 2:5])
    yaws = np.cumsum(np.arctan2(first_row[:, 2], first_row[:, 0]))
    headings = Rotation.from_rotvec(np.outer(yaws, [0, -1, 0]))
    earlier = headings[np.r_[0, : len(features) - 1]]
    steps = earlier.apply(np.insert(features[:, :2], 1, 0, axis=1))
    return _along_path(headings, steps, features[:, 8:74].reshape(-1, 22, 3))


def parameters_of_motion_x(features: Array) -> tuple[Array, Array]:
    """SMPL-X's (frames, 66) rotation vectors and (frames, 3) travel. The rest is hands, face and shape."""
    return features[:, :66], features[:, 309:312]
