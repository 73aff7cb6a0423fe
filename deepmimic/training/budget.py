"""When a run stops, and how far along its schedules are."""

import math
import time


class Budget:
    def __init__(
        self,
        samples: int | None,
        seconds: float | None,
        started: float,
        earlier: float,
        fresh_clock: bool,
    ) -> None:
        """`started` is the command's start; `earlier` the seconds that a resumed run had used."""
        self.samples = samples or math.inf
        self.seconds = (seconds or math.inf) + (earlier if fresh_clock else 0)
        self._origin = started - earlier

    def elapsed(self) -> float:
        return time.time() - self._origin

    def progress(self, samples: int, elapsed: float) -> float:
        return min(max(samples / self.samples, elapsed / self.seconds), 1.0)

    def time_left(self, samples: int, rate: float) -> float:
        return max(min((self.samples - samples) / rate, self.seconds - self.elapsed()), 0)
