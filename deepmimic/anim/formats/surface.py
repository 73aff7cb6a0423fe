"""A mesh that a rig carries."""

from typing import NamedTuple

from deepmimic.util.arrays import Array

GREY = 0.6  # The colour of a mesh that has none, or whose colours were not asked for.


class Surface(NamedTuple):
    """One mesh of one material."""

    positions: Array  # (vertices, 3), in the space of `Placement(rig.zero_pose())`.
    joints: Array  # (vertices, slots): the rig's joints that each vertex follows.
    weights: Array  # (vertices, slots), summing to 1.
    triangles: Array  # (triangles, 3), anticlockwise from outside.
    colors: Array  # (vertices, 3), linear from 0 to 1.
    rigid: bool  # It has no skin and hangs from one joint, as a sword or a helmet does.
