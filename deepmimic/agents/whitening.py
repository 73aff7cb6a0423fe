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
from deepmimic.util.lanes import aligned_copy
from deepmimic.util.products import TILE_COLUMNS, TILE_ROWS, tiled_product

DAMPING = 0.1
# The moments are taken in each of the first iterations and then now and then, and blended in by half.
EARLY_ITERATIONS, PERIOD = 6, 8


class _Multiplier:
    """Multiplies (inputs, `width`) kernels by one matrix. It rounds alike on all hosts, so ranks stay equal."""

    def __init__(self, matrix: Array, width: int) -> None:
        self.shape = size, _ = len(matrix), width
        self._matrix = np.pad(matrix, [(0, max(TILE_ROWS - size, 0)), (0, 0)])
        self._source, self._product = (
            aligned_copy(np.zeros((rows, max(width, TILE_COLUMNS))))
            for rows in (size, len(self._matrix))
        )

    def __call__(self, values: Array) -> None:
        size, width = self.shape
        self._source[:, :width] = values
        tiled_product(self._matrix, self._source, self._product)
        values[:] = self._product[:size, :width]


def _whitener(moments: Array) -> Array:
    sizes, axes = np.linalg.eigh(moments)
    sizes = np.maximum(sizes, 0) / (sizes.mean() or 1)
    return ((axes / np.sqrt(sizes + DAMPING)) @ axes.T).astype(np.float32)


class Whitening:
    def __init__(self, network: Layered, communicator: Communicator) -> None:
        self._network, self._communicator = network, communicator
        # One of each per hidden layer. They are not saved: a resumed run takes them afresh.
        self._moments: list[Array] = []
        self._multipliers: list[_Multiplier] = []

    def refresh(self, inputs: Array, iteration: int) -> None:
        """Take in a batch of the network's inputs, if it is time to. Every rank must call it."""
        if self._moments and iteration >= EARLY_ITERATIONS and iteration % PERIOD:
            return
        communicator = self._communicator
        count = max(communicator.sum(np.array([len(inputs)]))[0], 1)
        layers = self._network.hidden_outputs(inputs)
        new = [communicator.sum(values.T @ values).astype(float) / count for values in layers]
        self._moments = [(a + b) / 2 for a, b in zip(self._moments or new, new, strict=True)]
        # One rank works each out for all, as LAPACK too rounds by processor.
        roots = [index % communicator.size for index in range(len(new))]
        shapes = self._network.shapes[len(self._network.shapes) - 2 * len(new) :: 2]
        own = [
            _whitener(moments).tobytes() if communicator.rank == root else b""
            for moments, root in zip(self._moments, roots, strict=True)
        ]
        self._multipliers = [
            _Multiplier(
                np.frombuffer(communicator.broadcast(content, root), np.float32).reshape(
                    size, size
                ),
                width,
            )
            for content, root, (size, width) in zip(own, roots, shapes, strict=True)
        ]

    def __call__(self, flat: Array) -> None:
        """Apply P, in place, to a vector that ends like the network's weights."""
        end = len(flat)
        for multiplier in self._multipliers[::-1]:
            size, width = multiplier.shape
            start = end - (size + 1) * width
            multiplier(flat[start : end - width].reshape(size, width))
            end = start
