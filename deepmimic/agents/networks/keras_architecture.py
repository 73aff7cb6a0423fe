"""A Keras model as JSON that names only Keras's own layers, so that loading it runs no one's code."""

import contextlib
import hashlib
import json
import re
import sys
from typing import Any

import numpy as np

from deepmimic.agents.networks.tensorflow_setup import keras, tf
from deepmimic.util.errors import brief

# Keras's own, but they run code or read files that their configuration names.
_UNSAFE = re.compile("Lambda|Wrapper|TFSM|Jax|Flax|Lookup|Vectorization|FeatureSpace|Pipeline")
_MODULES = re.compile(
    r"keras(\.(layers|initializers|regularizers|constraints|src\.(models|layers|ops)\.[\w.]+))?"
)
_PLAIN_VALUES = (
    "__keras_tensor__",
    "__tuple__",
    "__slice__",
    "__ellipsis__",
    "__numpy__",
    "__tensor__",
)
_CLASSES = (
    keras.Operation, keras.Initializer, keras.Regularizer, keras.constraints.Constraint, keras.DTypePolicy,
)  # fmt: skip


def _check(part: Any) -> None:
    """Raises ValueError if any object in a configuration is not a harmless class of Keras's."""
    if isinstance(part, dict) and part.get("class_name", _PLAIN_VALUES[0]) not in _PLAIN_VALUES:
        module, name = str(part.get("module")), str(part["class_name"])
        kind = getattr(sys.modules.get(module), name, None) if _MODULES.fullmatch(module) else None
        if not (isinstance(kind, type) and issubclass(kind, _CLASSES)) or _UNSAFE.search(name):
            name = str(part.get("config")) if name == "function" else name
            raise ValueError(f"it uses {brief(name)}, which cannot be saved or loaded without code")
    for child in (
        part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    ):
        _check(child)


def rebuild(architecture: str) -> Any:
    """The model, with new weights. Raises ValueError if the JSON does not make one that we can run."""
    if keras.backend.backend() != "tensorflow":
        raise ValueError("Keras is not on TensorFlow. Set KERAS_BACKEND=tensorflow")
    content = json.loads(architecture)
    _check(content)
    with tf.device("/CPU:0"):
        model = keras.saving.deserialize_keras_object(content, safe_mode=True)
    for layer in model.layers:
        if layer.non_trainable_variables:
            raise ValueError(
                f"its layer {layer.name} is frozen, random or keeps running statistics, so acting and "
                "learning would differ. Leave dropout out, and use LayerNormalization for BatchNormalization"
            )
    return model


def _call_inner(layer: Any, *arguments: Any, **options: Any) -> Any:
    return layer.call(*arguments, **options)


def flattened(model: Any, input_size: int) -> Any:
    """The same weights in a graph of Keras's own layers: users' layers and models give way to their `call`."""
    inputs = keras.Input((input_size,))
    with tf.device("/CPU:0"):
        model(np.zeros((1, input_size), np.float32))
    opened = [
        layer
        for layer in model._flatten_layers()
        if isinstance(layer, keras.Model | keras.layers.Lambda)
        or not type(layer).__module__.startswith("keras.")
    ]
    if loose := [weight.path for layer in opened for weight in layer._trainable_variables]:
        raise ValueError(f"the weight {loose[0]} is not in one of Keras's own layers")
    with contextlib.ExitStack() as undo:
        for layer in opened:
            undo.callback(object.__setattr__, layer, "__class__", type(layer))
            object.__setattr__(
                layer, "__class__", type("Opened", (type(layer),), {"__call__": _call_inner})
            )
        return keras.Model(inputs, model(inputs))


def digest(architecture: str) -> str:
    """Six letters that tell architectures apart, whatever numbers Keras gave to the layers' names."""
    plain = re.sub(
        r'_\d+"|, "shared_object_id": \d+', lambda match: '"' * match[0].endswith('"'), architecture
    )
    return hashlib.sha256(plain.encode()).hexdigest()[:6]
