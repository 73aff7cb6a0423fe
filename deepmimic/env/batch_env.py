"""An engine and a task, joined into the environment that agents see."""

from dataclasses import replace

import numpy as np

from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.interfaces.environment import Step
from deepmimic.physics.engines.engine import Engine, SavedRows
from deepmimic.util.arrays import Array

FIRST = np.arange(1)  # The ids of a batch of one.


class BatchEnv:
    """Implements `Environment`. Returned observations are overwritten by the next call."""

    def __init__(self, engine: Engine, task: ImitationTask) -> None:
        self.engine, self.task = engine, task
        self.size, self.tally = len(engine.pose), task.tally
        obstacles = task.uncopied if engine.copies_quickly else ["this engine"]
        self.spec = replace(task.spec, uncopied=" and ".join(obstacles))

    def reset(
        self,
        ids: Array,
        random: np.random.Generator,
        phases: Array | None = None,
        clips: Array | None = None,
    ) -> Array:
        self.task.reset(ids, random, phases, clips)
        self._start_engine(ids)
        return self.task.observe(ids)

    def _start_engine(self, ids: Array) -> None:
        if self.task.variation:
            self.engine.vary(ids, self.task.variation)
        self.engine.set_state(ids, self.task.state.pose, self.task.state.velocity)

    def step(self, actions: Array, ids: Array) -> Step:
        engine, task = self.engine, self.task
        task.push(ids, engine.pushes)
        self._step_engine(task.targets(actions, ids), ids)
        task.motor_peaks = engine.motor_peaks
        task.advance(ids, engine.pose, engine.velocity, engine.touched)
        return Step(task.observe(ids), task.rewards(), task.ends())

    def _step_engine(self, targets: Array, ids: Array) -> None:
        self.engine.step(targets, ids)

    def save_rows(self, ids: Array) -> tuple[SavedRows, list[Array]]:
        return self.engine.save_rows(ids), [array[ids] for array in self.task.rows()]

    def restore_rows(self, ids: Array, saved: tuple[SavedRows, list[Array]]) -> Array:
        """Make the episodes of rows `ids` those that were saved. Returns all observations."""
        self.engine.restore_rows(ids, saved[0])
        for array, values in zip(self.task.rows(), saved[1], strict=True):
            array[ids] = values
        return self.task.observations

    def copy_rows(self, sources: Array, ids: Array) -> Array:
        return self.restore_rows(ids, self.save_rows(sources))

    def set_mode(self, testing: bool, samples: int = 0, progress: float = 0.0) -> None:
        self.task.testing, self.task.samples, self.task.progress = testing, samples, progress

    def full_returns(self) -> Array:
        return self.task.step_limit

    def successes(self) -> Array:
        return self.task.successes()

    def close(self) -> None:
        self.engine.close()
