"""What a roaming character makes of the ground ahead of it."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.anim.live.steering import ACCELERATION, MAX_SPEED, RESPONSE
from deepmimic.env.batch_env import FIRST
from deepmimic.physics.terrain.ground import Ground
from deepmimic.util.arrays import Array

# Lengths and speeds here are at the stock humanoid's size.
BEHIND, NEAR, SPACING = 0.5, 1.3, 0.1  # Metres from the root along the travel, and between looks.
STEEP = 0.1  # A climb of this many metres nearby calls for the highest steps.
WALL = 0.5  # A greater change between two looks is a wall or a pit, and no step.
# Steps of these heights, up or down, are taken at these speeds. A ramp of 26° stays under the first.
RISES, PACES = (0.05, 0.06, 0.11), (MAX_SPEED, 1.2, 0.6)
READY = 0.7  # It has that speed so many metres before a step.
SLOWING = 0.75 * ACCELERATION


class Outlook(NamedTuple):
    roughness: float = 0.0  # From 0 on level ground, to 1.
    top_speed: float = math.inf
    on_stairs: bool = False


def look_ahead(ground: Ground, place: Array, course: float, speed: float, size: float) -> Outlook:
    """For a body of that `size`, whose root is at `place` and goes along `course` at `speed`."""
    speed /= size
    margin = READY + speed / RESPONSE
    farthest = max(NEAR, margin + speed**2 / (2 * SLOWING) + 3 * SPACING)
    along = np.arange(-BEHIND, farthest + SPACING / 2, SPACING)
    x, z = place[0] + math.cos(course) * size * along, place[2] - math.sin(course) * size * along
    rises, along = np.diff(ground.height(x[None], z[None], FIRST)[0]) / size, along[1:]
    blocked = np.abs(rises) > WALL
    rises[blocked | np.logical_or.accumulate(blocked & (along > 0))] = 0
    near, steps = along < NEAR + SPACING / 2, np.abs(rises) > RISES[0]
    heights = np.r_[0, rises[near].cumsum()]
    tallest = np.abs(rises[near & steps]).max(initial=0)
    climb = max((heights - np.minimum.accumulate(heights)).max(), tallest)
    paces = np.interp(np.abs(rises[steps]), RISES, PACES)
    allowed = np.sqrt(paces**2 + 2 * SLOWING * (along[steps] - margin).clip(0))
    return Outlook(
        min(climb / STEEP, 1.0), size * allowed.min(initial=math.inf), bool(tallest > RISES[1])
    )
