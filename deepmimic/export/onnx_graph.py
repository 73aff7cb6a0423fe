"""A policy as an ONNX graph from raw observations to actions and values."""

import json
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.network import Network
from deepmimic.agents.policy import Policy
from deepmimic.util.errors import InputError
from deepmimic.util.files import replacing

OPSET, IR_VERSION = 13, 7  # Old enough for the runtimes inside game engines.
Shapes = Mapping[str, Sequence[int | str]]


class Graph:
    """One that is to be saved at `path`. Methods return the name of the value that they add."""

    def __init__(self, path: Path) -> None:
        try:
            import onnx
        except ImportError:
            command = shlex.join([sys.executable, "-m", "pip", "install", "onnx"])
            raise InputError(f"{path}: writing ONNX needs the onnx package: {command}") from None
        self.onnx, self._path = onnx, path
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def _named(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{len(self._constants)}"
        self._constants.append(self.onnx.numpy_helper.from_array(np.array(value, np.float32), name))
        return name

    def add(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """A node whose inputs are names of values, or constants."""
        name = name or f"{operator.lower()}_{len(self._nodes)}"
        sources = [self._named(value) for value in inputs]
        self._nodes.append(self.onnx.helper.make_node(operator, sources, [name], **attributes))
        return name

    def row(self, table: Any, index: str, name: str = "") -> str:
        return self.add("Gather", table, index, name=name)

    def network(self, network: Network, values: str) -> str:
        if not isinstance(network, DenseNetwork):
            raise InputError(
                "ONNX is written only for dense networks. Run a Keras policy with load_controller."
            )
        for layer, weights in enumerate(zip(network.kernels, network.biases, strict=True)):
            values = self.add(
                "Gemm", self.add(network.activation.title(), values) if layer else values, *weights
            )
        return values

    def normalized(self, policy: Policy, observation: str) -> str:
        normalizer, clip = policy.normalizer, policy.normalizer.clip
        inputs = self.add(
            "Mul", self.add("Sub", observation, normalizer.mean), 1 / normalizer.deviation
        )
        return self.add("Clip", inputs, -clip, clip) if np.isfinite(clip) else inputs

    def actions(self, policy: Policy, inputs: str) -> str:
        """In the actor's units, from normalized inputs."""
        outputs = self.network(policy.actor, inputs)
        if policy.output == "linear":
            return outputs
        first_columns = np.eye(policy.actor.output_size, len(policy.action_mean))
        return self.add("Tanh", self.add("MatMul", outputs, first_columns))

    def scaled(self, values: str, mean: Any, deviation: Any, name: str) -> None:
        self.add("Add", self.add("Mul", values, deviation), mean, name=name)

    def model(
        self, inputs: Shapes, outputs: Shapes, metadata: dict[str, str], opset: int, version: int
    ) -> Any:
        """An `onnx.ModelProto`."""
        helper, kind = self.onnx.helper, self.onnx.TensorProto.FLOAT
        sources, results = (
            [helper.make_tensor_value_info(name, kind, shape) for name, shape in shapes.items()]
            for shapes in (inputs, outputs)
        )
        model = helper.make_model(
            helper.make_graph(self._nodes, "policy", sources, results, self._constants),
            producer_name="deepmimic",
            ir_version=version,
            opset_imports=[helper.make_opsetid("", opset)],
        )
        helper.set_model_props(model, metadata)
        return model

    def save(
        self, inputs: Shapes, outputs: Shapes, metadata: dict[str, str], opset: int, version: int
    ) -> None:
        save_onnx(self.model(inputs, outputs, metadata, opset, version), self._path)


def save_onnx(model: Any, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def write_onnx(policy: Policy, metadata: dict[str, Any], path: Path) -> None:
    graph = Graph(path)
    inputs = graph.normalized(policy, "observation")
    actions = graph.actions(policy, inputs)
    if policy.output != "linear":  # An off-policy agent's, whose critic takes the action too.
        inputs = graph.add("Concat", inputs, actions, axis=1)
    graph.scaled(actions, policy.action_mean, policy.action_deviation, "action")
    graph.scaled(
        graph.network(policy.critic, inputs), policy.value_mean, policy.value_deviation, "value"
    )
    graph.save(
        {"observation": ["batch", len(policy.normalizer.mean)]},
        {"action": ["batch", len(policy.action_mean)], "value": ["batch", 1]},
        {"deepmimic": json.dumps(metadata)},
        OPSET,
        IR_VERSION,
    )
