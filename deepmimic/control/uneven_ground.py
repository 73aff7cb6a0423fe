"""What a roaming character makes of the ground ahead of it."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.env.batch_env import FIRST
from deepmimic.physics.terrain.ground import Ground
from deepmimic.runtime.references.support_level import AHEAD, REACH
from deepmimic.util.arrays import Array

LOOKED_AT = np.linspace(-0.3, 1.3, 17)  # Metres from the root, along the travel.
STEEP = 0.1  # A climb of this many metres within that stretch calls for the highest steps.


class Outlook(NamedTuple):
    slope: float = 0.0  # Of the level that the reference will stand on.
    roughness: float = 0.0  # From 0 on level ground, to 1.


def look_ahead(ground: Ground, place: Array, heading: float, level: float) -> Outlook:
    """`place` is the root's, and `level` the ground under it. Walls and pits do not count."""
    x, z = place[0] + math.cos(heading) * LOOKED_AT, place[2] - math.sin(heading) * LOOKED_AT
    heights = ground.height(x[None], z[None], FIRST)[0] - level
    heights *= (heights > REACH[0]) & (heights < REACH[1])
    count, shift = len(AHEAD), 3
    rise = heights[shift : shift + count].mean() - heights[:count].mean()
    climb = (heights - np.minimum.accumulate(heights)).max()
    return Outlook(rise / (LOOKED_AT[shift] - LOOKED_AT[0]), min(climb / STEEP, 1.0))
