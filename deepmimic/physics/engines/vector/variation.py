"""The bodies' numbers, where each row of a batch has its own."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.physics.engines.vector.forest import (
    CONTROL_INERTIA,
    DAMPING,
    FIRST_MOMENT,
    INERTIA,
    STIFFNESS,
    Forest,
)
from deepmimic.physics.variation import Variation, varied_anchor
from deepmimic.util.arrays import Array


class RowNumbers(NamedTuple):
    bodies: Array  # (batch, bodies, columns): the first columns of `Forest.bodies`.
    braces: Array  # (batch, bodies, columns): the last columns of `Workspace.joints`.
    friction: Array  # This and the next two are the engine's own arrays.
    delay: Array
    held: Array
    lanes: Array  # Working memory for a group's `bodies`.


def varied_bodies(
    character: Character, forest: Forest, variation: Variation, columns: int
) -> Array:
    """(rows, bodies, columns). `character` is the first tree."""
    moving, anchor = [0, *character.driven], varied_anchor(character)
    table = np.tile(forest.bodies.astype(float), (len(variation.mass), 1, 1))
    own = table[:, : len(moving)]
    body, row = character.bodies[anchor], own[:, moving.index(anchor)]
    for center, mass in (
        (np.array([body.center]), -body.mass),
        (body.center + variation.center, body.mass),
    ):
        outer = center[:, :, None] * center[:, None]
        inertia = outer.trace(axis1=1, axis2=2)[:, None, None] * np.eye(3) - outer
        row[:, FIRST_MOMENT:INERTIA] += mass * center
        for start in (INERTIA, CONTROL_INERTIA):
            row[:, start : start + 9] += mass * inertia.reshape(-1, 9)
    for weights in (own[..., :STIFFNESS], own[..., CONTROL_INERTIA : CONTROL_INERTIA + 9]):
        weights *= variation.mass[:, moving, None]
    own[:, 1:, STIFFNESS] *= variation.stiffness
    own[:, 1:, DAMPING] *= variation.damping
    return table[..., :columns]
