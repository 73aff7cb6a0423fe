"""Fully connected networks in NumPy. Acting here avoids TensorFlow's fixed cost per call."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from deepmimic.util.compiled import Array


def _relu(values: Array) -> Array:
    return np.maximum(values, 0, out=values)


def _elu(values: Array) -> Array:
    # exp(min(x, 0)) - 1 is at least x where x < 0, and 0 elsewhere.
    tail = np.minimum(values, 0)
    np.exp(tail, out=tail)
    tail -= 1
    return np.maximum(values, tail, out=values)


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"relu": _relu, "elu": _elu, "tanh": np.tanh}


class Network:
    """Its kernels and biases are views of one flat vector: kernel, bias, kernel, bias, ..."""

    def __init__(self, widths: Sequence[int], activation: str, parameters: Array) -> None:
        self.widths, self.activation, self.parameters = tuple(widths), activation, parameters
        self.shapes = self.layout(widths)
        pieces = np.split(parameters, np.cumsum([np.prod(shape) for shape in self.shapes])[:-1])
        views = [piece.reshape(shape) for piece, shape in zip(pieces, self.shapes, strict=True)]
        self.kernels, self.biases = views[::2], views[1::2]

    @staticmethod
    def layout(widths: Sequence[int]) -> list[tuple[int, ...]]:
        return [shape for pair in itertools.pairwise(widths) for shape in (pair, pair[1:])]

    @classmethod
    def initial(
        cls,
        widths: Sequence[int],
        activation: str,
        random: np.random.Generator,
        output_scale: float | None = None,
    ) -> "Network":
        """Glorot-uniform kernels, except that the last is uniform in ±`output_scale` if given."""
        size = sum(int(np.prod(shape)) for shape in cls.layout(widths))
        network = cls(widths, activation, np.zeros(size, np.float32))
        for kernel in network.kernels:
            reach = np.sqrt(6 / sum(kernel.shape))
            if kernel is network.kernels[-1] and output_scale is not None:
                reach = output_scale
            kernel[:] = random.uniform(-reach, reach, kernel.shape)
        return network

    def __call__(self, inputs: Array) -> Array:
        values = inputs
        for layer, (kernel, bias) in enumerate(zip(self.kernels, self.biases, strict=True)):
            values = (ACTIVATIONS[self.activation](values) if layer else values) @ kernel
            values += bias
        return values
