"""What learners and policies need of any network."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from deepmimic.util.arrays import Array


class Network(Protocol):
    parameters: Array  # Flat float32, changed in place. All other weights are views of it.
    shapes: list[tuple[int, ...]]  # Of the weights, in their order there.
    kernels: list[Array]
    output_layer: list[Array]  # The kernel and bias of a last dense layer, or nothing.
    input_size: int
    output_size: int

    def __call__(self, inputs: Array) -> Array:
        """(rows, output_size) for (rows, input_size), in float32."""

    def over(self, parameters: Array) -> "Network":
        """The same layers on other weights."""

    def to_arrays(self, name: str) -> dict[str, Any]:
        """Entries for a model file, from which `read_network` makes it again."""


@runtime_checkable
class Layered(Protocol):
    """A network that ends in a stack of dense layers."""

    shapes: list[tuple[int, ...]]

    @property
    def hidden_count(self) -> int:
        """The number of those layers, less one."""

    def hidden_outputs(self, inputs: Array) -> list[Array]:
        """(rows, width) for each of those but the last."""


# From the sizes of input and output to a Keras model.
NetworkBuilder = Callable[[int, int], Any]
