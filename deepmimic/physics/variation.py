"""How each character of a batch differs from its file."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.physics.rates import Physics
from deepmimic.util.arrays import Array


class Variation(NamedTuple):
    """A row for each character."""

    friction: Array  # Of a contact with the ground.
    mass: Array  # (rows, bodies): a factor on mass and inertia. Welded bodies take their carrier's.
    center: Array  # (rows, 3): metres added to the anchor's centre of mass, in its axes.
    stiffness: Array  # (rows, joints): a factor.
    damping: Array  # (rows, joints): a factor.
    delay: Array  # Physics steps for which a motor keeps its last target, up to one action's.


def no_variation(character: Character, physics: Physics, rows: int) -> Variation:
    return Variation(
        np.full(rows, physics.friction**2),
        np.ones((rows, len(character.bodies))),
        np.zeros((rows, 3)),
        np.ones((rows, len(character.driven))),
        np.ones((rows, len(character.driven))),
        np.zeros(rows, np.int64),
    )


def varied_anchor(character: Character) -> int:
    """The body whose centre of mass moves: the anchor, or the one that it is welded to."""
    return character.carriers[character.mechanics.anchor]
