"""Compiled passes forward and back through a ReLU network, in memory that is kept between them.

A symmetric network takes half the arithmetic. Call the sum of two twins even, and their difference odd:
a kernel then takes even inputs only to even outputs, and odd ones to odd ones, so it falls into two
*sides* of a quarter of its size. Only ReLU needs the twins themselves. Of a hidden layer's twins, just
the first one's weights are read, and so they get the gradient of both.
"""

from typing import Protocol

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.operands import (
    ALONG,
    BLOCK,
    DOWN,
    HALF_ROOT,
    PLAIN,
    Fold,
    Forms,
    clear,
    matrices,
    mix,
    operand,
    pack,
    put_folded_rows,
    put_kernel,
    put_rows,
    transpose,
    whole,
)
from deepmimic.interfaces.environment import Mirror
from deepmimic.runtime.actor import views
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.lane_bits import to_bits, to_mask
from deepmimic.util.lanes import WIDTH, aligned, load, splat, store, where
from deepmimic.util.products import TILE_COLUMNS, TILE_ROWS, multiply

ROWS_AT_ONCE = 6 * BLOCK


class Passes(Protocol):
    """One pass at a time through a network that is learning."""

    def take_weights(self) -> None:
        """Call it whenever they have changed."""

    def forward(self, inputs: Array, seen: bool = False) -> Array:
        """(rows, outputs). Inputs are `seen` if the network's partner has just passed them."""

    def backward(self, slopes: Array, gradient: Array) -> None:
        """Write the flat gradient, summed over the last pass's rows, given the slopes at its outputs."""


@kernel
def _through_relu(
    left: Array,
    right: Array,
    rows: int,
    columns: int,
    depths: Array,
    paired: bool,
    forward: bool,
    bias: Array,
    closed: Array,
    scratch: Array,
    forms: Forms,
) -> None:
    """Multiply, pass a hidden layer's ReLU in either direction, and fill an operand.

    Going `forward`, it adds the (1, columns) `bias` and notes which units are `closed`. Going back, it
    reads that note, and sums the bias's gradient in `bias`.
    """
    even, odd, zero = scratch[0], scratch[len(scratch) - 1], splat(0.0)
    if not forward:
        clear(bias, 0, 0, columns)
    for first in range(0, rows, BLOCK):
        count = min(BLOCK, rows - first)
        for side in range(len(scratch)):
            depth = depths[side]
            multiply(left[side, first:], right[side], scratch[side], count, columns, depth, paired)
        for vector in range(columns // WIDTH):
            column, total = vector * WIDTH, zero
            shift = load(bias, 0, column) if forward else zero
            for row in range(count):
                at, value = np.uintp(first + row), load(even, row, column) + shift
                if len(scratch) == 1:
                    if forward:
                        closed[0, vector, at] = to_bits(value <= 0.0)
                    value = where(to_mask(closed[0, vector, at]), zero, value)
                else:
                    one, twin = value + load(odd, row, column), value - load(odd, row, column)
                    if forward:
                        closed[0, vector, at] = to_bits(one <= 0.0)
                        closed[1, vector, at] = to_bits(twin <= 0.0)
                    one = where(to_mask(closed[0, vector, at]), zero, one)
                    twin = where(to_mask(closed[1, vector, at]), zero, twin)
                    value = HALF_ROOT * (one + twin)
                    store(odd, row, column, HALF_ROOT * (one - twin))
                store(even, row, column, value)
                total += value
            if not forward:
                store(bias, 0, column, load(bias, 0, column) + total)
        for side in range(len(scratch)):
            pack(scratch[side], count, columns, forms, side, first)


@kernel
def _last_layer(
    left: Array, right: Array, depths: Array, paired: bool, bias: Array, scratch: Array, out: Array
) -> None:
    one, size = np.float32(1), out.shape[1]
    for first in range(0, len(out), BLOCK):
        count = min(BLOCK, len(out) - first)
        for side in range(len(scratch)):
            block = scratch[side]
            multiply(left[side, first:], right[side], block, count, size, depths[side], paired)
            for row in range(count):
                earlier = (one, out, first + row) if side else (one, bias, 0)
                mix(out, first + row, size, (one, block, row), earlier)


@kernel
def _kernel_gradient(
    inputs: Array,
    slopes: Array,
    depth: int,
    paired: bool,
    places: Array,
    factors: Array,
    sizes: Array,
    used: int,
    sums: Array,
    out: Array,
) -> None:
    """Multiply each side into `sums`, and do the reverse of `put_kernel`."""
    flat, one = out.reshape(out.size), np.float32(1)
    for index in range(len(flat)):
        flat[index] = 0
    for side in range(len(places)):
        multiply(inputs[side].T, slopes[side], sums, sizes[side], used, depth, paired)
        for row in range(sizes[side]):
            for term in range(2):
                if factors[side, row, term]:
                    at = places[side, row, term]
                    mix(out, at, used, (one, out, at), (factors[side, row, term], sums, row))


class Inputs:
    """A first layer's operand, which the actor and the critic share."""

    def __init__(self, size: int, mirror: Mirror | None) -> None:
        self.fold, self._wanted = Fold.of(size, mirror), set[int]()
        self.sides, self.columns = self.fold.places.shape[:2]
        self._size, self._scratch = size, matrices(1, BLOCK, size)
        self._turned = aligned((whole(size, WIDTH) + WIDTH) * WIDTH).reshape(-1, WIDTH)
        self._room = -1

    def want(self, forms: set[int]) -> None:
        """Fill these too, from the next `put` on."""
        self._wanted, self._room = self._wanted | forms, -1

    def put(self, values: Array) -> None:
        values = np.ascontiguousarray(values, np.float32)
        if values.shape[1:] != (self._size,):
            raise ValueError(f"expected rows of {self._size} inputs, not the shape {values.shape}")
        if len(values) > self._room:
            self._room = whole(len(values), BLOCK)
            self.forms = operand(self.sides, self._room, self.columns, *self._wanted)
        if self.sides == 1:
            put_rows(values, self.columns, self._scratch, self.forms)
        else:
            put_folded_rows(values, *self.fold, self._scratch[0], self._turned, self.forms)


class _Layer:
    """A layer's operands. `rows` and `columns` are those of one side of its kernel, in whole tiles."""

    def __init__(self, fold: Fold, used: int, forward: bool, back: bool, is_first: bool) -> None:
        self.fold, self.used = fold, used
        self.sides, self.rows = fold.places.shape[:2]
        self.columns = whole(used, TILE_COLUMNS)
        self.sizes = fold.sizes
        # Of each side's products, in numbers or in pairs.
        self.forward_depths = (self.sizes + forward) >> forward
        self.back_depths = np.full(self.sides, (used + back) >> back)
        forms = [DOWN if forward else PLAIN] + [ALONG if back else PLAIN] * (not is_first)
        self.kernel = operand(self.sides, self.rows, self.columns, *forms)
        self.turned = matrices(self.sides, (self.columns >> back) * (not is_first), self.rows)
        self.bias, self.bias_gradient = np.zeros((2, 1, self.columns), np.float32)
        self.scratch = matrices(self.sides, BLOCK, self.columns)
        self.sums = matrices(1, self.rows, self.columns)[0]

    def make_room(self, rows: int, output_forms: set[int], slope_forms: set[int]) -> None:
        self.outputs = operand(self.sides, rows, self.columns, *output_forms)
        self.slopes = operand(self.sides, rows, self.columns, *slope_forms)
        self.closed = np.zeros((self.sides, self.columns // WIDTH, rows), np.uint16)


class DensePasses:
    """`Passes` of a ReLU network. For `inputs` of two sides, it must be symmetric, with even hidden widths.

    `forward_pairs` and `back_pairs` say in which directions the products are of bfloat16.
    """

    def __init__(
        self, network: DenseNetwork, inputs: Inputs, forward_pairs: bool, back_pairs: bool
    ) -> None:
        self._network, self._inputs, self._back_pairs = network, inputs, back_pairs
        self._gradient, self._pieces = np.zeros(0), list[Array]()
        self.lay_out(forward_pairs)

    def lay_out(self, forward_pairs: bool) -> None:
        """Make the operands anew."""
        network, inputs, back_pairs = self._network, self._inputs, self._back_pairs
        self.forward_pairs = forward_pairs
        # The forms that products read: a left operand going forward and back, and both of a gradient's.
        self._forward_form = ALONG if forward_pairs else PLAIN
        self._back_form, self._gradient_form = (ALONG, DOWN) if back_pairs else (PLAIN, PLAIN)
        inputs.want({self._forward_form, self._gradient_form})
        hidden, sides = network.widths[1:-1], inputs.sides
        folds = [inputs.fold]
        folds += [Fold.of(width, hidden_mirror(width) if sides > 1 else None) for width in hidden]
        used = [width // sides for width in hidden] + [network.output_size]
        self._layers = [
            _Layer(fold, count, forward_pairs, back_pairs, fold is inputs.fold)
            for fold, count in zip(folds, used, strict=True)
        ]
        self._room, self._rows = -1, 0
        self.take_weights()

    def take_weights(self) -> None:
        network = self._network
        for layer, weights, bias in zip(self._layers, network.kernels, network.biases, strict=True):
            put_kernel(weights, *layer.fold, layer.used, layer.scratch, layer.kernel)
            layer.bias[0, : layer.used] = bias[: layer.used]
            if layer.turned.size:
                columns = layer.columns >> self._back_pairs
                transpose(layer.kernel[self._back_form], layer.rows, columns, layer.turned)

    def _make_room(self, rows: int) -> None:
        self._room = whole(rows, BLOCK)
        for layer in self._layers:
            layer.make_room(
                self._room,
                {self._forward_form, self._gradient_form}
                if layer is not self._layers[-1]
                else set(),
                {
                    self._gradient_form,
                    self._back_form if layer.turned.size else self._gradient_form,
                },
            )

    def forward(self, inputs: Array, seen: bool = False) -> Array:
        if not seen:
            self._inputs.put(inputs)
        if len(inputs) > self._room:
            self._make_room(len(inputs))
        self._rows, paired = len(inputs), self.forward_pairs
        rows, values, form = whole(len(inputs), TILE_ROWS), self._inputs.forms, DOWN * paired
        for layer in self._layers[:-1]:
            _through_relu(
                values[self._forward_form], layer.kernel[form], rows, layer.columns, layer.forward_depths,
                paired, True, layer.bias, layer.closed, layer.scratch, layer.outputs,
            )  # fmt: skip
            values = layer.outputs
        last = self._layers[-1]
        outputs = np.empty((len(inputs), last.used), np.float32)
        _last_layer(
            values[self._forward_form], last.kernel[form], last.forward_depths,
            paired, last.bias, last.scratch, outputs,
        )  # fmt: skip
        return outputs

    def __call__(self, inputs: Array) -> Array:
        """The outputs alone, for any number of rows in little memory."""
        if len(inputs) <= ROWS_AT_ONCE:
            return self.forward(inputs)
        starts = range(0, len(inputs), ROWS_AT_ONCE)
        return np.concatenate([self.forward(inputs[at : at + ROWS_AT_ONCE]) for at in starts])

    def backward(self, slopes: Array, gradient: Array) -> None:
        layers, paired, form = self._layers, self._back_pairs, self._gradient_form
        slopes, last = np.ascontiguousarray(slopes, np.float32), layers[-1]
        if slopes.shape != (self._rows, last.used):
            raise ValueError(f"slopes of the shape {slopes.shape} do not fit the last pass")
        if gradient is not self._gradient:
            self._gradient, self._pieces = gradient, views(gradient, self._network.shapes)
        rows = whole(len(slopes), TILE_ROWS)
        put_rows(slopes, last.columns, last.scratch, last.slopes)
        np.matmul(np.ones(len(slopes), np.float32), slopes, out=self._pieces[-1])
        for index in reversed(range(len(layers))):
            layer, below = layers[index], layers[index - 1]
            _kernel_gradient(
                (below.outputs if index else self._inputs.forms)[form], layer.slopes[form], rows >> paired,
                paired, *layer.fold, layer.sizes, layer.used, layer.sums, self._pieces[2 * index],
            )  # fmt: skip
            if index:
                _through_relu(
                    layer.slopes[self._back_form], layer.turned, rows, layer.rows, layer.back_depths,
                    paired, False, below.bias_gradient, below.closed, below.scratch, below.slopes,
                )  # fmt: skip
                bias = self._pieces[2 * index - 1]
                bias[: below.used], bias[below.used :] = below.bias_gradient[0, : below.used], 0


def hidden_mirror(width: int) -> Mirror:
    """Each hidden unit is the mirror image of the one as far from its layer's other end."""
    return Mirror(np.arange(width)[::-1], np.ones(width, np.float32))
