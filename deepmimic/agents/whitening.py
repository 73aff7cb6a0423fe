"""Gradient steps taken as if each hidden layer's outputs were uncorrelated and of one size.

ReLU outputs share a large mean and move together. Adam scales each weight alone, so its steps go
mostly along those few directions, and spend the KL target on moving all actions alike. With S the
second moments of a layer's inputs, P = (S / mean(diag S) + DAMPING)^(-1/2) is applied to the kernel's
gradient before the optimizer and to its step afterwards. The network itself does not change.

The first layer is left alone: whitening the observations was slower and learned no better.
"""

import math

import numpy as np

from deepmimic.agents.networks.network import Layered
from deepmimic.agents.networks.operands import (
    ALONG,
    DOWN,
    PLAIN,
    Forms,
    matrices,
    operand,
    pack,
    put_rows,
    whole,
)
from deepmimic.agents.shards import BLOCK_COLUMNS, Kernel
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import Communicator
from deepmimic.util.compiled import kernel
from deepmimic.util.lanes import WIDTH, load, store
from deepmimic.util.products import multiply

DAMPING = 0.1
# The moments are taken in each of the first iterations and then now and then, and blended in by half.
EARLY_ITERATIONS, PERIOD = 6, 8
# They are taken from about so many rows of all ranks for each unit of the widest layer, or the fewest.
ROWS_PER_UNIT, FEWEST_ROWS = 8, 2048


@kernel
def _multiply_blocks(matrix: Array, blocks: Array, paired: bool, forms: Forms, out: Array) -> None:
    """Replace each of (count, rows, BLOCK_COLUMNS) `blocks` by its product with `matrix`."""
    rows = blocks.shape[1]
    even, plain = rows + rows % 2, forms[PLAIN][0]
    for block in blocks:
        source = block
        if rows < even:  # Pairs need a row of zeros below.
            source = plain
            for row in range(rows):
                for column in range(0, BLOCK_COLUMNS, WIDTH):
                    store(plain, row, column, load(block, row, column))
        if paired:
            pack(source, even, BLOCK_COLUMNS, forms, 0, 0)
            multiply(matrix, forms[DOWN][0], out, rows, BLOCK_COLUMNS, even // 2, paired)
        else:
            multiply(matrix, block, out, rows, BLOCK_COLUMNS, rows, paired)
        for row in range(rows):
            for column in range(0, BLOCK_COLUMNS, WIDTH):
                store(block, row, column, load(out, row, column))


class _Multiplier:
    def __init__(self, matrix: Array, paired: bool) -> None:
        self._size = size = len(matrix)
        columns, form = whole(size, BLOCK_COLUMNS), ALONG if paired else PLAIN
        packed = operand(1, size, columns, form)
        put_rows(matrix, columns, matrices(1, 1, columns), packed)
        self._matrix, self._paired = packed[form][0], paired
        self._forms = operand(1, size, BLOCK_COLUMNS, DOWN, *[PLAIN] * (size % 2))
        self._out = matrices(1, size, BLOCK_COLUMNS)[0]

    def __call__(self, shard: Array, first: int, count: int) -> None:
        blocks = shard[first : first + count * self._size * BLOCK_COLUMNS]
        blocks = blocks.reshape(count, self._size, BLOCK_COLUMNS)
        _multiply_blocks(self._matrix, blocks, self._paired, self._forms, self._out)


def _whitener(moments: Array, scale: float) -> Array:
    sizes, axes = np.linalg.eigh(moments)
    sizes = np.maximum(sizes, 0) / (scale or 1)
    return ((axes / np.sqrt(sizes + DAMPING)) @ axes.T).astype(np.float32)


def _sides(values: Array, symmetric: bool) -> list[Array]:
    """Over a batch and its mirror image, the sums of twins are uncorrelated with their differences."""
    if not symmetric or values.shape[1] % 2:
        return [values]
    first, second = np.split(values, 2, axis=1)
    return [first + second[:, ::-1], first - second[:, ::-1]]


def _joined(sides: list[Array]) -> Array:
    """The matrix that does to a layer's outputs what these do to their `_sides`."""
    if len(sides) == 1:
        return sides[0]
    even, odd = sides
    upper = np.hstack([even + odd, (even - odd)[:, ::-1]]) / 2
    return np.vstack([upper, upper[::-1, ::-1]])


class Whitening:
    """If `paired`, its products are of bfloat16."""

    def __init__(
        self,
        network: Layered,
        communicator: Communicator,
        symmetric: bool = False,
        paired: bool = False,
    ) -> None:
        self._network, self._communicator = network, communicator
        self._symmetric, self._paired = symmetric, paired
        shapes = network.shapes
        self.kernels = [
            Kernel(sum(map(math.prod, shapes[:index])), *shapes[index])
            for index in range(len(shapes) - 2 * network.hidden_count, len(shapes), 2)
        ]
        # One of each per hidden layer. They are not saved: a resumed run takes them afresh.
        self._moments: list[Array] = []  # (sides, size, size)
        self._multipliers: list[_Multiplier] = []

    def refresh(self, inputs: Array, iteration: int) -> None:
        """Take in a batch of the network's inputs, if it is time to. Every rank must call it."""
        if self._moments and iteration >= EARLY_ITERATIONS and iteration % PERIOD:
            return
        communicator = self._communicator
        wanted = max([FEWEST_ROWS, *(ROWS_PER_UNIT * kernel.rows for kernel in self.kernels)])
        inputs = inputs[:: max(len(inputs) * communicator.size // wanted, 1)]
        count = max(communicator.sum(np.array([len(inputs)]))[0], 1)
        new = [
            communicator.sum(np.array([side.T @ side for side in _sides(values, self._symmetric)]))
            / np.float32(count)
            for values in self._network.hidden_outputs(np.ascontiguousarray(inputs))
        ]
        self._moments = [(a + b) / 2 for a, b in zip(self._moments or new, new, strict=True)]
        # Each matrix is worked out by one rank, and the others add zeros to it.
        whiteners, turn = [np.zeros_like(sides) for sides in new], 0
        for sides, results in zip(self._moments, whiteners, strict=True):
            for moments, result in zip(sides, results, strict=True):
                if turn % communicator.size == communicator.rank:
                    result[:] = _whitener(moments, sides.diagonal(0, 1, 2).mean())
                turn += 1
        self._multipliers = [
            _Multiplier(_joined([*communicator.sum(sides)]), self._paired) for sides in whiteners
        ]

    def __call__(self, shard: Array, blocks: list[list[int]]) -> None:
        """Apply P in place. `blocks` has each kernel's first slot in the shard, and its number of blocks."""
        for multiplier, (first, count) in zip(self._multipliers, blocks, strict=False):
            if count:
                multiplier(shard, first, count)
