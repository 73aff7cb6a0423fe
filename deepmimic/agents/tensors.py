"""The one place that imports TensorFlow: quietly, on the CPU and with one thread."""

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from deepmimic.agents.network import Network
from deepmimic.util.compiled import Array
from deepmimic.util.quiet import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with silenced():
    import tensorflow as tf

    # These fail if the calling program has already used TensorFlow; its settings then stand.
    with contextlib.suppress(RuntimeError):
        tf.config.set_visible_devices([], "GPU")
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.constant(0)
tf.get_logger().setLevel("ERROR")

Tensor = Any


def forward(network: Network, weights: Sequence[Tensor], inputs: Tensor) -> Tensor:
    """The twin of `Network.__call__`, on tensors laid out as `network.shapes`."""
    values = inputs
    for layer, (kernel, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        values = getattr(tf.nn, network.activation)(values) if layer else values
        values = tf.nn.bias_add(values @ kernel, bias)
    return values


def unflatten(network: Network, parameters: Tensor) -> list[Tensor]:
    pieces = tf.split(
        parameters, [tf.TensorShape(shape).num_elements() for shape in network.shapes]
    )
    return [tf.reshape(piece, shape) for piece, shape in zip(pieces, network.shapes, strict=True)]


def compile_graph(function: Callable[..., Tensor], shapes: Sequence[Any]) -> Callable[..., Array]:
    """Trace `function` once, for float32 arrays of the given shapes."""
    graph = tf.function(function, autograph=False).get_concrete_function(
        *map(tf.TensorSpec, shapes)
    )

    def call(*arrays: Array) -> Array:
        # The default executor hands work to another thread, which then competes with other ranks.
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            return graph(*map(tf.constant, arrays)).numpy()

    return call
