"""What a user's reward function is given. It is public."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import BODY_COLUMNS, State
from deepmimic.env.tasks.character_view import CharacterView
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array


class StepRecord:
    """One action and its outcome, with a row for each character that took it. All of it is read-only.

    `character` and `reference` are the states after the action. `action` and `previous_action` are
    (count, action size), in radians; before an episode's first, the previous one is the resting action.
    `touched` is (count, bodies): whether each touched the ground during the action. `seconds` since the
    episode began and `phase`, from 0 to 1 through the clip, are (count,).
    """

    def __init__(self, character: Character, table: Array) -> None:
        """`table` is from `pack_step`. Being one array, it is cheap to send to another process."""
        self.table, self.count, bodies = table, len(table), len(character.bodies)
        table.flags.writeable = False
        widths = [character.pose_size, character.velocity_size, bodies * BODY_COLUMNS, 1]
        *states, touched, clocks, actions = np.hsplit(table, np.cumsum([*widths * 2, bodies, 2]))
        self.character, self.reference = (
            CharacterView(
                character, State(pose, velocity, rows.reshape(self.count, bodies, -1), ground[:, 0])
            )
            for pose, velocity, rows, ground in (states[:4], states[4:])
        )
        self.touched, (self.seconds, self.phase) = touched > 0, clocks.T
        self.action, self.previous_action = np.hsplit(actions, 2)

    def touching(self, body: str | int) -> Array:
        """(count,): whether that body touched the ground during the action."""
        return self.touched[:, self.character.character.body_id(body)]


def pack_step(
    ids: Array, state: State, reference: Reference, touched: Array, seconds: Array, *actions: Array
) -> Array:
    """Rows `ids` of the given batches, side by side."""
    columns = *state, *reference.state, touched, seconds, reference.phase, *actions
    return np.hstack([column[ids].reshape(len(ids), -1) for column in columns])
