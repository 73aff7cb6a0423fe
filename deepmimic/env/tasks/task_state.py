"""What the terms of a task share."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import State
from deepmimic.env.tasks.step_record import StepLayout, StepRecord
from deepmimic.physics.rates import Physics
from deepmimic.physics.variation import Variation
from deepmimic.physics.world import Tree
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array


class TaskState:
    """Arrays have a row per character, and `ids` are the rows to work on."""

    def __init__(
        self, layout: StepLayout, state: State, physics: Physics, reference: Reference, actions: int
    ) -> None:
        size, self.layout = len(state.pose), layout
        self.character: Character = layout.character
        self.state, self.physics, self.reference = state, physics, reference
        self.testing, self.samples = False, 0  # The run's so far, or 0 outside of one.
        self.progress = 0.0  # The share of a run's budget that is spent.
        self.objects: dict[str, Tree] = {}
        self.variation: Variation | None = None  # For the engine, of the rows that were last reset.
        self.gaps = np.zeros((size, 4))  # As `measure_gaps` has them.
        self.steps, self.step_limit = np.zeros(size, np.int64), np.ones(size, np.int64)
        self.last_end = np.zeros(size, np.int64)  # The `End` that the step limit brings.
        self.actions = np.zeros((2, size, actions))  # The latest, and the one before.
        self.latest_targets = np.zeros((size, self.character.pose_size - 7))
        self.touched = np.zeros((size, len(self.character.bodies)), bool)
        self.motor_peaks = np.zeros(
            (size, 2, self.character.velocity_size - 6)
        )  # As `Engine` has them.
        self.fallen, self.exploded = np.zeros((2, size), bool)

    @property
    def clips(self) -> ClipReference:
        """The reference, for code that has a meaning only with stored clips."""
        assert isinstance(self.reference, ClipReference)
        return self.reference

    @property
    def seconds(self) -> Array:
        """Since each episode began."""
        return self.steps * (1 / self.physics.actions_per_second)

    def sound(self, ids: Array) -> Array:
        """Those that have not exploded."""
        return ids[~self.exploded[ids]]

    def _partners(self, ids: Array) -> list[Array]:
        return [column[ids ^ 1] for column in self.state]

    def record(self, ids: Array) -> StepRecord:
        return self.layout.record(
            ids, self.state, self.reference, self.touched, self.seconds, self.actions, self.objects,
            self._partners(ids) if self.layout.paired else [],
        )  # fmt: skip

    def rows(self) -> list[Array]:
        clips, clocks = self.clips, (self.steps, self.step_limit, self.last_end)
        return [
            *self.state, *clips.state, *clips.playback, clips.phase, *clocks, self.gaps, *self.actions,
            self.latest_targets, self.touched, self.fallen, self.exploded,
        ]  # fmt: skip
