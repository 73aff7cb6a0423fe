"""Networks with a front for images or for memory. They act in NumPy and learn through TensorFlow."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.interfaces.spaces import FROZEN, ObservationSpace
from deepmimic.runtime.actor import views
from deepmimic.util.arrays import Array


@dataclass(frozen=True)
class Convolutions:
    """ReLU layers, each (channels, kernel, stride), over the image with which a row starts."""

    input_size: int
    image: tuple[int, int, int]  # Height, width, channels.
    layers: tuple[tuple[int, int, int], ...]

    @classmethod
    def for_image(cls, input_size: int, image: tuple[int, int, int]) -> "Convolutions":
        """The layers of Mnih et al. 2015 where they fit, and small ones otherwise."""
        side = min(image[:2])
        small = ((16, 3, 2), (16, 3, 2))[: (side >= 3) + (side >= 7)]
        return cls(input_size, image, ((32, 8, 4), (64, 4, 2), (64, 3, 1)) if side >= 36 else small)

    def sizes(self) -> list[tuple[int, int, int]]:
        sizes = [self.image]
        for channels, kernel, stride in self.layers:
            height, width = ((side - kernel) // stride + 1 for side in sizes[-1][:2])
            sizes.append((height, width, channels))
        return sizes

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [
            shape
            for (channels, kernel, _), size in zip(self.layers, self.sizes(), strict=False)
            for shape in ((kernel, kernel, size[2], channels), (channels,))
        ]

    @property
    def output_size(self) -> int:
        return self.input_size - math.prod(self.image) + math.prod(self.sizes()[-1])

    def __call__(self, weights: list[Array], inputs: Array) -> Array:
        pixels = math.prod(self.image)
        values = inputs[:, :pixels].reshape(-1, *self.image)
        for (_, side, stride), kernel, bias in zip(
            self.layers, weights[::2], weights[1::2], strict=True
        ):
            patches = sliding_window_view(values, (side, side), axis=(1, 2))[:, ::stride, ::stride]
            values = np.maximum(np.tensordot(patches, kernel, ([4, 5, 3], [0, 1, 2])) + bias, 0)
        return np.hstack(
            [values.reshape(len(inputs), math.prod(values.shape[1:])), inputs[:, pixels:]]
        )


@dataclass(frozen=True)
class Recurrence:
    """A GRU. A row is the features, the actor's memory, the critic's, and a flag: see `memory.py`.

    It passes on the new memory and the features.
    """

    features: int
    width: int
    slot: int  # 0 reads the actor's memory and 1 the critic's.

    @property
    def input_size(self) -> int:
        return self.features + 2 * self.width + 1

    @property
    def output_size(self) -> int:
        return self.width + self.features

    @property
    def memory(self) -> slice:
        start = self.features + self.slot * self.width
        return slice(start, start + self.width)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        gates = 3 * self.width  # Reset, update and candidate.
        return [(self.features, gates), (gates,), (self.width, gates), (gates,)]

    def __call__(self, weights: list[Array], inputs: Array) -> Array:
        """Every row starts from its own stored memory."""
        features, memory = inputs[:, : self.features], inputs[:, self.memory]
        seen, held = (
            np.split(values @ weights[at] + weights[at + 1], 3, axis=1)
            for at, values in ((0, features), (2, memory))
        )
        candidate = np.tanh(seen[2] + expit(seen[0] + held[0]) * held[2])
        return np.hstack([candidate + expit(seen[1] + held[1]) * (memory - candidate), features])


def with_memory_columns(space: ObservationSpace, width: int) -> ObservationSpace:
    return space.extended(2 * width + 1, FROZEN)


Encoder = Convolutions | Recurrence


class EncodedNetwork:
    """An encoder, then a `DenseNetwork`. Both are views of one flat vector, the encoder's part first."""

    def __init__(self, encoder: Encoder, head: DenseNetwork, parameters: Array) -> None:
        self.encoder, self.parameters = encoder, parameters
        cut = len(parameters) - len(head.parameters)
        self.head = head.over(parameters[cut:])
        self.weights = views(parameters[:cut], encoder.shapes)
        self.shapes = encoder.shapes + head.shapes
        self.kernels = self.weights[::2] + self.head.kernels
        self.output_layer = self.head.output_layer
        self.input_size, self.output_size = encoder.input_size, head.output_size

    @classmethod
    def initial(
        cls, encoder: Encoder, head: DenseNetwork, random: np.random.Generator
    ) -> "EncodedNetwork":
        # Keeps a ReLU's variance, or a tanh's.
        gain = 6 if isinstance(encoder, Convolutions) else 3
        weights = [
            random.uniform(-1, 1, math.prod(shape))
            * math.sqrt(gain / math.prod(shape[:-1]))
            * (len(shape) > 1)
            for shape in encoder.shapes
        ]
        return cls(encoder, head, np.concatenate([*weights, head.parameters], dtype=np.float32))

    def over(self, parameters: Array) -> "EncodedNetwork":
        return EncodedNetwork(self.encoder, self.head, parameters)

    def __call__(self, inputs: Array) -> Array:
        return self.head(self.encoder(self.weights, inputs))

    def to_arrays(self, name: str) -> dict[str, Any]:
        own = {name: self.parameters, f"{name}_encoder": json.dumps(asdict(self.encoder))}
        return self.head.to_arrays(name) | own

    @property
    def hidden_count(self) -> int:
        return self.head.hidden_count

    def hidden_outputs(self, inputs: Array) -> list[Array]:
        """Of the head alone."""
        return self.head.hidden_outputs(self.encoder(self.weights, inputs))
