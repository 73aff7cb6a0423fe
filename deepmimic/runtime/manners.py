"""How each joint of a humanoid is driven besides its gains, in `simulate`, a controller and the C runtime."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.util.arrays import Array

LIMP_DAMPING = 0.02  # The least share of its damping that a joint keeps.


class Manner(NamedTuple):
    tone: float  # The share of its stiffness that it keeps when limp, as ball joints have no stops.
    # Its brace before any effort, over its stiffness, and the share of the policy's action that it takes.
    brace: float = 0.0
    heed: float = 1.0


# The policy swings the arms and the head more than balance needs.
_MANNERS = {
    "chest": Manner(0.08, 0.5),
    "neck": Manner(0.06, 2.0, 0.3),
    "shoulder": Manner(0.0, 2.0, 0.3),
    "elbow": Manner(0.0, 2.0, 0.3),
    "hip": Manner(0.01),
    "knee": Manner(0.0),
    "ankle": Manner(0.05),
}


def manners(character: Character) -> list[Manner]:
    """One for each driven joint."""
    return [_MANNERS[character.bodies[body].name.split("_")[-1]] for body in character.driven]


def gain_shares(character: Character, strengths: Array) -> Array:
    """(2, driven joints): the shares of their stiffness and their damping that joints of those strengths have."""
    # Stable PD hides a cut in the gains until they are small, so they fall by the square.
    shares = np.maximum(np.minimum(strengths, 1) ** 2, [own.tone for own in manners(character)])
    return np.array([shares, np.maximum(shares, LIMP_DAMPING)])
