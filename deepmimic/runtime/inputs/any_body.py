"""`general-v2`: the general inputs in units of the body's own size, and then what that body is like."""

import numpy as np

from deepmimic.anim.bodies.layout import ARMS, TWINS, body_shape, body_size, stock_humanoid
from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import State
from deepmimic.interfaces.environment import Mirror
from deepmimic.interfaces.spaces import FROZEN
from deepmimic.runtime.inputs.observations import ANY_BODY_CODING, ObservationCoding
from deepmimic.runtime.layout import InputRun, joined
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array

# Runs of lengths and linear velocities, without any number at the end of their names. The first go
# with the legs' length, the next with each body's reach, and the last with each end effector's.
BY_SIZE = (
    "root_height", "root_velocity", "mass_velocity", "root_position_error", "mass_velocity_error",
    "root_height_error", "travel", "velocity_change",
)  # fmt: skip
BY_BODY, BY_END = ("body_position", "body_gap"), ("end_velocity", "end_move")
UNIT = 0.5  # Of the shape's numbers and the weaknesses, as the network gets them.


def _reaches(character: Character) -> Array:
    """(bodies,): metres along the bones, from the root to each centre."""
    skeleton = character.skeleton
    lengths = np.linalg.norm(skeleton.offset, axis=1) * (skeleton.parent >= 0)
    for index, body in enumerate(character.bodies[1:], 1):
        lengths[index] += lengths[body.parent]
    lengths += np.linalg.norm(skeleton.center, axis=1)
    return (lengths + lengths[TWINS]) / 2


def reach_ratios(character: Character) -> Array:
    """(bodies,): each one's distance from the root along the bones, over the stock humanoid's."""
    return _reaches(character) / _reaches(stock_humanoid())


class AnyBodyCoding(ObservationCoding):
    """For a character with the stock humanoid's layout.

    `strengths` is (batch, driven joints), or one row for all, from 0 to 1. It is read at each `encode`.
    """

    def __init__(self, character: Character, strengths: Array | None = None) -> None:
        super().__init__(ANY_BODY_CODING, character)
        size, ratios, ends = (
            body_size(character),
            reach_ratios(character),
            character.skeleton.end_effectors,
        )
        # A hand moves with the root and with its own arm.
        ends = np.where(np.isin(ends, ARMS), np.sqrt(size * ratios[ends]), size)
        for run in self.layout:
            name = run.name.rstrip("_0123456789")
            unit = ratios[1:] if name in BY_BODY else ends if name in BY_END else size
            if name in BY_SIZE + BY_BODY + BY_END:
                self.factors[run.columns] = 1 / np.reshape(unit, (-1, 1))
        self._shape, joints = body_shape(character), len(character.driven)
        self.strengths = np.ones((1, joints)) if strengths is None else strengths
        self._twins = np.searchsorted(character.driven, np.take(TWINS, character.driven))
        shape = InputRun("body_shape", len(self._shape), "", tuple(self._shape.tolist()))
        self.layout = joined(self.layout, shape, InputRun("joint_weakness", joints))
        self.space = self.space.extended(len(self._shape) + joints, FROZEN)
        self.space.deviation[self.size :] = UNIT
        self.size = len(self.space.mean)

    def describe(self, ids: Array, out: Array) -> None:
        start = len(self.factors) + len(self._shape)
        out[ids, len(self.factors) : start] = self._shape
        out[ids, start : self.size] = 1 - self.strengths[ids % len(self.strengths)]

    def encode(self, state: State, reference: Reference, ids: Array, out: Array) -> None:
        super().encode(state, reference, ids, out)
        out[ids, : len(self.factors)] *= self.factors
        self.describe(ids, out)

    def mirror(self, of_parts: Mirror) -> Mirror:
        """Of all its inputs, given that of the first."""
        start = len(of_parts.order) + len(self._shape)
        order = np.r_[of_parts.order, len(of_parts.order) : start, start + self._twins]
        return Mirror(
            order, np.pad(of_parts.signs, (0, self.size - len(self.factors)), constant_values=1)
        )
