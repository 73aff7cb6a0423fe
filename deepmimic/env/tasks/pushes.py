"""Random pushes, which make a policy harder to knock over."""

from collections.abc import Sequence

import numpy as np

from deepmimic.env.tasks.episodes import to_steps
from deepmimic.util.arrays import Array


class RandomPushes:
    """Pushes in any direction. Each range is (least, most): seconds between, seconds long, newtons."""

    def __init__(
        self,
        size: int,
        bodies: Sequence[int],
        pause: tuple[float, float],
        duration: tuple[float, float],
        force: tuple[float, float],
    ) -> None:
        self._choices, self._pause, self._duration, self._force = bodies, pause, duration, force
        self._wait, self._left, self._body = np.zeros((3, size), np.int64)
        self._push = np.zeros((size, 3))

    def _plan(self, ids: Array) -> None:
        random, count = self._random, len(ids)
        self._wait[ids] = to_steps(random.uniform(*self._pause, count))
        self._left[ids] = to_steps(random.uniform(*self._duration, count))
        self._body[ids] = random.choice(self._choices, count)
        direction = random.normal(size=(count, 3))
        self._push[ids] = (
            direction
            * (random.uniform(*self._force, count) / np.linalg.norm(direction, axis=1))[:, None]
        )

    def reset(self, ids: Array, random: np.random.Generator) -> None:
        self._random = random
        self._plan(ids)

    def add(self, ids: Array, forces: Array) -> None:
        """Add to `forces`, (batch, bodies, 3) in newtons, for the coming action."""
        self._wait[ids] -= 1
        pushed = ids[self._wait[ids] < 0]
        forces[pushed, self._body[pushed]] += self._push[pushed]
        self._left[pushed] -= 1
        self._plan(pushed[self._left[pushed] == 0])
