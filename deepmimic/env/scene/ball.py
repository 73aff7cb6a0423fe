"""A ball for each character of a batch, which one of its bodies can hold."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import ANGULAR, CENTER, LINEAR, ROTATION
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.vectors import Vector, add, cross, put, quaternion_at, rotate, vector_at

PLACE, SPEED, SPIN, BALL_COLUMNS = 0, 3, 6, 9


@kernel
def _put_in_hand(hands: Array, grip: Vector, ids: Array, balls: Array) -> None:
    for env in ids:
        hand = hands[env]
        lever = rotate(quaternion_at(hand, ROTATION), grip)
        put(balls[env], PLACE, add(vector_at(hand, CENTER), lever))
        put(balls[env], SPEED, add(vector_at(hand, LINEAR), cross(vector_at(hand, ANGULAR), lever)))
        put(balls[env], SPIN, (0.0, 0.0, 0.0))


class Ball:
    """An engine reads `state` at `set_state` and writes it at `step`, which also obeys `held`.

    While held, its centre is pinned to `grip`, which is from the holder's centre of mass, in that body's axes.
    """

    def __init__(
        self, character: Character, size: int, holder: int, radius: float, mass: float
    ) -> None:
        self.holder, self.radius, self.mass = holder, radius, mass
        self.grip = radius, 0.0, 0.0
        self.passes_through = holder, max(character.bodies[holder].parent, 0)
        self.state = np.zeros((size, BALL_COLUMNS))  # In world axes.
        self.held = np.zeros(size, bool)

    def hold(self, ids: Array, bodies: Array) -> None:
        """Put it in those characters' hands. `bodies` is as in `State`."""
        _put_in_hand(bodies[:, self.holder], self.grip, ids, self.state)
        self.held[ids] = True
