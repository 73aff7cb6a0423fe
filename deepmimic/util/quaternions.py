"""Tables of quaternions (w, x, y, z) as SciPy rotations, and back; and their Euler angles."""

import threading
import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from deepmimic.util.arrays import Array

# Threads that swap the warning filters at once would leave the wrong ones in place.
_FILTERS = threading.Lock()


def to_rotations(quaternions: ArrayLike) -> Rotation:
    return Rotation.from_quat(quaternions, scalar_first=True)


def to_quaternions(rotations: Rotation) -> Array:
    return rotations.as_quat(scalar_first=True)


def continuous(quaternions: Array) -> Array:
    """The same (frames, 4) rotations with no change of sign between frames, so that rows can be blended."""
    flips = np.sum(quaternions[1:] * quaternions[:-1], axis=1) < 0
    return quaternions * np.cumprod(np.r_[1, 1 - 2 * flips])[:, None]


def euler_angles(rotations: Rotation, order: str) -> Array:
    with _FILTERS, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Gimbal lock makes the angles ambiguous, not wrong.
        return rotations.as_euler(order)
