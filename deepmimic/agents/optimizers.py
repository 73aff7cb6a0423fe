"""Gradient descent that keeps the weights equal on all ranks."""

import math
from typing import Any

import numpy as np

from deepmimic.agents.networks.network import Network
from deepmimic.agents.settings.network import NetworkSettings
from deepmimic.agents.whitening import Whitening
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import Communicator, check_agreement
from deepmimic.util.compiled import kernel

AGREEMENT_PERIOD = 1000  # Steps.
ADAM_SQUARE_DECAY, ADAM_EPSILON = 0.99, 1e-8


@kernel
def _momentum_step(weights: Array, gradient: Array, velocity: Array, constants: Array) -> None:
    share, momentum, step_size = constants[0], constants[1], constants[2]
    for index in range(len(weights)):
        velocity[index] = momentum * velocity[index] + share * gradient[index]
        weights[index] -= step_size * velocity[index]


@kernel
def _adam_step(
    weights: Array, gradient: Array, mean: Array, square: Array, constants: Array
) -> None:
    share, momentum, step_size, epsilon = constants[0], constants[1], constants[2], constants[3]
    decay, one, tiny = np.float32(ADAM_SQUARE_DECAY), np.float32(1), np.float32(1e-18)
    for index in range(len(weights)):
        # `tiny` keeps the moments of idle weights out of the slow subnormal range.
        slope = share * gradient[index] + tiny
        mean[index] = momentum * mean[index] + (one - momentum) * slope
        square[index] = decay * square[index] + (one - decay) * slope * slope + tiny * tiny
        weights[index] -= step_size * mean[index] / (np.sqrt(square[index]) + epsilon)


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
    ) -> None:
        self.weights, self.method, self.whitening = weights, method, whitening
        self.step_size = self.full_step_size = settings.step_size  # After the schedule, and before.
        self.momentum, self._max_norm = settings.momentum, settings.max_gradient_norm
        self.moments = np.zeros((2 if method == "adam" else 1, len(weights)), np.float32)
        self.steps = 0

    def step(self, gradient_sum: Array, count: float) -> None:
        """`gradient_sum` is flat, summed over `count` samples, and may be overwritten."""
        self.steps += 1
        if self._max_norm < math.inf:
            count = max(count, math.sqrt(gradient_sum @ gradient_sum) / self._max_norm)
        if self.whitening:
            move = np.zeros_like(self.weights)
            self.whitening(gradient_sum)
            self._descend(move, gradient_sum, count)
            self.whitening(move)
            self.weights += move
        else:
            self._descend(self.weights, gradient_sum, count)

    def _descend(self, weights: Array, gradient_sum: Array, count: float) -> None:
        if self.method == "adam":
            square_bias = math.sqrt(1 - ADAM_SQUARE_DECAY**self.steps)
            step_size = self.step_size * square_bias / (1 - self.momentum**self.steps)
            constants = np.array(
                [1 / count, self.momentum, step_size, ADAM_EPSILON * square_bias], np.float32
            )
            _adam_step(weights, gradient_sum, self.moments[0], self.moments[1], constants)
        else:
            constants = np.array([1 / count, self.momentum, self.step_size], np.float32)
            _momentum_step(weights, gradient_sum, self.moments[0], constants)


class SyncedOptimizer:
    """Steps several optimizers from one Allreduce."""

    def __init__(self, optimizers: dict[str, Optimizer], communicator: Communicator) -> None:
        self.optimizers, self._communicator = optimizers, communicator
        self._steps = 0
        for optimizer in optimizers.values():
            optimizer.weights[:] = np.frombuffer(
                communicator.broadcast(optimizer.weights.tobytes()), np.float32
            )

    def step(self, flat: Array) -> Array:
        """Sum `flat` over ranks, step, and return the part after the gradients.

        `flat` holds each optimizer's gradient, summed over this rank's samples, then each one's
        sample count, then any statistics. A step with a non-finite value is skipped by all ranks.
        """
        flat = self._communicator.sum(flat)
        tail = flat[sum(len(optimizer.weights) for optimizer in self.optimizers.values()) :]
        if not np.isfinite(flat @ flat):
            return np.zeros_like(tail)
        start = 0
        for optimizer, count in zip(self.optimizers.values(), tail, strict=False):
            end = start + len(optimizer.weights)
            if count:
                optimizer.step(flat[start:end], float(count))
            start = end
        if self._steps % AGREEMENT_PERIOD == 0:
            self.check_agreement()
        self._steps += 1
        return tail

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

    def to_arrays(self) -> dict[str, Any]:
        return {
            f"{name}_{field}": getattr(optimizer, field)
            for name, optimizer in self.optimizers.items()
            for field in ("moments", "steps")
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        """Take back what `to_arrays` gave."""
        for name, optimizer in self.optimizers.items():
            # After a change of method the old moments mean nothing.
            if np.shape(arrays.get(f"{name}_moments", 0)) == optimizer.moments.shape:
                optimizer.moments[:] = arrays[f"{name}_moments"]
                optimizer.steps = int(arrays[f"{name}_steps"].reshape(()))
