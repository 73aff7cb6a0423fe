"""What the contacts with terrain need: memory for a group of lanes, and each row's lasting points.

Places on the ground are measured as the first root's are: from the floor, and from where the action began.
"""

from typing import NamedTuple

import numpy as np

from deepmimic.physics.engines.vector.collision.anchored_points import COUNT
from deepmimic.physics.engines.vector.forest import MIDDLE, OFFSET, REACH, Forest, body_roots
from deepmimic.physics.terrain.course import MAX_BOXES
from deepmimic.physics.terrain.courses import HALF, Layout
from deepmimic.util.arrays import Array
from deepmimic.util.lanes import WIDTH, allocate

# A shape meets its nearest few boxes, each in a slot. One more slot is the field's.
BOX_SLOTS = 3
SLOTS = BOX_SLOTS + 1
# `Group.boxes`: the first columns of `Layout.boxes`, then 1 in the lanes that have one.
PRESENT = HALF + 3
# `Group.probes`: a point that is held against the field, and what lies under it.
PROBE, HEIGHT, SLOPE, TRIANGLE, GAP, PROBE_COLUMNS = 0, 3, 4, 7, 8, 9
MAX_PROBES = 6


class Group(NamedTuple):
    boxes: Array  # This and the next two are in lanes. The first two have a row per shape and slot.
    caches: Array
    probes: Array
    origins: Array  # (lanes, 2): X and Z at which the action began.
    used: Array  # (shapes,): the most box slots that any lane fills.
    on_field: Array  # (shapes,): whether any lane's is near it.
    chosen: Array  # (lanes, shapes, BOX_SLOTS): the boxes' numbers, or -1.
    nearby: Array  # Room for one tree's candidates.
    distances: Array  # (BOX_SLOTS,), while choosing.


class TerrainMemory(NamedTuple):
    layout: Layout
    group: Group
    shape_root: Array
    reaches: Array  # For each root: the metres from it that no shape goes beyond.
    caches: Array  # (batch, shapes, SLOTS, COUNT + 1)
    boxes: Array  # (batch, shapes, BOX_SLOTS): whose each cache is.

    def forget(self, ids: Array) -> None:
        self.boxes[ids], self.caches[ids, :, BOX_SLOTS, COUNT] = -1, 0


def build_terrain_memory(forest: Forest, layout: Layout, size: int) -> TerrainMemory:
    shapes, owners, roots = (
        len(forest.shapes),
        forest.link_body[forest.shape_link],
        body_roots(forest),
    )
    lengths, reaches = np.zeros((2, len(roots)))
    for body in np.flatnonzero(roots != np.arange(len(roots))):
        lengths[body] = lengths[forest.parent[body]] + np.linalg.norm(
            forest.bodies[body, OFFSET : OFFSET + 3]
        )
    beyond = np.linalg.norm(forest.shapes[:, MIDDLE : MIDDLE + 3], axis=1) + forest.shapes[:, REACH]
    np.maximum.at(reaches, roots[owners], lengths[owners] + beyond)
    group = Group(
        allocate(shapes * SLOTS, PRESENT + 1),
        allocate(shapes * SLOTS, COUNT + 1),
        allocate(MAX_PROBES, PROBE_COLUMNS),
        np.zeros((WIDTH, 2)),
        np.zeros(shapes, np.int64),
        np.zeros(shapes, bool),
        np.zeros((WIDTH, shapes, BOX_SLOTS), np.int64),
        np.zeros(MAX_BOXES, np.int64),
        np.zeros(BOX_SLOTS),
    )
    caches = np.zeros((size, shapes, SLOTS, COUNT + 1), np.float32)
    return TerrainMemory(
        layout, group, roots[owners], reaches, caches, np.full((size, shapes, BOX_SLOTS), -1)
    )
