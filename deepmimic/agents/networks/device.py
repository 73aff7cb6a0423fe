"""Where a learner's networks are run and differentiated. Its losses are the same everywhere."""

from collections.abc import Callable
from typing import Protocol

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.network import Network
from deepmimic.agents.networks.passes import DensePasses, Inputs, Passes
from deepmimic.interfaces.environment import Mirror
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.lane_bits import HAS_BFLOAT16


class Traced(Protocol):
    outputs: Array

    def gradient(self, slopes: Array) -> Array:
        """Of the parameters, flat and summed over the rows, given a loss's slopes at the outputs."""

    def input_gradient(self, slopes: Array, start: int) -> Array:
        """Of each row's inputs from column `start` on."""


Tracer = Callable[[Array], Traced]


class TracedPasses:
    """`Passes` of any network."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def take_weights(self) -> None:
        pass

    def forward(self, inputs: Array, seen: bool = False) -> Array:
        self._trace = self._tracer(inputs)
        return self._trace.outputs

    def backward(self, slopes: Array, gradient: Array) -> None:
        gradient[:] = self._trace.gradient(slopes)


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

    def passes(
        self, actor: Network, critic: Network, mirror: Mirror | None = None, bfloat16: bool = False
    ) -> tuple[Passes, Passes]:
        """For two networks with the same inputs. Give those inputs' `mirror` if both are symmetric.

        With `bfloat16`, the actor's forward pass alone stays in float32.
        """
        dense = [one for one in (actor, critic) if isinstance(one, DenseNetwork)]
        if self._kind != "cpu" or [one.activation for one in dense] != ["relu", "relu"]:
            return TracedPasses(self.tracer(actor)), TracedPasses(self.tracer(critic))
        halves = not any(width % 2 for one in dense for width in one.widths[1:-1])
        inputs = Inputs(actor.input_size, mirror if halves else None)
        paired = bfloat16 and HAS_BFLOAT16
        return DensePasses(dense[0], inputs, False, paired), DensePasses(
            dense[1], inputs, paired, paired
        )


CPU = Device()
