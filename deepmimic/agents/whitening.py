"""Gradient steps taken as if each hidden layer's outputs were uncorrelated and of one size.

ReLU outputs share a large mean and move together. Adam scales each weight alone, so its steps go
mostly along those few directions, and spend the KL target on moving all actions alike. With S the
second moments of a layer's inputs, P = (S / mean(diag S) + DAMPING)^(-1/2) is applied to the kernel's
gradient before the optimizer and to its step afterwards. The network itself does not change.

The first layer is left alone: whitening the observations was slower and learned no better.
"""

import numpy as np

from deepmimic.agents.networks.network import Layered
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import Communicator
from deepmimic.util.compiled import kernel

DAMPING = 0.1
# The moments are taken in each of the first iterations and then now and then, and blended in by half.
EARLY_ITERATIONS, PERIOD = 6, 8


@kernel
def _multiply(matrix: Array, source: Array, product: Array) -> None:
    """Unlike BLAS, this rounds alike on every processor, so ranks on different hosts stay equal."""
    inner, width = source.shape
    for row in range(len(matrix)):
        factors, total = matrix[row], product[row]
        for column in range(width):
            total[column] = 0
        for at in range(0, inner - 3, 4):
            a, b, c, d = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
            p, q, r, s = source[at], source[at + 1], source[at + 2], source[at + 3]
            for column in range(width):
                total[column] += (a * p[column] + b * q[column]) + (c * r[column] + d * s[column])
        for at in range(inner - inner % 4, inner):
            for column in range(width):
                total[column] += factors[at] * source[at, column]


def _whitener(moments: Array) -> Array:
    sizes, axes = np.linalg.eigh(moments)
    sizes = np.maximum(sizes, 0) / (sizes.mean() or 1)
    return ((axes / np.sqrt(sizes + DAMPING)) @ axes.T).astype(np.float32)


class Whitening:
    def __init__(self, network: Layered, communicator: Communicator) -> None:
        self._network, self._communicator = network, communicator
        # One of each per hidden layer. They are not saved: a resumed run takes them afresh.
        self._moments: list[Array] = []
        self._matrices: list[Array] = []

    def refresh(self, inputs: Array, iteration: int) -> None:
        """Take in a batch of the network's inputs, if it is time to. Every rank must call it."""
        if self._moments and iteration >= EARLY_ITERATIONS and iteration % PERIOD:
            return
        communicator = self._communicator
        count = max(communicator.sum(np.array([len(inputs)]))[0], 1)
        layers = self._network.hidden_outputs(inputs)
        new = [communicator.sum(values.T @ values).astype(float) / count for values in layers]
        self._moments = [(a + b) / 2 for a, b in zip(self._moments or new, new, strict=True)]
        self._matrices = []
        for index, moments in enumerate(self._moments):
            # One rank works each out for all, as LAPACK too rounds by processor.
            root = index % communicator.size
            own = _whitener(moments).tobytes() if communicator.rank == root else b""
            matrix = np.frombuffer(communicator.broadcast(own, root), np.float32)
            self._matrices.append(matrix.reshape(moments.shape))

    def __call__(self, flat: Array) -> None:
        """Apply P, in place, to a vector that is laid out like the network's weights."""
        end, biases = len(flat), self._network.shapes[::-2]
        for matrix, (width,) in zip(self._matrices[::-1], biases, strict=False):
            start = end - width - len(matrix) * width
            part = flat[start : end - width].reshape(len(matrix), width)
            _multiply(matrix, part.copy(), part)
            end = start
