"""Making networks again from a model file's arrays."""

import json
import math

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.encoders import Convolutions, EncodedNetwork, Recurrence
from deepmimic.agents.networks.network import Network
from deepmimic.runtime.actor import ACTIVATIONS
from deepmimic.util.arrays import Array
from deepmimic.util.lanes import aligned_copy


def read_network(arrays: dict[str, Array], name: str) -> Network:
    """Raises KeyError, TypeError or ValueError if the arrays do not make one."""
    parameters = aligned_copy(arrays[name])
    if not np.isfinite(parameters).all():
        raise ValueError(f"its {name} is not finite")
    if f"{name}_keras" in arrays:
        from deepmimic.agents.networks.keras_network import KerasNetwork

        return KerasNetwork.from_json(arrays[f"{name}_keras"].tobytes().decode(), parameters)
    widths, activation = arrays[f"{name}_widths"].tolist(), str(arrays["activation"])
    if activation not in ACTIVATIONS:
        raise ValueError(f"its {name} is not usable")
    if f"{name}_encoder" not in arrays:
        return DenseNetwork(widths, activation, parameters)
    fields = json.loads(str(arrays[f"{name}_encoder"]))
    encoder = Convolutions(**fields) if "image" in fields else Recurrence(**fields)
    cut = sum(map(math.prod, encoder.shapes))
    return EncodedNetwork(encoder, DenseNetwork(widths, activation, parameters[cut:]), parameters)
