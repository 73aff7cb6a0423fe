"""An engine and a task, joined into the environment that agents see."""

from dataclasses import replace

import numpy as np

from deepmimic.env.tasks.imitation import ImitationTask
from deepmimic.interfaces.environment import Step
from deepmimic.physics.engines.engine import Engine
from deepmimic.util.arrays import Array

FIRST = np.arange(1)  # The ids of a batch of one.


class BatchEnv:
    """Implements `Environment`. Returned observations are overwritten by the next call."""

    def __init__(self, engine: Engine, task: ImitationTask) -> None:
        self.engine, self.task = engine, task
        self.size, self.tally = len(engine.pose), task.tally
        self.spec = replace(task.spec, copyable=task.copyable and engine.copies_quickly)

    def reset(
        self,
        ids: Array,
        random: np.random.Generator,
        phases: Array | None = None,
        clips: Array | None = None,
    ) -> Array:
        self.task.reset(ids, random, phases, clips)
        if self.task.variation:
            self.engine.vary(ids, self.task.variation)
        self.engine.set_state(ids, self.task.state.pose, self.task.state.velocity)
        return self.task.observe(ids)

    def step(self, actions: Array, ids: Array) -> Step:
        engine, task = self.engine, self.task
        task.push(ids, engine.pushes)
        engine.step(task.targets(actions, ids), ids)
        task.advance(ids, engine.pose, engine.velocity, engine.touched)
        return Step(task.observe(ids), task.rewards(), task.ends())

    def copy_rows(self, sources: Array, ids: Array) -> Array:
        self.engine.copy_rows(sources, ids)
        return self.task.copy_rows(sources, ids)

    def set_mode(self, testing: bool, samples: int = 0, progress: float = 0.0) -> None:
        self.task.testing, self.task.samples, self.task.progress = testing, samples, progress

    def full_returns(self) -> Array:
        return self.task.step_limit

    def successes(self) -> Array:
        return self.task.successes()

    def close(self) -> None:
        self.engine.close()
