"""Paths: runs of consecutive steps in one environment, under one policy."""

from dataclasses import dataclass

import numpy as np

from deepmimic.interfaces.environment import End
from deepmimic.util.arrays import Array


@dataclass(slots=True)
class Path:
    """T steps and the T + 1 observations around them, goals included.

    `steps` is a record array with the field `reward` and whatever the agent chose to keep of each
    decision. Reward t was measured after action t.
    """

    observations: Array
    steps: Array
    end: int
    env: int = 0

    def __len__(self) -> int:
        return len(self.steps)


class PathRecorder:
    """Holds one open path per environment, for up to `length` steps."""

    def __init__(self, size: int, length: int, observation_size: int, step_type: np.dtype) -> None:
        self._observations = np.zeros((size, length + 1, observation_size), np.float32)
        self._steps = np.zeros((size, length), step_type)
        self._starts = [0] * size
        self._now = 0

    def begin(self, observations: Array) -> None:
        """Open a path in every environment, from (size, features)."""
        self._starts, self._now = [0] * len(self._starts), 0
        self._observations[:, 0] = observations

    def record(self, step: dict[str, Array], observations: Array) -> None:
        """Add a step to all paths. Each array has a row per environment."""
        for name, values in step.items():
            self._steps[name][:, self._now] = values
        self._now += 1
        self._observations[:, self._now] = observations

    def close(self, env: int, end: int = End.CUT) -> Path:
        """The environment's open path. The next one starts where it ends."""
        start, self._starts[env] = self._starts[env], self._now
        observations = self._observations[env, start : self._now + 1].copy()
        # A view suffices for the steps: each path is stored, and so copied, before `begin`.
        return Path(observations, self._steps[env, start : self._now], end, env)

    def restart(self, ids: Array, observations: Array) -> None:
        """Give newly opened paths their first observations."""
        self._observations[ids, self._now] = observations[ids]
