"""Fully connected networks and their gradients, in NumPy.

At these sizes a TensorFlow call costs more than the arithmetic, and its import more than a walk.
"""

from collections.abc import Callable, Sequence
from operator import imul
from typing import Any

import numpy as np

from deepmimic.runtime.actor import DenseLayers, views
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel as compiled
from deepmimic.util.lanes import aligned_copy
from deepmimic.util.products import product


@compiled
def _relu_back(slopes: Array, outputs: Array) -> None:
    for row in range(len(slopes)):
        for column in range(slopes.shape[1]):
            slopes[row, column] *= np.float32(outputs[row, column] > 0)


# Each activation's slopes, changed in place, given its outputs.
_CARRY_BACK: dict[str, Callable[[Array, Array], object]] = {
    "relu": _relu_back,
    "elu": lambda slopes, values: imul(slopes, np.minimum(values, 0) + 1),
    "tanh": lambda slopes, values: imul(slopes, 1 - values * values),
}


class DenseNetwork(DenseLayers):
    def over(self, parameters: Array) -> "DenseNetwork":
        return DenseNetwork(self.widths, self.activation, parameters)

    @classmethod
    def initial(
        cls,
        widths: Sequence[int],
        activation: str,
        random: np.random.Generator,
        output_scale: float | None = None,
    ) -> "DenseNetwork":
        """Glorot-uniform kernels, except that the last is uniform in ±`output_scale` if given."""
        size = sum(int(np.prod(shape)) for shape in cls.layout(widths))
        network = cls(widths, activation, aligned_copy(np.zeros(size)))
        for kernel in network.kernels:
            reach = np.sqrt(6 / sum(kernel.shape))
            if kernel is network.kernels[-1] and output_scale is not None:
                reach = output_scale
            kernel[:] = random.uniform(-reach, reach, kernel.shape)
        return network

    def to_arrays(self, name: str) -> dict[str, Any]:
        return {name: self.parameters, f"{name}_widths": self.widths, "activation": self.activation}

    @property
    def hidden_count(self) -> int:
        return len(self.kernels) - 1

    def hidden_outputs(self, inputs: Array) -> list[Array]:
        return self._layers(inputs)[1:-1]

    def trace(self, inputs: Array) -> "Trace":
        """A pass over (rows, input_size) that can be differentiated."""
        return Trace(self, self._layers(inputs))


class Trace:
    """A forward pass, kept so that a loss's slopes can be carried back. See `device.Traced`."""

    def __init__(self, network: DenseNetwork, layers: list[Array]) -> None:
        self._network, self._layers = network, layers
        self.outputs = layers[-1]

    def _back(self, slopes: Array, layer: int) -> Array:
        kernel = self._network.kernels[layer]
        slopes = product(slopes, kernel.T)
        if layer:
            _CARRY_BACK[self._network.activation](slopes, self._layers[layer])
        return slopes

    def gradient(self, slopes: Array) -> Array:
        network, ones = self._network, np.ones(len(slopes), np.float32)
        flat = np.empty(len(network.parameters), np.result_type(self.outputs, slopes))
        pieces = views(flat, network.shapes)
        for layer in reversed(range(len(network.kernels))):
            product(self._layers[layer].T, slopes, pieces[2 * layer])
            np.matmul(ones, slopes, out=pieces[2 * layer + 1])
            if layer:
                slopes = self._back(slopes, layer)
        return flat

    def input_gradient(self, slopes: Array, start: int) -> Array:
        for layer in range(len(self._network.kernels) - 1, 0, -1):
            slopes = self._back(slopes, layer)
        return slopes @ self._network.kernels[0][start:].T

    def steepness(self) -> tuple[float, Array]:
        """Half the summed squares of the output's gradient in the inputs, and that sum's own gradient.

        For one output and ReLU, with which the network is linear around each input.
        """
        kernels, slopes = self._network.kernels, [np.ones_like(self.outputs)]
        for layer in reversed(range(len(kernels))):
            slopes.append(self._back(slopes[-1], layer))
        carried, pieces = slopes.pop(), []
        total = float(np.vdot(carried, carried)) / 2
        for kernel, output in zip(kernels, self._layers[1:], strict=True):
            pieces += [(carried.T @ slopes.pop()).ravel(), np.zeros(kernel.shape[1], np.float32)]
            carried = (carried @ kernel) * (output > 0)
        return total, np.concatenate(pieces)
