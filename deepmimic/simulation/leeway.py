"""How far automatic assist lets the character stray before it helps."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from deepmimic.anim.retarget.soles import Soles
from deepmimic.simulation.cycles import moves_at_seam
from deepmimic.simulation.plan import RATE
from deepmimic.simulation.source import Source
from deepmimic.util.arrays import Array


class Leeway(NamedTuple):
    """In metres."""

    pose: float
    height: float
    # The path may be left by the first number and a share of the way so far, up to the last.
    path: float
    path_share: float
    most_path: float
    # That the quickest body must keep, when it is at its quickest for a second either way.
    speed_share: float


CLOSE, LOOSE = Leeway(0.04, 0.035, 0.07, 0.06, 0.3, 0.9), Leeway(0.18, 0.22, 0.4, 0.1, 0.7, 0.0)
# The policy does not see a seat or a step, so it must be led onto it from that many metres away.
ON_BOXES, NEAR_BOXES = CLOSE._replace(path=0.05, most_path=0.05, speed_share=0.0), (0.5, 1.2)
MAX_LOOP_SECONDS, ADULT_HEIGHT = 2.5, 1.8


def leeway_of(source: Source, shown: Soles, tightness: float) -> Leeway:
    """A take on a mesh, or a loop, is someone's finished work. A bare capture has errors of its own.

    `shown` are those of the figure that the result goes on.
    """
    read = source.read
    if not source.footing.soles.from_skin:
        # A long capture may merely end as it began.
        loops = source.cycle and (read.rig.length < MAX_LOOP_SECONDS or moves_at_seam(read))
        return CLOSE if loops else LOOSE
    # Errors look smaller on a tall figure.
    factor = min(ratio := shown.height / ADULT_HEIGHT, math.sqrt(ratio)) / tightness
    speed_share = 1 - (1 - CLOSE.speed_share) / tightness
    return CLOSE._replace(
        pose=factor * CLOSE.pose, height=factor * CLOSE.height, speed_share=speed_share
    )


def leeways_along(leeway: Leeway, poses: Array, boxes: Array) -> Array:
    """(poses, 4): of the pose, the height, the path and the speed."""
    places = poses[:, 0:3:2]
    way = np.r_[0, np.linalg.norm(np.diff(places, axis=0), axis=1).cumsum()]

    def table(own: Leeway) -> Array:
        path = np.minimum(own.path + own.path_share * way, own.most_path)
        return np.stack(np.broadcast_arrays(own.pose, own.height, path, own.speed_share), axis=1)

    usual = table(leeway)
    if len(boxes):
        distances = scipy.spatial.KDTree(boxes[:, 0:3:2]).query(places)[0] - boxes[:, 7::2].max()
        near = scipy.ndimage.uniform_filter1d(np.interp(distances, NEAR_BOXES, (1, 0)), RATE // 2)
        usual[:, :3] += near[:, None] * (table(ON_BOXES) - usual)[:, :3].clip(None, 0)
    return usual
