"""One batch made of several smaller ones, each with its own body, ground and clips, which come and go."""

from collections.abc import Callable, Iterator

import numpy as np

from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.tally import Tally
from deepmimic.interfaces.environment import End, EnvSpec, Step
from deepmimic.util.arrays import Array

PART_ROWS = 128  # Fewer would spend too much of each step in Python.
PART_STEPS = 800  # Actions for which a part lasts, on average.


class MixedEnv:
    """Implements `Environment`. `make_part` takes a number of rows and a source of chance.

    A part may lack the last inputs of `spec`, which then stay zero. When its time is up, all its
    episodes time out together, and their next reset makes a new part.
    """

    def __init__(
        self,
        spec: EnvSpec,
        tally: Tally,
        size: int,
        make_part: Callable[[int, np.random.Generator], BatchEnv],
    ) -> None:
        self.spec, self.tally, self.size, self._make_part = spec, tally, size, make_part
        self._bounds = [*range(0, size, PART_ROWS), size]
        self._parts: list[BatchEnv | None] = [None] * (len(self._bounds) - 1)
        self._steps_left = [0] * len(self._parts)
        self._observations = np.zeros((size, len(spec.observation.mean)), np.float32)
        self._mode = False, 0, 0.0

    def _split(self, ids: Array) -> Iterator[tuple[int, slice, Array]]:
        """For each part that has any of the sorted `ids`: its number, its rows, and those ids within it."""
        cuts, bounds = np.searchsorted(ids, self._bounds).tolist(), self._bounds
        for number, first in enumerate(bounds[:-1]):
            if cuts[number] < cuts[number + 1]:
                own = ids[cuts[number] : cuts[number + 1]] - first
                yield number, slice(first, bounds[number + 1]), own

    def _part(self, number: int) -> BatchEnv:
        part = self._parts[number]
        assert part
        return part

    def _take(self, rows: slice, ids: Array | slice, observations: Array) -> None:
        self._observations[rows][ids, : observations.shape[1]] = observations[ids]

    def _renew(self, number: int, rows: slice, random: np.random.Generator) -> None:
        if earlier := self._parts[number]:
            earlier.close()
        part = self._parts[number] = self._make_part(rows.stop - rows.start, random)
        part.task.tally = self.tally
        part.set_mode(*self._mode)
        self._steps_left[number] = round(PART_STEPS * random.uniform(0.5, 1.5))
        self._observations[rows] = 0

    def reset(self, ids: Array, random: np.random.Generator) -> Array:
        for number, rows, own in self._split(ids):
            if self._steps_left[number] <= 0:
                self._renew(number, rows, random)
                own = np.arange(rows.stop - rows.start)
            self._take(rows, own, self._part(number).reset(own, random))
        return self._observations

    def step(self, actions: Array, ids: Array) -> Step:
        rewards, ends = np.zeros(self.size), np.zeros(self.size, np.int64)
        for number, rows, own in self._split(ids):
            part = self._part(number)
            observations, rewards[rows], ends[rows] = part.step(actions[rows], own)
            self._take(rows, slice(None), observations)
            if len(own) == part.size and not part.task.testing:
                self._steps_left[number] -= 1
                if not self._steps_left[number]:
                    ends[rows][ends[rows] == End.RUNNING] = End.TIMEOUT
        return Step(self._observations, rewards, ends)

    def copy_rows(self, sources: Array, ids: Array) -> Array:
        """Each source must be in the same part as its row."""
        for number, rows, own in self._split(ids):
            leaders = sources[(ids >= rows.start) & (ids < rows.stop)] - rows.start
            self._take(rows, own, self._part(number).copy_rows(leaders, own))
        return self._observations

    def set_mode(self, testing: bool, samples: int = 0, progress: float = 0.0) -> None:
        self._mode = testing, samples, progress
        for part in filter(None, self._parts):
            part.set_mode(*self._mode)

    def _of_parts(self, read: Callable[[BatchEnv], Array]) -> Array:
        sizes = np.diff(self._bounds)
        pairs = zip(self._parts, sizes, strict=True)
        return np.concatenate([read(part) if part else np.ones(size) for part, size in pairs])

    def full_returns(self) -> Array:
        return self._of_parts(BatchEnv.full_returns)

    def successes(self) -> Array:
        return self._of_parts(BatchEnv.successes)

    def close(self) -> None:
        for part in filter(None, self._parts):
            part.close()
