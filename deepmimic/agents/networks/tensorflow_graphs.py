"""The networks again in TensorFlow: for the gradients of encoders and Keras models, and for learning on a GPU."""

import math
from typing import Any

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.encoders import Convolutions, EncodedNetwork, Recurrence
from deepmimic.agents.networks.network import Network
from deepmimic.agents.networks.tensorflow_setup import tf
from deepmimic.util.arrays import Array

Tensor = Any


def _convolve(encoder: Convolutions, weights: list[Tensor], inputs: Tensor) -> Tensor:
    pixels = math.prod(encoder.image)
    values = tf.reshape(inputs[:, :pixels], [-1, *encoder.image])
    for (*_, stride), kernel, bias in zip(encoder.layers, weights[::2], weights[1::2], strict=True):
        values = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(values, kernel, stride, "VALID"), bias))
    return tf.concat(
        [tf.reshape(values, [-1, math.prod(encoder.sizes()[-1])]), inputs[:, pixels:]], 1
    )


def _recur(encoder: Recurrence, weights: list[Tensor], inputs: Tensor) -> Tensor:
    """A row whose flag is 0 goes on from the row before, so gradients flow back through time."""
    features = inputs[:, : encoder.features]
    rows = tf.range(tf.shape(inputs)[0])
    fresh = inputs[:, -1] > 0.5
    starts, sequence = tf.boolean_mask(rows, fresh), tf.cumsum(tf.cast(fresh, tf.int32)) - 1
    times = rows - tf.gather(starts, sequence)
    # (time, sequence). Past its end a sequence runs into the next, and that part is never read.
    grid = tf.minimum(tf.range(tf.reduce_max(times) + 1)[:, None] + starts, rows[-1])

    def step(memory: Tensor, projected: Tensor) -> Tensor:
        seen, held = tf.split(projected, 3, 1), tf.split(memory @ weights[2] + weights[3], 3, 1)
        candidate = tf.tanh(seen[2] + tf.sigmoid(seen[0] + held[0]) * held[2])
        return candidate + tf.sigmoid(seen[1] + held[1]) * (memory - candidate)

    memories = tf.scan(
        step,
        tf.gather(features @ weights[0] + weights[1], grid),
        tf.gather(inputs[:, encoder.memory], starts),
    )
    return tf.concat([tf.gather_nd(memories, tf.stack([times, sequence], 1)), features], 1)


def _forward(network: Any, parameters: Tensor, values: Tensor) -> Tensor:
    pieces = tf.split(parameters, [math.prod(shape) for shape in network.shapes])
    weights = [
        tf.reshape(piece, shape) for piece, shape in zip(pieces, network.shapes, strict=True)
    ]
    if not isinstance(network, DenseNetwork | EncodedNetwork):
        return network.model.stateless_call(weights, [], values)[0]
    if isinstance(network, EncodedNetwork):
        encoder, own, network = network.encoder, weights[: len(network.weights)], network.head
        values = (
            _recur(encoder, own, values)
            if isinstance(encoder, Recurrence)
            else _convolve(encoder, own, values)
        )
        weights = weights[len(own) :]
    for layer, (kernel, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        values = getattr(tf.nn, network.activation)(values) if layer else values
        values = tf.nn.bias_add(values @ kernel, bias)
    return values


class TensorTracer:
    """Does for any network, on any device, what `DenseNetwork.trace` does."""

    def __init__(self, network: Network, device: str) -> None:
        self._network, self._device = network, device
        self._graphs: dict[int | None, Any] = {}

    def _graph(self, source: int | None) -> Any:
        """The outputs or, given slopes, the gradient in argument `source`."""
        network = self._network

        def function(*tensors: Tensor) -> Tensor:
            if source is None:
                return _forward(network, *tensors)
            with tf.GradientTape() as tape:
                tape.watch(tensors[source])
                outputs = _forward(network, *tensors[:2])
            return tf.convert_to_tensor(tape.gradient(outputs, tensors[source], tensors[2]))

        shapes = [network.parameters.shape, [None, network.input_size], [None, network.output_size]]
        return tf.function(function, autograph=False).get_concrete_function(
            *map(tf.TensorSpec, shapes[: 2 if source is None else 3])
        )

    def run(self, source: int | None, *arrays: Array) -> Array:
        """For inputs, the outputs. For inputs and slopes, the gradient in the weights (0) or the inputs (1)."""
        if not len(arrays[0]):  # A rank may have no samples.
            shapes = {
                None: (0, self._network.output_size),
                0: self._network.parameters.shape,
                1: arrays[0].shape,
            }
            return np.zeros(shapes[source], np.float32)
        # The default executor hands work to another thread, which then competes with other ranks.
        executor = "SINGLE_THREADED_EXECUTOR" if "CPU" in self._device else ""
        with tf.device(self._device), tf.experimental.function_executor_type(executor):
            if source not in self._graphs:
                self._graphs[source] = self._graph(source)
            return self._graphs[source](
                *(tf.constant(array, tf.float32) for array in (self._network.parameters, *arrays))
            ).numpy()

    def __call__(self, inputs: Array) -> "TensorTrace":
        return TensorTrace(self, inputs)


class TensorTrace:
    def __init__(self, tracer: TensorTracer, inputs: Array) -> None:
        self._tracer, self._inputs = tracer, inputs
        self.outputs = tracer.run(None, inputs)

    def gradient(self, slopes: Array) -> Array:
        return self._tracer.run(0, self._inputs, slopes)

    def input_gradient(self, slopes: Array, start: int) -> Array:
        return self._tracer.run(1, self._inputs, slopes)[:, start:]
