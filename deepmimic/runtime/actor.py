"""From observations to actions. Learners add gradients and statistics to these same classes."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel as compiled
from deepmimic.util.products import product


@compiled
def _biased_relu(values: Array, bias: Array) -> None:
    for row in range(len(values)):
        for column in range(len(bias)):
            value = values[row, column] + bias[column]
            values[row, column] = np.float32(0) if value < 0 else value  # NaN stays.


def _elu(values: Array, bias: Array) -> None:
    values += bias
    # exp(min(x, 0)) - 1 is at least x where x < 0, and 0 elsewhere.
    tail = np.minimum(values, 0)
    np.exp(tail, out=tail)
    tail -= 1
    np.maximum(values, tail, out=values)


# Each adds a bias to its first argument, (rows, width), and then changes it in place.
ACTIVATIONS: dict[str, Callable[[Array, Array], object]] = {
    "relu": _biased_relu,
    "elu": _elu,
    "tanh": lambda values, bias: np.tanh(values + bias, out=values),
}
# How the actor's outputs give the normalized action. `squashed` ones are means, then log deviations.
OUTPUTS: dict[str, Callable[[Array], Array]] = {
    "linear": lambda outputs: outputs,
    "tanh": np.tanh,
    "squashed": lambda outputs: np.tanh(outputs[:, : outputs.shape[1] // 2]),
    "categorical": lambda outputs: outputs.argmax(axis=1, keepdims=True),
}


def views(parameters: Array, shapes: list[tuple[int, ...]]) -> list[Array]:
    """Raises ValueError unless the shapes use up the parameters."""
    ends = [0, *itertools.accumulate(map(math.prod, shapes))]
    if ends[-1] != len(parameters):
        raise ValueError("a network's weights do not fit its layers")
    return [
        parameters[start:end].reshape(shape)
        for (start, end), shape in zip(itertools.pairwise(ends), shapes, strict=True)
    ]


class DenseLayers:
    """Its kernels and biases are views of one flat vector: kernel, bias, kernel, bias, ..."""

    def __init__(self, widths: Sequence[int], activation: str, parameters: Array) -> None:
        self.widths, self.activation, self.parameters = tuple(widths), activation, parameters
        self.shapes = self.layout(widths)
        weights = views(parameters, self.shapes)
        self.kernels, self.biases = weights[::2], weights[1::2]
        self.output_layer = weights[-2:]
        self.input_size, self.output_size = self.widths[0], self.widths[-1]

    @staticmethod
    def layout(widths: Sequence[int]) -> list[tuple[int, ...]]:
        return [shape for pair in itertools.pairwise(widths) for shape in (pair, pair[1:])]

    def _layers(self, inputs: Array) -> list[Array]:
        """The input of each layer, then the output."""
        values = [inputs]
        for kernel, bias in zip(self.kernels, self.biases, strict=True):
            values.append(product(values[-1], kernel))
            if kernel is self.kernels[-1]:
                values[-1] += bias
            else:
                ACTIVATIONS[self.activation](values[-1], bias)
        return values

    def __call__(self, inputs: Array) -> Array:
        return self._layers(inputs)[-1]


@compiled
def _standardize(values: Array, shift: Array, gain: Array, clip: float, result: Array) -> None:
    high = np.float32(clip)
    for row in range(len(values)):
        for column in range(len(shift)):
            value = (values[row, column] - shift[column]) * gain[column]
            value = high if value > high else value  # NaN stays.
            result[row, column] = -high if value < -high else value


class Scaling:
    """An input becomes (value - shift) * gain, within ±`clip`."""

    def __init__(self, shift: Array, gain: Array, clip: float) -> None:
        self.shift, self.gain, self.clip = shift.astype(np.float32), gain.astype(np.float32), clip

    def normalize(self, values: Array) -> Array:
        """(rows, features) float32, in deviations from the mean."""
        values = np.ascontiguousarray(values, np.float32)
        if values.shape[1:] != self.shift.shape:
            raise ValueError(
                f"expected rows of {len(self.shift)} features, not the shape {values.shape}"
            )
        result = np.empty_like(values)
        _standardize(values, self.shift, self.gain, float(self.clip), result)
        return result


class Actor(NamedTuple):
    scaling: Scaling
    network: Callable[[Array], Array]
    output: str  # One of OUTPUTS.
    action_mean: Array
    action_deviation: Array

    def act(self, observations: Array) -> Array:
        """(rows, action size) without noise, for (rows, features) observations."""
        outputs = self.network(self.scaling.normalize(observations))
        return self.action_mean + self.action_deviation * OUTPUTS[self.output](outputs)
