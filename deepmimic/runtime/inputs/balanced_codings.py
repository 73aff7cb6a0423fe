"""A robot's codings with the controller of `balance` under the policy, which also sees its signs."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import State
from deepmimic.interfaces.spaces import PER_FEATURE
from deepmimic.runtime.inputs.balance import Balance
from deepmimic.runtime.inputs.clip_tables import ClipTables, nearest_rows
from deepmimic.runtime.inputs.robot_codings import (
    ESTIMATED,
    RobotActions,
    RobotObservations,
    SensorErrors,
    sensor_sizes,
)
from deepmimic.runtime.layout import InputRun, joined
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array


def onboard_columns(character: Character, coding: str) -> Array:
    """Of an observation: the readings that `Balance` takes."""
    sizes = sensor_sizes(character, coding)
    return np.flatnonzero(np.repeat([name not in ESTIMATED for name in sizes], [*sizes.values()]))


class BalancedObservations(RobotObservations):
    """`added`, (batch, motors), is the controller's answer to the latest readings, noise and all."""

    def __init__(
        self,
        name: str,
        character: Character,
        tables: ClipTables,
        errors: SensorErrors,
        balance: Balance,
    ) -> None:
        super().__init__(name, character, tables, errors)
        self.balance, self._readings = balance, onboard_columns(character, name)
        self.added = np.zeros((len(errors.offsets), len(character.motors)), np.float32)
        start, count = len(self.space.mean), balance.gains.shape[1]
        self._signs = slice(start, start + count)
        self.layout = joined(self.layout, InputRun("balance_signs", count))
        self.space = self.space.extended(count, PER_FEATURE)

    def encode(self, state: State, reference: Reference, ids: Array, out: Array) -> None:
        assert isinstance(reference, ClipReference)
        super().encode(state, reference, ids, out)
        rows = np.empty(len(ids), np.int64)
        nearest_rows(self._tables, reference.library, *reference.playback[:2], ids, rows)
        # Whole rows in memory, so that a row's products round alike in any batch.
        readings = out[ids].take(self._readings, axis=1)
        out[ids, self._signs], self.added[ids] = self.balance.answer(rows, readings)


class BalancedActions(RobotActions):
    def __init__(
        self, character: Character, tables: ClipTables, errors: SensorErrors, added: Array
    ) -> None:
        super().__init__(character, tables, errors)
        self._added = added

    def decode(self, actions: Array, reference: Reference, ids: Array, targets: Array) -> None:
        super().decode(actions + self._added, reference, ids, targets)
