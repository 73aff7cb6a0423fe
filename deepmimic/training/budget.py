"""When a run stops, and how far along its schedules are."""

import math
import time

from deepmimic.config.schema import RunSettings


class Budget:
    def __init__(
        self, settings: RunSettings, started: float, earlier: float, adds_time: bool
    ) -> None:
        """`started` is the command's start. A resumed run's clock goes on from its `earlier` seconds.

        With `adds_time`, `--max_time` comes on top of those.
        """
        self.samples = settings.max_samples or math.inf
        self.seconds = (settings.max_time or math.inf) + earlier * adds_time
        self._origin = started - earlier

    def elapsed(self) -> float:
        """In seconds."""
        return time.time() - self._origin

    def progress(self, samples: int, elapsed: float) -> float:
        """The share that is spent, from 0 to 1."""
        return min(max(samples / self.samples, elapsed / self.seconds), 1.0)

    def time_left(self, samples: int, rate: float) -> float:
        """In seconds, at `rate` samples a second."""
        return max(min((self.samples - samples) / rate, self.seconds - self.elapsed()), 0)
