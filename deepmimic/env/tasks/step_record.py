"""What a user's function is given. `StepRecord` is public."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import BODY_COLUMNS, State
from deepmimic.env.tasks.character_view import CharacterView, ObjectView
from deepmimic.physics.world import Tree
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array


class StepLayout(NamedTuple):
    """Who and what a record tells of."""

    character: Character
    objects: tuple[str, ...] = ()
    paired: bool = False  # Whether rows 0 and 1 share a world, as do 2 and 3, and so on.

    def record(
        self, ids: Array, state: State, reference: Reference, touched: Array, seconds: Array,
        actions: Array, objects: Mapping[str, Tree], partners: list[Array],
    ) -> "StepRecord":  # fmt: skip
        """Of rows `ids`. `actions` has the latest ones, and then those before.

        `partners` are the columns of a `State` of those rows' partners, or none.
        """
        loose = [part for name in self.objects for part in objects[name].rows()[:2]]
        columns = *state, *reference.state, touched, seconds, reference.phase, *loose, *actions
        parts = partners + [column[ids] for column in columns]
        return StepRecord(self, np.hstack([part.reshape(len(ids), -1) for part in parts]))


class StepRecord:
    """One action and its outcome, with a row for each character that took it. All of it is read-only.

    `character` and `reference` are the states after the action, as is `partner`, which is None without one.
    `objects` has each loose object by name. `action` and `previous_action` are
    (count, action size), in radians; before an episode's first, they are the resting action.
    `touched` is (count, bodies): whether each touched the ground during the action. `seconds` since the
    episode began and `phase`, from 0 to 1 through the clip, are (count,).
    """

    def __init__(self, layout: StepLayout, table: Array) -> None:
        """`table` is from `StepLayout.record`. Being one array, it is cheap to send to another process."""
        character, bodies = layout.character, len(layout.character.bodies)
        self.table, self.count = table, len(table)
        table.flags.writeable = False
        widths = [character.pose_size, character.velocity_size, bodies * BODY_COLUMNS, 1]
        widths = [*widths * (3 if layout.paired else 2), bodies, 2, *[7, 6] * len(layout.objects)]
        parts = iter(np.hsplit(table, np.cumsum(widths)))

        def view() -> CharacterView:
            pose, velocity, rows, ground = (next(parts) for _ in State._fields)
            rows = rows.reshape(self.count, bodies, -1)
            return CharacterView(character, State(pose, velocity, rows, ground[:, 0]))

        self.partner = view() if layout.paired else None
        self.character, self.reference = view(), view()
        self.touched, (self.seconds, self.phase) = next(parts) > 0, next(parts).T
        self.objects = {
            name: ObjectView(SimpleNamespace(pose=next(parts), velocity=next(parts)))
            for name in layout.objects
        }
        self.action, self.previous_action = np.hsplit(next(parts), 2)

    def touching(self, body: str | int) -> Array:
        """(count,): whether that body touched the ground during the action."""
        return self.touched[:, self.character.character.body_id(body)]
