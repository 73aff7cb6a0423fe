"""Where a learner's networks are run and differentiated. Its losses are the same everywhere."""

from collections.abc import Callable
from typing import Protocol

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.network import Network
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


class Traced(Protocol):
    outputs: Array

    def gradient(self, slopes: Array) -> Array:
        """Of the parameters, flat and summed over the rows, given a loss's slopes at the outputs."""

    def input_gradient(self, slopes: Array, start: int) -> Array:
        """Of each row's inputs from column `start` on."""


Tracer = Callable[[Array], Traced]


class Device:
    """`cpu` is NumPy wherever that can be. `tensorflow` is the GPU's code, run on the CPU."""

    def __init__(self, kind: str = "cpu", rank: int = 0) -> None:
        self._kind, self._name = kind, "/CPU:0"
        if kind in ("gpu", "cuda"):
            from deepmimic.agents.networks.tensorflow_setup import GPUS

            if not GPUS:
                raise InputError(
                    f"--device {kind}: TensorFlow sees no GPU. Check the driver and CUDA_VISIBLE_DEVICES, "
                    "and install 'tensorflow[and-cuda]'; or use --device cpu."
                )
            self._name = f"/GPU:{rank % len(GPUS)}"

    def tracer(self, network: Network) -> Tracer:
        if self._kind == "cpu" and isinstance(network, DenseNetwork):
            return network.trace
        from deepmimic.agents.networks.tensorflow_graphs import TensorTracer

        return TensorTracer(network, self._name)


CPU = Device()
