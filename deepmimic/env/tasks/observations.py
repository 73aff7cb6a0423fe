"""The runtime's inputs as terms of a task."""

from collections.abc import Callable, Iterable

import numpy as np

from deepmimic.env.tasks.task_state import TaskState
from deepmimic.env.tasks.terms import Observation
from deepmimic.interfaces.environment import Mirror
from deepmimic.interfaces.spaces import ObservationSpace
from deepmimic.runtime.inputs.balanced_codings import BalancedObservations
from deepmimic.runtime.inputs.height_scan import HeightScan
from deepmimic.runtime.inputs.observations import Observer
from deepmimic.util.arrays import Array


class CodedInputs(Observation):
    """What `--observation_coding` names. It comes first."""

    def __init__(
        self, name: str, coding: Observer, mirror: Callable[[], Mirror | None] | None
    ) -> None:
        self.name, self.coding, self._mirror = name, coding, mirror

    def extend(self, task: TaskState, space: ObservationSpace) -> ObservationSpace:
        return self.coding.space

    def observe(self, task: TaskState, ids: Array, out: Array, start: int) -> None:
        self.coding.encode(task.state, task.reference, ids, out)

    def rows(self) -> Iterable[Array]:
        return [self.coding.added] if isinstance(self.coding, BalancedObservations) else []

    def mirror(self) -> Mirror | None:
        return self._mirror() if self._mirror else None


class ScannedHeights(Observation):
    name = "the height scan"

    def __init__(self, scan: HeightScan) -> None:
        self._scan = scan
        # On a plane such a scan is all zeros, and elsewhere the support level has had the bodies placed.
        self.reads_states = scan.from_feet

    def extend(self, task: TaskState, space: ObservationSpace) -> ObservationSpace:
        return self._scan.extend(space)

    def observe(self, task: TaskState, ids: Array, out: Array, start: int) -> None:
        self._scan.observe(task.state, ids, out, start)

    def mirror(self) -> Mirror | None:
        order = self._scan.mirrored_order()
        return None if order is None else Mirror(order, np.ones(len(order), np.float32))
