"""Smoothing and interpolating a table over time."""

import numpy as np
import scipy

from deepmimic.util.arrays import Array


def blurred(rows: Array, frames: float) -> Array:
    """By a Gaussian of that deviation. The ends keep their places and their speeds."""
    reach = min(int(4 * frames) + 1, len(rows) - 1)
    padded = np.pad(rows, [(reach, reach), (0, 0)], "reflect", reflect_type="odd")
    return scipy.ndimage.gaussian_filter1d(padded, frames, axis=0)[reach:-reach]


def smoothed(rows: Array, frames: float) -> Array:
    """By a Gaussian of that deviation. The first and the last row are taken to be held."""
    return scipy.ndimage.gaussian_filter1d(rows, frames, axis=0, mode="nearest")


def interpolated(times: Array, known_times: Array, rows: Array) -> Array:
    """(times, columns), straight between the known rows and held beyond them."""
    return np.transpose([np.interp(times, known_times, column) for column in rows.T])
