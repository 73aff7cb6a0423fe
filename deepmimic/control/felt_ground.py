"""The height of ground that cannot be seen, from where the character's body rests on it."""

import numpy as np

from deepmimic.anim.character import Skeleton
from deepmimic.anim.kinematics import LINEAR, State, clearances
from deepmimic.anim.stance import stands
from deepmimic.env.batch_env import FIRST
from deepmimic.util.arrays import Array

# The lowest body rests if it is slower than this, in m/s, while the reference is this near the ground, in metres.
RESTING_SPEED, SUPPORTED = 0.6, 0.02
MAX_RISE = 0.015  # Metres in one action.


class EstimatedGround:
    """Implements `Ground` as a level plane that follows the character up and down."""

    def __init__(self) -> None:
        self.level = 0.0

    def height(self, x: Array, z: Array, ids: Array) -> Array:
        return np.full(x.shape, self.level)

    def feel(self, skeleton: Skeleton, state: State, reference: State) -> None:
        heights = clearances(skeleton, state, FIRST)[0]
        lowest = heights.argmin()
        rise = heights[lowest] - self.level
        speed = np.linalg.norm(state.bodies[0, lowest, LINEAR : LINEAR + 3])
        height = clearances(skeleton, reference, FIRST).min() - reference.ground[0]
        if rise < 0 or stands(height, speed, SUPPORTED, RESTING_SPEED):
            self.level += min(rise, MAX_RISE)
