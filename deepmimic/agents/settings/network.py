"""The keys of an agent file that describe one network."""

import math
from dataclasses import dataclass

from deepmimic.util.json_file import Fields, is_number, unquoted

# The gated network of the original gets its goal as a plain input here.
_NAMED_NETWORKS = dict.fromkeys(["fc_2layers_1024units", "fc_2layers_gated_1024units"], (1024, 512))


@dataclass(frozen=True)
class NetworkSettings:
    layers: tuple[int, ...]
    step_size: float
    momentum: float
    weight_decay: float
    max_gradient_norm: float = math.inf


def network_settings(fields: Fields, owner: str, step_size: float) -> NetworkSettings:
    """The keys that start with `owner`, such as Actor. `step_size` is the default rate."""
    layers = unquoted(fields.get(f"{owner}Net", "fc_2layers_1024units"))
    if isinstance(layers, str):
        layers = _NAMED_NETWORKS.get(layers.strip().lower())
    if not (
        isinstance(layers, list | tuple)
        and len(layers) <= 8
        and all(is_number(width) and width in range(1, 4097) for width in layers)
    ):
        raise fields.error(
            f"{owner}Net", "fc_2layers_1024units or a list of up to 8 widths from 1 to 4096"
        )
    return NetworkSettings(
        tuple(map(int, layers)),
        fields.number(f"{owner}Stepsize", step_size, 0),
        fields.number(f"{owner}Momentum", 0.9, 0, 0.9999),
        fields.number(f"{owner}WeightDecay", 0, 0),
        fields.number("MaxGradientNorm", math.inf, 1e-9),
    )
