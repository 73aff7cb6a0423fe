"""Smoothing a table over time."""

import numpy as np
import scipy

from deepmimic.util.arrays import Array


def blurred(rows: Array, frames: float) -> Array:
    """By a Gaussian of that deviation. The ends keep their places and their speeds."""
    reach = min(int(4 * frames) + 1, len(rows) - 1)
    padded = np.pad(rows, [(reach, reach), (0, 0)], "reflect", reflect_type="odd")
    return scipy.ndimage.gaussian_filter1d(padded, frames, axis=0)[reach:-reach]
