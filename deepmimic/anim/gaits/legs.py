"""A character's legs, found from its shape."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.footfalls import feet_of
from deepmimic.anim.jacobians import moved_by
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


class Legs(NamedTuple):
    # One for each leg.
    feet: Array  # Bodies.
    hips: Array
    has_ankles: Array
    # One for each joint.
    in_legs: Array
    balances: Array  # Whether it is in a leg, or between the root and the torso.
    steered: Array  # The places of those that do and have a motor. The rest, as of arms, only follow the gait.


def legs_of(character: Character) -> Legs:
    feet, moves = feet_of(character), moved_by(character)
    own = moves[feet] & (moves[feet].sum(axis=0) == 1)
    if len(feet) < 2 or not own.any(axis=1).all():
        raise InputError(f"{character.name}: to walk, it needs two legs or more")
    hips, in_legs = np.take(character.driven, own.argmax(axis=1)), moves[feet].sum(axis=0) > 0
    balances = in_legs | moves[character.mechanics.anchor]
    steered = character.motors[balances[character.motors]]
    return Legs(feet, hips, own.sum(axis=1) > 3, in_legs, balances, steered)
