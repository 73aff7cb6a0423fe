"""How an on-policy actor's outputs become random actions, and the slopes of their probabilities."""

import math
from typing import NamedTuple, Protocol

import numpy as np
import scipy

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

GAUSSIAN_ENTROPY = (1 + math.log(2 * math.pi)) / 2  # Of one action with a deviation of 1.


class Comparison(NamedTuple):
    """Stored actions under the present policy, against the one that drew them."""

    log_ratios: Array
    scores: Array  # The slope of each log-probability in the actor's outputs,
    noise_scores: Array  # and in the noise's parameters.
    entropy: float  # This and `kl` are sums over the samples.
    entropy_slopes: Array | float
    kl: float


class Distribution(Protocol):
    def set_level(self, noise: float) -> None:
        """Take the schedule's noise."""

    def sample(self, outputs: Array, explored: Array, random: np.random.Generator) -> Array:
        """(rows, action size) normalized actions. Only the rows that are `explored` get noise."""

    def begin_update(self) -> None:
        """Note the noise that the batch was drawn with."""

    def compare(self, outputs: Array, old_outputs: Array, actions: Array) -> Comparison:
        """The outputs are (rows, actor outputs), now and when `actions` were drawn."""

    def noise_gradient(self, from_scores: Array, entropy_weight: float) -> Array:
        """(actions,): of the noise shares, given the loss's summed slopes at their scores."""

    def end_update(self) -> None:
        """Keep the noise within its bounds."""


@kernel
def _compare_draws(
    outputs: Array, old_outputs: Array, actions: Array, gains: Array, old_gains: Array, terms: Array
) -> None:
    """Fill (4, rows, actions) `terms`. Gains are one over the deviations."""
    half, one = np.float32(0.5), np.float32(1)
    for row in range(len(outputs)):
        for at in range(len(gains)):
            old = (actions[row, at] - old_outputs[row, at]) * old_gains[at]
            new = (actions[row, at] - outputs[row, at]) * gains[at]
            terms[0, row, at] = half * (old - new) * (old + new)
            terms[1, row, at] = new * gains[at]
            terms[2, row, at] = new * new - one
            terms[3, row, at] = (outputs[row, at] - old_outputs[row, at]) * old_gains[at]


class Gaussian:
    """Each deviation is a level times exp(share).

    Unless the noise is `learned`, the level follows the schedule and the shares only divide it up.
    """

    def __init__(
        self, shares: Array, level: float, learned: bool = False, spread: float = math.inf
    ) -> None:
        self._shares, self._level, self._learned = shares, level, learned
        self._bound = math.log(spread)
        self.begin_update()

    def set_level(self, noise: float) -> None:
        self._level = self._level if self._learned else noise

    def _deviations(self) -> Array:
        middle = 0 if self._learned else self._shares.sum() / len(self._shares)
        return np.float32(self._level) * np.exp(self._shares - middle)

    def sample(self, outputs: Array, explored: Array, random: np.random.Generator) -> Array:
        actions = random.standard_normal(outputs.shape, np.float32)
        actions *= self._deviations() * explored[:, None]
        actions += outputs
        return actions

    def begin_update(self) -> None:
        self._old = self._deviations()

    def compare(self, outputs: Array, old_outputs: Array, actions: Array) -> Comparison:
        noise, count = self._deviations(), len(outputs)
        log_ratios, scores, noise_scores, moves = terms = np.empty(
            (4, *outputs.shape), outputs.dtype
        )
        _compare_draws(outputs, old_outputs, actions, 1 / noise, 1 / self._old, terms)
        growth = np.log(noise / self._old)
        widening = self._learned * float(np.sum(np.expm1(2 * growth) / 2 - growth))
        return Comparison(
            log_ratios @ np.ones_like(noise) - growth.sum(),
            scores,
            noise_scores,
            count * float(np.sum(np.log(noise) + GAUSSIAN_ENTROPY)),
            0.0,
            float(np.vdot(moves, moves)) / 2 + count * widening,
        )

    def noise_gradient(self, from_scores: Array, entropy_weight: float) -> Array:
        return from_scores - (entropy_weight if self._learned else from_scores.mean())

    def end_update(self) -> None:
        # Unbounded, one action's noise can collapse. It then uses up the whole KL target.
        middle = self._shares.mean()
        self._shares[:] = (self._shares - middle).clip(
            -self._bound, self._bound
        ) + middle * self._learned


class Categorical:
    """The outputs are logits, and an action is one column holding the choice."""

    def set_level(self, noise: float) -> None:
        pass

    def sample(self, outputs: Array, explored: Array, random: np.random.Generator) -> Array:
        return np.argmax(
            outputs + random.gumbel(size=outputs.shape) * explored[:, None], axis=1, keepdims=True
        )

    def begin_update(self) -> None:
        pass

    def compare(self, outputs: Array, old_outputs: Array, actions: Array) -> Comparison:
        new, old = (scipy.special.log_softmax(logits, axis=1) for logits in (outputs, old_outputs))
        chances, chosen = np.exp(new), actions == np.arange(outputs.shape[1])
        entropies = -np.sum(chances * new, axis=1, keepdims=True)
        kl = float(np.sum(np.exp(old) * (old - new)))
        return Comparison(
            (new - old)[chosen],
            chosen - chances,
            0 * new,
            float(entropies.sum()),
            -chances * (new + entropies),
            kl,
        )

    def noise_gradient(self, from_scores: Array, entropy_weight: float) -> Array:
        return from_scores

    def end_update(self) -> None:
        pass
