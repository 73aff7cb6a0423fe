"""Running means and deviations that are the same on every rank."""

import numpy as np

from deepmimic.interfaces.spaces import FROZEN, PER_FEATURE
from deepmimic.runtime.actor import Scaling
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import Communicator
from deepmimic.util.compiled import kernel

MIN_DEVIATION = 0.02


@kernel
def _add_moments(values: Array, sums: Array, squares: Array) -> None:
    for row in range(len(values)):
        for column in range(len(sums)):
            value = np.float64(values[row, column])
            sums[column] += value
            squares[column] += value * value


class Normalizer(Scaling):
    """Each feature is tracked alone (group 0), frozen (-1), or pooled with its group (1, 2, ...)."""

    def __init__(
        self, mean: Array, deviation: Array, groups: Array, clip: float = np.inf, count: float = 0.0
    ) -> None:
        self.groups, self.clip, self.count = groups, clip, count
        self.set_moments(np.array(mean, float), np.square(deviation, dtype=float))

    def set_moments(self, mean: Array, variance: Array) -> None:
        # The floor applies on the way out, so it never leaks into the statistics.
        self.mean, self.variance = mean, variance
        floor = np.where(self.groups == FROZEN, 0, MIN_DEVIATION)
        self.deviation = np.maximum(np.sqrt(variance), floor)
        super().__init__(mean, 1 / self.deviation, self.clip)

    def frozen(self) -> "Normalizer":
        groups = np.full_like(self.groups, FROZEN)
        return Normalizer(self.mean, self.deviation, groups, self.clip, self.count)

    def update(self, values: Array, communicator: Communicator) -> None:
        """Take in every rank's rows. A rank without any passes an empty array."""
        size = len(self.mean)
        moments = np.zeros(2 * size + 1)
        _add_moments(np.ascontiguousarray(values, np.float32), moments[:size], moments[size:-1])
        moments[-1] = len(values)
        moments = communicator.sum(moments)
        if not moments[-1]:
            return
        earlier = self.count * np.array([self.mean, self.variance + self.mean**2])
        self.count += float(moments[-1])
        totals = (earlier + moments[:-1].reshape(2, size)) / self.count
        for group in set(self.groups.tolist()) - {FROZEN, PER_FEATURE}:
            members = self.groups == group
            totals[:, members] = totals[:, members].mean(axis=1, keepdims=True)
        frozen = self.groups == FROZEN
        variance = np.maximum(totals[1] - totals[0] ** 2, 0)
        self.set_moments(
            np.where(frozen, self.mean, totals[0]), np.where(frozen, self.variance, variance)
        )
