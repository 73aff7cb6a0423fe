"""Gradient descent that keeps the weights equal on all ranks.

Each rank sums its own shard of all ranks' gradients and works out the moves of those weights.
All ranks then add the same moves, so they stay equal to the bit whatever their processors.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from deepmimic.agents.networks.network import Network
from deepmimic.agents.settings.network import NetworkSettings
from deepmimic.agents.shards import BLOCK_COLUMNS, Shards
from deepmimic.agents.symmetry import Symmetry
from deepmimic.agents.whitening import Whitening
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import Communicator, Exchange, SerialCommunicator, check_agreement
from deepmimic.util.compiled import kernel
from deepmimic.util.lanes import aligned_copy

AGREEMENT_PERIOD = 1000  # Steps.
ADAM_SQUARE_DECAY, ADAM_EPSILON = 0.99, 1e-8


@kernel
def _momentum_moves(shard: Array, velocity: Array, constants: Array) -> None:
    share, momentum, step_size = constants[0], constants[1], constants[2]
    for index in range(len(shard)):
        velocity[index] = momentum * velocity[index] + share * shard[index]
        shard[index] = -step_size * velocity[index]


@kernel
def _adam_moves(shard: Array, mean: Array, square: Array, constants: Array) -> None:
    share, momentum, step_size, epsilon = constants[0], constants[1], constants[2], constants[3]
    decay, one, tiny = np.float32(ADAM_SQUARE_DECAY), np.float32(1), np.float32(1e-18)
    for index in range(len(shard)):
        # `tiny` keeps the moments of idle weights out of the slow subnormal range.
        slope = share * shard[index] + tiny
        mean[index] = momentum * mean[index] + (one - momentum) * slope
        square[index] = decay * square[index] + (one - decay) * slope * slope + tiny * tiny
        shard[index] = -step_size * mean[index] / (np.sqrt(square[index]) + epsilon)


def add_decay(network: Network, weight: float, gradient: Array) -> float:
    """Add the gradient of `weight` times half the squared kernels, and return that loss."""
    if not weight:
        return 0.0
    for slope, weights in zip(network.over(gradient).kernels, network.kernels, strict=True):
        slope += weight * weights
    return weight / 2 * sum(float(np.vdot(weights, weights)) for weights in network.kernels)


class Optimizer:
    """Momentum SGD or Adam on one flat vector of weights, changed in place."""

    def __init__(
        self,
        weights: Array,
        method: str,
        settings: NetworkSettings,
        whitening: Whitening | None = None,
        symmetry: Symmetry | None = None,
    ) -> None:
        self.weights, self.method = weights, method
        self.whitening, self._symmetry = whitening, symmetry
        self.step_size = self.full_step_size = settings.step_size  # After the schedule, and before.
        self.momentum, self._max_norm = settings.momentum, settings.max_gradient_norm
        self.steps = 0
        self.divide(SerialCommunicator())

    def divide(self, communicator: Communicator, turn: int = 0) -> None:
        """Before any step: take on only this rank's shard. `turn` is for `Shards`."""
        whitened = self.whitening.kernels if self.whitening else []
        self.shards = Shards(len(self.weights), whitened, self._symmetry, communicator.size, turn)
        self._communicator = communicator
        self._blocks = self.shards.blocks[communicator.rank].tolist()
        start, size = self.shards.starts[communicator.rank], self.shards.sizes[communicator.rank]
        self._own = slice(start, start + size)
        self._moments = aligned_copy(
            np.zeros((2 if self.method == "adam" else 1, size), np.float32)
        )

    def _all_shards(self) -> Array:
        return np.zeros(self.shards.sizes.sum(), np.float32)

    def step(self, gradient_sum: Array, count: float) -> None:
        """On one rank alone. `gradient_sum` is flat, and summed over `count` samples."""
        shard = self._all_shards()
        self.shards.collect(gradient_sum, shard, self.shards.starts)
        self.to_moves(shard, count)
        self.shards.add(shard, self.shards.starts, self.weights)

    def to_moves(self, shard: Array, count: float) -> None:
        """Replace this rank's shard of the summed gradient by the moves of its weights."""
        self.steps += 1
        if self._max_norm < math.inf:
            squares = self._communicator.sum(np.array([shard @ shard], float))[0]
            twice = 2 if self._symmetry else 1
            count = max(count, math.sqrt(twice * squares) / self._max_norm)
        if self.whitening:
            self.whitening(shard, self._blocks)
        if self.method == "adam":
            square_bias = math.sqrt(1 - ADAM_SQUARE_DECAY**self.steps)
            step_size = self.step_size * square_bias / (1 - self.momentum**self.steps)
            constants = np.array(
                [1 / count, self.momentum, step_size, ADAM_EPSILON * square_bias], np.float32
            )
            _adam_moves(shard, self._moments[0], self._moments[1], constants)
        else:
            constants = np.array([1 / count, self.momentum, self.step_size], np.float32)
            _momentum_moves(shard, self._moments[0], constants)
        if self.whitening:
            self.whitening(shard, self._blocks)

    def whole_moments(self) -> Array:
        """(moments, weights), which do not depend on the number of ranks. Every rank must call it."""
        moments = np.zeros((len(self._moments), len(self.weights)), np.float32)
        for order, (own, flat) in enumerate(zip(self._moments, moments, strict=True)):
            shards = self._all_shards()
            shards[self._own] = own
            self.shards.add(self._communicator.sum(shards), self.shards.starts, flat, not order)
        return moments

    def restore(self, moments: Array, steps: int) -> None:
        """Take this rank's shard of `whole_moments`."""
        shards, self.steps = self._all_shards(), steps
        for order, (own, flat) in enumerate(zip(self._moments, moments, strict=True)):
            self.shards.collect(flat, shards, self.shards.starts, signed=not order)
            own[:] = shards[self._own]

    def fits(self, moments: Array) -> bool:
        """After a change of method, the old moments mean nothing."""
        return np.shape(moments) == (len(self._moments), len(self.weights))


class _Part(NamedTuple):
    """Where an optimizer's numbers are."""

    optimizer: Optimizer
    weights: slice  # In the flat gradient.
    starts: Array  # Of each rank's shard, in the exchange.
    own: slice  # This rank's shard, in its own part of the exchange.


class SyncedOptimizer:
    """Steps several optimizers from one exchange between the ranks."""

    def __init__(self, optimizers: dict[str, Optimizer], communicator: Communicator) -> None:
        self.optimizers, self._communicator = optimizers, communicator
        self._steps = turn = 0
        for optimizer in optimizers.values() if communicator.size > 1 else ():
            optimizer.weights[:] = np.frombuffer(
                communicator.broadcast(optimizer.weights.tobytes()), np.float32
            )
            optimizer.divide(communicator, turn)
            turn = optimizer.shards.next_turn
        self._weight_count = sum(len(optimizer.weights) for optimizer in optimizers.values())
        self._exchange: Exchange | None = None
        self._pooled: dict[str, Any] = {}

    def _lay_out(self, tail_size: int) -> Exchange:
        """Each rank's part of the exchange is a copy of the counts and statistics, then its shards."""
        rank, start = self._communicator.rank, 0
        used = np.full(self._communicator.size, tail_size + -tail_size % BLOCK_COLUMNS)
        sizes = used + sum(optimizer.shards.sizes for optimizer in self.optimizers.values())
        firsts = np.cumsum(sizes) - sizes
        self._tails, self._parts = firsts[:, None] + np.arange(tail_size), list[_Part]()
        for optimizer in self.optimizers.values():
            end, ends = start + len(optimizer.weights), used + optimizer.shards.sizes
            own = slice(used[rank], ends[rank])
            self._parts.append(_Part(optimizer, slice(start, end), firsts + used, own))
            start, used = end, ends
        return self._communicator.exchange(sizes.tolist())

    def step(self, flat: Array) -> Array:
        """Sum `flat` over ranks, step, and return the part after the gradients.

        `flat` holds each optimizer's gradient, summed over this rank's samples, then each one's
        sample count, then any statistics. A step with a non-finite value is skipped by all ranks.
        """
        tail = flat[self._weight_count :]
        exchange = self._exchange = self._exchange or self._lay_out(len(tail))
        finite = [
            part.optimizer.shards.collect(flat[part.weights], exchange.outgoing, part.starts)
            for part in self._parts
        ]
        exchange.outgoing[self._tails] = tail if all(finite) else np.nan
        own = exchange.sum_own()
        counts = own[: len(tail)].tolist()
        sound = math.isfinite(sum(counts))
        moving = [(part, count) for part, count in zip(self._parts, counts, strict=False) if count]
        for part, count in moving if sound else ():
            part.optimizer.to_moves(own[part.own], count)
        moves = exchange.share_own()
        if not sound:
            return np.zeros_like(tail)
        for part, _ in moving:
            part.optimizer.shards.add(moves, part.starts, part.optimizer.weights)
        # Each rank summed the statistics in an order of its own, so all take the first one's.
        sums = moves[: len(tail)].copy()
        if self._steps % AGREEMENT_PERIOD == 0:
            self.check_agreement()
        self._steps += 1
        return sums

    def set_schedule(self, share: float) -> None:
        """Take steps of that share of their full size."""
        for optimizer in self.optimizers.values():
            optimizer.step_size = share * optimizer.full_step_size

    def step_sizes(self) -> dict[str, float]:
        """By their log columns."""
        return {
            f"{name.title()}_Stepsize": self.optimizers[name].step_size
            for name in ("critic", "actor")
        }

    def check_agreement(self) -> None:
        for name, optimizer in self.optimizers.items():
            check_agreement(self._communicator, f"{name}'s weights", optimizer.weights)

    def _state(self) -> dict[str, Any]:
        return {
            f"{name}_{field}": value
            for name, optimizer in self.optimizers.items()
            for field, value in (("moments", optimizer.whole_moments()), ("steps", optimizer.steps))
        }

    def pool(self) -> None:
        """Bring all ranks' moments to the first, for `to_arrays`. Every rank must call it."""
        if self._communicator.size > 1:
            state = self._state()
            self._pooled = {} if self._communicator.rank else state

    def to_arrays(self) -> dict[str, Any]:
        """Of several ranks, the state at the last `pool`, so that the first can save after another has failed."""
        return self._pooled if self._communicator.size > 1 else self._state()

    def restore(self, arrays: dict[str, Array]) -> None:
        """Take back what `to_arrays` gave, on any number of ranks."""
        for name, optimizer in self.optimizers.items():
            keys = moments, steps = f"{name}_moments", f"{name}_steps"
            if moments in arrays and optimizer.fits(arrays[moments]):
                optimizer.restore(arrays[moments], int(arrays[steps].reshape(())))
                self._pooled |= {key: arrays[key] for key in keys}
