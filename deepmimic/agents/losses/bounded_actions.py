"""How an off-policy actor's outputs become actions from -1 to 1, and how slopes go back to them."""

import math

import numpy as np

from deepmimic.util.arrays import Array

LOG_DEVIATION_RANGE = (-20, 2)


class Deterministic:
    """DDPG's and TD3's: the tanh of the outputs."""

    def __init__(self, outputs: Array, random: np.random.Generator) -> None:
        self.actions, self.log_chances = np.tanh(outputs), np.zeros(len(outputs), np.float32)

    def slopes(self, at_actions: Array, temperature: float) -> Array:
        """(rows, actions) at the outputs, of a loss with these slopes at the actions."""
        return at_actions * (1 - self.actions**2)


class Squashed:
    """SAC's: the tanh of a Gaussian draw. The outputs are its means, then its log deviations."""

    def __init__(self, outputs: Array, random: np.random.Generator) -> None:
        means, wanted = np.split(outputs, 2, axis=1)
        logs = wanted.clip(*LOG_DEVIATION_RANGE)
        draws = random.standard_normal(means.shape, np.float32)
        self._free, self._noise = logs == wanted, np.exp(logs) * draws
        self.actions, size = np.tanh(means + self._noise), np.abs(means + self._noise)
        # log(1 - tanh²), in a form that does not round to log 0.
        squeeze = 2 * (math.log(2) - size - np.log1p(np.exp(-2 * size)))
        self.log_chances = -np.sum(
            draws**2 / 2 + logs + math.log(2 * math.pi) / 2 + squeeze, axis=1
        )

    def slopes(self, at_actions: Array, temperature: float) -> Array:
        """Of a loss with these slopes at the actions, plus `temperature` times the log chances."""
        at_means = at_actions * (1 - self.actions**2) + 2 * temperature * self.actions
        return np.hstack([at_means, (at_means * self._noise - temperature) * self._free])
