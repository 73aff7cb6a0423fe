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
    outputs: Array,
    old_outputs: Array,
    actions: Array,
    gains: Array,
    old_gains: Array,
    log_ratios: Array,
    scores: Array,
) -> tuple[float, float, float]:
    """Fill `log_ratios`, and the (2, rows, actions) `scores` of the outputs and the noise.

    Gains are one over the deviations. Returns the KL that is due to the outputs, in all; and for one
    row, the KL that is due to the deviations, and the entropy.
    """
    growth = widening = entropy = moved = 0.0
    for at in range(len(gains)):
        ratio = np.float64(old_gains[at]) / gains[at]
        growth += math.log(ratio)
        widening += (ratio * ratio - 1) / 2 - math.log(ratio)
        entropy += GAUSSIAN_ENTROPY - math.log(gains[at])
    for row in range(len(outputs)):
        closer = moves = np.float32(0)
        for at in range(len(gains)):
            old = (actions[row, at] - old_outputs[row, at]) * old_gains[at]
            new = (actions[row, at] - outputs[row, at]) * gains[at]
            move = (outputs[row, at] - old_outputs[row, at]) * old_gains[at]
            closer += (old - new) * (old + new)
            moves += move * move
            scores[0, row, at], scores[1, row, at] = new * gains[at], new * new - np.float32(1)
        log_ratios[row] = closer / 2 - growth
        moved += float(moves) / 2
    return moved, widening, entropy


class Gaussian:
    """Each deviation is a level times exp(share).

    Unless the noise is `learned`, the level follows the schedule and the shares only divide it up.
    If `opposed`, each odd row draws the opposite of the row before it.
    """

    def __init__(
        self,
        shares: Array,
        level: float,
        learned: bool = False,
        spread: float = math.inf,
        opposed: bool = False,
    ) -> None:
        self._shares, self._level, self._learned = shares, level, learned
        self._bound, self._opposed = math.log(spread), opposed
        self.begin_update()

    def set_level(self, noise: float) -> None:
        self._level = self._level if self._learned else noise

    def _deviations(self) -> Array:
        middle = 0 if self._learned else self._shares.sum() / len(self._shares)
        return np.float32(self._level) * np.exp(self._shares - middle)

    def sample(self, outputs: Array, explored: Array, random: np.random.Generator) -> Array:
        rows = (len(outputs) + 1) // 2 if self._opposed else len(outputs)
        actions = random.standard_normal((rows, outputs.shape[1]), np.float32)
        if self._opposed:
            actions = np.hstack([actions, -actions]).reshape(2 * rows, -1)[: len(outputs)]
        actions *= self._deviations() * explored[:, None]
        actions += outputs
        return actions

    def begin_update(self) -> None:
        self._old_gains = 1 / self._deviations()

    def compare(self, outputs: Array, old_outputs: Array, actions: Array) -> Comparison:
        count, gains = len(outputs), 1 / self._deviations()
        log_ratios, scores = np.empty(count, np.float32), np.empty((2, *outputs.shape), np.float32)
        moved, widening, entropy = _compare_draws(
            outputs, old_outputs, actions, gains, self._old_gains, log_ratios, scores
        )
        kl = moved + count * self._learned * widening
        return Comparison(log_ratios, scores[0], scores[1], count * entropy, 0.0, kl)

    def noise_gradient(self, from_scores: Array, entropy_weight: float) -> Array:
        return from_scores - (
            entropy_weight if self._learned else from_scores.sum() / len(from_scores)
        )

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
