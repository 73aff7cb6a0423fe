"""A user's Keras model as a `Network`. Its weights live in our flat vector, not in its variables."""

import random as python_random
from typing import Any

import numpy as np

from deepmimic.agents.networks.keras_architecture import digest, flattened, rebuild
from deepmimic.agents.networks.network import NetworkBuilder
from deepmimic.agents.networks.tensorflow_graphs import TensorTracer
from deepmimic.agents.networks.tensorflow_setup import keras
from deepmimic.runtime.actor import views
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief


class KerasNetwork:
    def __init__(self, architecture: str, model: Any, parameters: Array) -> None:
        self.architecture, self.model, self.parameters = architecture, model, parameters
        self.shapes = [tuple(variable.shape) for variable in model.trainable_variables]
        self.weights = views(parameters, self.shapes)
        self.kernels = [weights for weights in self.weights if weights.ndim > 1]
        (_, self.input_size), (_, self.output_size) = model.input_shape, model.output_shape
        last = model.operations[-1]
        linear = (
            isinstance(last, keras.layers.Dense) and last.activation is keras.activations.linear
        )
        self.output_layer = self.weights[-2:] if linear and last.use_bias else []
        self._tracer = TensorTracer(self, "/CPU:0")

    @classmethod
    def from_json(cls, architecture: str, parameters: Array) -> "KerasNetwork":
        """Raises ValueError unless the flat `parameters` fit the architecture."""
        return cls(architecture, rebuild(architecture), parameters)

    @classmethod
    def initial(
        cls,
        build: NetworkBuilder,
        sizes: tuple[int, int],
        random: np.random.Generator,
        output_scale: float | None,
    ) -> "KerasNetwork":
        """What `build` makes for those sizes, with the last layer's weights within ±`output_scale` if given."""
        name = f"network {getattr(build, '__name__', type(build).__name__)}{sizes}"
        # Keras seeds its initializers from Python's generator.
        outer_state = python_random.getstate()
        python_random.seed(int(random.integers(2**31)))
        try:
            network = cls._adopt(build(*sizes), sizes, name)
        finally:
            python_random.setstate(outer_state)
        if output_scale is not None:
            count = len([layer for layer in network.model.layers if layer.weights][-1].weights)
            reach = max(np.abs(weights).max() for weights in network.weights[-count:])
            for weights in network.weights[-count:]:
                weights *= output_scale / max(reach, output_scale, 1e-30)
        return network

    @classmethod
    def _adopt(cls, model: Any, sizes: tuple[int, int], name: str) -> "KerasNetwork":
        if not isinstance(model, keras.Layer):
            raise InputError(f"{name}: gave {brief(model)}, not a Keras model")
        try:
            flat = flattened(model, sizes[0])
            if flat.output_shape != (None, sizes[1]) or not flat.weights:
                raise ValueError(
                    f"it needs weights and the output shape (None, {sizes[1]}), not {flat.output_shape}"
                )
            weights = [variable.numpy().ravel() for variable in flat.trainable_variables]
            return cls.from_json(flat.to_json(), np.concatenate(weights, dtype=np.float32))
        except (ValueError, TypeError) as error:
            cause = (
                "use keras.ops in place of tf functions"
                if "KerasTensor cannot" in str(error)
                else error
            )
            raise InputError(f"{name}: {cause}") from error

    def over(self, parameters: Array) -> "KerasNetwork":
        return KerasNetwork(self.architecture, self.model, parameters)

    def __call__(self, inputs: Array) -> Array:
        return self._tracer.run(None, inputs)

    def to_arrays(self, name: str) -> dict[str, Any]:
        return {
            name: self.parameters,
            f"{name}_keras": np.frombuffer(self.architecture.encode(), np.uint8),
        }

    @property
    def summary(self) -> str:
        """Enough to tell runs with different networks apart."""
        return f"{len(self.parameters)} weights ({digest(self.architecture)})"
