"""A character's legs, found from its shape."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Body, Character
from deepmimic.anim.footfalls import feet_of
from deepmimic.anim.jacobians import body_axes, moved_by
from deepmimic.anim.kinematics import CENTER, JOINT
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_rotations


class Legs(NamedTuple):
    # One for each leg.
    feet: Array  # Bodies.
    hips: Array
    has_ankles: Array
    points: Array  # (legs, 3), in the feet's axes: the middle of a flat foot, or of a round paw.
    # One for each joint.
    in_legs: Array
    balances: Array  # Whether it is in a leg, or between the root and the torso.
    steered: Array  # The places of those that do and have a motor. The rest, as of arms, only follow the gait.

    def places(self, bodies: Array) -> Array:
        """(..., legs, 3): where `points` are, from `State.bodies`."""
        rows = bodies[..., self.feet, :]
        return rows[..., JOINT:CENTER] + (body_axes(rows) @ self.points[..., None])[..., 0]


def _paw(body: Body) -> Array:
    """A paw may be a body of its own, or the far end of a shin."""
    ends = [
        shape.position + side * to_rotations(shape.rotation).apply(shape.half_extents)
        for shape in body.shapes
        for side in ((-1, 1) if shape.kind == "capsule" else (0,))
    ]
    return max(ends or [np.array(body.center)], key=lambda end: end @ end)


def legs_of(character: Character) -> Legs:
    feet, moves = feet_of(character), moved_by(character)
    own = moves[feet] & (moves[feet].sum(axis=0) == 1)
    if len(feet) < 2 or not own.any(axis=1).all():
        raise InputError(f"{character.name}: to walk, it needs two legs or more")
    hips, in_legs = np.take(character.driven, own.argmax(axis=1)), moves[feet].sum(axis=0) > 0
    balances = in_legs | moves[character.mechanics.anchor]
    steered = character.motors[balances[character.motors]]
    has_ankles, paws = own.sum(axis=1) > 3, [_paw(character.bodies[foot]) for foot in feet]
    points = np.where(has_ankles[:, None], character.skeleton.center[feet], paws)
    return Legs(feet, hips, has_ankles, points, in_legs, balances, steered)
