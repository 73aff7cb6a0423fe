"""When a run stops, and how far along its schedules are."""

import math
import time

from deepmimic.config.resolve import TrainingRequest


class Budget:
    def __init__(self, request: TrainingRequest, started: float) -> None:
        """`started` is the command's start. A resumed run's clock goes on from its checkpoint."""
        settings, earlier = request.settings, request.earlier_record().get("seconds", 0)
        self.samples = settings.max_samples or math.inf
        self.seconds = (settings.max_time or math.inf) + (earlier if request.fresh_clock else 0)
        self._origin = started - earlier

    def elapsed(self) -> float:
        return time.time() - self._origin

    def progress(self, samples: int, elapsed: float) -> float:
        return min(max(samples / self.samples, elapsed / self.seconds), 1.0)

    def time_left(self, samples: int, rate: float) -> float:
        return max(min((self.samples - samples) / rate, self.seconds - self.elapsed()), 0)
