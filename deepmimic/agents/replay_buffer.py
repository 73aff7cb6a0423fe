"""The store of whole paths that learners train from."""

from collections import deque
from typing import NamedTuple

import numpy as np

from deepmimic.agents.path import Path
from deepmimic.util.arrays import Array


class Batch(NamedTuple):
    """Paths laid end to end."""

    observations: Array  # (steps + paths, size)
    steps: Array  # (steps,) records
    rows: Array  # (steps,): the row in `observations` from which each step was taken.
    lengths: Array  # (paths,)
    ends: Array  # (paths,)
    envs: Array  # (paths,)


class ReplayBuffer:
    """Beyond `capacity` steps, the oldest paths make way."""

    def __init__(self, capacity: int, observation_size: int, step_type: np.dtype) -> None:
        self.capacity, self.size = capacity, 0
        self._paths: deque[tuple[Array, bytes, int, int]] = deque()
        # Batches share it, since fresh memory would cost a page fault for every few rows.
        self._joined = np.zeros((0, observation_size), np.float32)
        self._step_type = step_type

    def store(self, path: Path) -> None:
        if len(path):
            # Joining bytes is many times faster than concatenating record arrays.
            self._paths.append((path.observations, path.steps.tobytes(), path.end, path.env))
            self.size += len(path)
        while self.size > self.capacity and len(self._paths) > 1:
            self.size -= len(self._paths.popleft()[0]) - 1

    def clear(self) -> None:
        self._paths.clear()
        self.size = 0

    def batch(self) -> Batch:
        """All stored paths, oldest first. The next call overwrites its observations."""
        observations, steps, ends, envs = (
            zip(*self._paths, strict=True) if self._paths else [()] * 4
        )
        lengths = np.array([len(rows) - 1 for rows in observations], np.int64)
        count = self.size + len(lengths)
        if count > len(self._joined):
            self._joined = np.empty((count + count // 16, self._joined.shape[1]), np.float32)
        return Batch(
            np.concatenate([self._joined[:0], *observations], out=self._joined[:count]),
            np.frombuffer(bytearray().join(steps), self._step_type),
            np.arange(self.size) + np.repeat(np.arange(len(lengths)), lengths),
            lengths,
            np.array(ends, np.int64),
            np.array(envs, np.int64),
        )
