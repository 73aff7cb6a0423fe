"""The scene's own memory for a group of lanes, and its lasting state.

Places on the ground are measured as the root's are: from the floor, and from where the action began.
"""

from typing import NamedTuple

import numpy as np

from deepmimic.env.engines.vector.model import MIDDLE, OFFSET, REACH, Model
from deepmimic.env.engines.vector.workspace import CACHE_POINTS
from deepmimic.env.scene.ball import BALL_COLUMNS
from deepmimic.env.scene.course import MAX_BOXES
from deepmimic.env.scene.courses import HALF
from deepmimic.util.arrays import Array
from deepmimic.util.lanes import WIDTH, allocate

# A shape meets its nearest few boxes, each in a slot. One more slot is the field's.
BOX_SLOTS = 3
SLOTS = BOX_SLOTS + 1
# `boxes`: the first columns of `Layout.boxes`, then 1 in the lanes that have one.
PRESENT = HALF + 3
# `caches`: up to four points, each a place on the body, a place on the ground and a normal.
ANCHOR, NORMAL, POINT_COLUMNS = 3, 6, 9
COUNT = CACHE_POINTS * POINT_COLUMNS
# `probes`: a point that is held against the field, and what lies under it.
PROBE, HEIGHT, SLOPE, TRIANGLE, GAP, PROBE_COLUMNS = 0, 3, 4, 7, 8, 9
MAX_PROBES = 6
HELD = BALL_COLUMNS  # `ball` has the columns of `Ball.state`, and this.


class SceneWork(NamedTuple):
    boxes: Array  # A row per shape and slot. The ball is the last shape.
    caches: Array
    probes: Array
    ball: Array


class SceneIndex(NamedTuple):
    """Plain numbers about the group."""

    envs: Array  # (lanes,)
    origins: Array  # (lanes, 2): X and Z at which the action began.
    used: Array  # (shapes + 1,): the most box slots that any lane fills.
    on_field: Array  # (shapes + 1,): whether any lane's is near it.
    chosen: Array  # (lanes, shapes + 1, BOX_SLOTS): the boxes' numbers, or -1.
    nearby: Array  # Room for one character's candidates.
    distances: Array  # (BOX_SLOTS,), while choosing.
    reach: float  # Metres from the root that no shape goes beyond.


class SceneState(NamedTuple):
    """A row per character."""

    caches: Array  # (batch, shapes, SLOTS, COUNT + 1)
    boxes: Array  # (batch, shapes, BOX_SLOTS): whose each cache is.
    ball: Array
    held: Array


class BallModel(NamedTuple):
    radius: float  # 0 if there is none.
    mass: float
    body: int  # That holds it,
    grip: Array  # at this point of its frame.
    collides: Array  # (shapes,)


def _reach(model: Model) -> float:
    lengths = np.linalg.norm(model.bodies[:, OFFSET : OFFSET + 3], axis=1) * (model.parent >= 0)
    for body in range(1, len(lengths)):
        lengths[body] += lengths[model.parent[body]]
    beyond = np.linalg.norm(model.shapes[:, MIDDLE : MIDDLE + 3], axis=1) + model.shapes[:, REACH]
    return float(np.max(lengths[model.link_body[model.shape_link]] + beyond))


def allocate_scene(model: Model) -> tuple[SceneWork, SceneIndex]:
    shapes = len(model.shapes) + 1
    work = SceneWork(
        allocate(shapes * SLOTS, PRESENT + 1),
        allocate(shapes * SLOTS, COUNT + 1),
        allocate(MAX_PROBES, PROBE_COLUMNS),
        allocate(1, HELD + 1),
    )
    return work, SceneIndex(
        np.zeros(WIDTH, np.int64),
        np.zeros((WIDTH, 2)),
        np.zeros(shapes, np.int64),
        np.zeros(shapes, bool),
        np.zeros((WIDTH, shapes, BOX_SLOTS), np.int64),
        np.zeros(MAX_BOXES, np.int64),
        np.zeros(BOX_SLOTS),
        _reach(model),
    )
