"""The primitive that stands in for a robot's collision mesh or cylinder."""

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Shape
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

FLAT = 1.6  # A mesh that is this many times as wide as it is thick becomes a box.
# So does one with a flat side, such as a foot with its ankle: within this share of its thickness
# of a long side of its box, it covers this share of that side.
SIDE_DEPTH, SIDE_COVER = 0.01, 0.75
LEAST_SIZE = 1e-3  # Metres.


def quaternion(rotation: Rotation) -> tuple[float, ...]:
    """(w, x, y, z), with w not negative."""
    return tuple(rotation.as_quat(canonical=True, scalar_first=True).tolist())


def _has_flat_side(points: Array) -> bool:
    """`points` are in the axes of their box, which is longest along Y."""
    sizes = np.ptp(points, axis=0)
    for normal, plane in ((0, [1, 2]), (2, [0, 1])):
        least = SIDE_COVER * sizes[plane].prod()
        for heights in (points[:, normal], -points[:, normal]):
            side = points[heights <= heights.min() + SIDE_DEPTH * sizes[normal]][:, plane]
            if len(side) < 3 or np.ptp(side, axis=0).prod() < least:
                continue
            if scipy.spatial.ConvexHull(side, qhull_options="QJ").volume > least:
                return True
    return False


def fitted_shape(points: Array) -> Shape:
    """For (count, 3) vertices: the box around a flat or flat-sided mesh, or else a capsule inside that box.

    The box lies along the mesh's own axes, which keeps a sole level, unless a turned one is far smaller.
    """
    principal = np.linalg.eigh(np.cov(points.T, bias=True))[1]
    volumes = [np.ptp(points @ axes, axis=0).prod() for axes in (np.eye(3), principal)]
    axes = principal if volumes[1] < 0.6 * volumes[0] else np.eye(3)
    # A capsule lies along Y.
    axes = axes[:, np.ptp(points @ axes, axis=0).argsort(kind="stable")[[0, 2, 1]]]
    axes[:, 0] *= np.linalg.det(axes)
    low, high = (points @ axes).min(axis=0), (points @ axes).max(axis=0)
    thick, long, wide = np.maximum((high - low) / 2, LEAST_SIZE).tolist()
    place = tuple((axes @ (low + high) / 2).tolist()), quaternion(Rotation.from_matrix(axes))
    if wide > FLAT * thick or _has_flat_side(points @ axes):
        return Shape("box", 0.0, (thick, long, wide), *place)
    return Shape("capsule", thick, (0.0, long - thick, 0.0), *place)


def cylinder_shape(radius: float, reach: float) -> Shape:
    """The capsule or, for a disc, the box that it fills. It runs `reach` metres each way along Y."""
    if reach > radius:
        return Shape("capsule", radius, (0.0, reach - radius, 0.0))
    return Shape("box", 0.0, (radius, reach, radius))


def moved(shape: Shape, position: Array, rotation: Rotation) -> Shape:
    """The shape as seen from a frame in which its own has that placement."""
    return Shape(
        shape.kind,
        shape.radius,
        shape.half_extents,
        tuple((position + rotation.apply(shape.position)).tolist()),
        quaternion(rotation * to_rotations(shape.rotation)),
    )
