"""The pose error of a motion that keeps its own time."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from deepmimic.anim.kinematics import CENTER, State
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel


@kernel
def _cheapest_path(costs: Array, totals: Array, lengths: Array) -> None:
    for row in range(costs.shape[0]):
        for column in range(costs.shape[1]):
            best, length = (np.inf, 0) if row or column else (0.0, 0)
            for up, left in ((1, 1), (1, 0), (0, 1)):
                if row >= up and column >= left and totals[row - up, column - left] < best:
                    best, length = totals[row - up, column - left], lengths[row - up, column - left]
            totals[row, column], lengths[row, column] = best + costs[row, column], length + 1


def warped_distance(first: Array, second: Array) -> float:
    """The mean distance between the points of two motions, (frames, points, 3), after dynamic time warping."""
    costs = (
        sum(cdist(first[:, point], second[:, point]) for point in range(first.shape[1]))
        / first.shape[1]
    )
    totals, lengths = np.zeros_like(costs), np.zeros(np.shape(costs), np.int64)
    _cheapest_path(np.asarray(costs), totals, lengths)
    return float(totals[-1, -1] / lengths[-1, -1])


def body_places(state: State, ids: Array) -> Array:
    """(ids, bodies, 3): centres from the root, in heading axes."""
    roots = state.pose[ids]
    forward = Rotation.from_quat(roots[:, 3:7], scalar_first=True).apply([1, 0, 0])
    unturn = Rotation.from_rotvec(
        np.outer(np.arctan2(forward[:, 2], forward[:, 0]), [0, 1, 0])
    ).as_matrix()
    return (state.bodies[ids, :, CENTER : CENTER + 3] - roots[:, None, :3]) @ unturn.transpose(
        0, 2, 1
    )
