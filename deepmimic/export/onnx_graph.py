"""A policy as an ONNX graph from raw observations to actions and values."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.network import Network
from deepmimic.agents.policy import Policy
from deepmimic.util.errors import InputError
from deepmimic.util.files import replacing

OPSET, IR_VERSION = 13, 7  # Old enough for the runtimes inside game engines.


class _Graph:
    def __init__(self, onnx: Any) -> None:
        self._onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, source: str, *constants: Any, name: str = "") -> str:
        """A node on `source`, with constant further inputs. Returns the name of its output."""
        inputs = [source]
        for constant in constants:
            inputs.append(f"constant_{len(self.constants)}")
            self.constants.append(
                self._onnx.numpy_helper.from_array(np.array(constant, np.float32), inputs[-1])
            )
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(self._onnx.helper.make_node(operator, inputs, [name]))
        return name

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

    def scaled(self, values: str, mean: Any, deviation: Any, name: str) -> None:
        self.add("Add", self.add("Mul", values, deviation), mean, name=name)


def write_onnx(policy: Policy, metadata: dict[str, Any], path: Path) -> None:
    try:
        import onnx
    except ImportError:
        command = shlex.join([sys.executable, "-m", "pip", "install", "onnx"])
        raise InputError(f"{path}: writing ONNX needs the onnx package: {command}") from None
    graph, normalizer, helper = _Graph(onnx), policy.normalizer, onnx.helper
    inputs = graph.add(
        "Mul", graph.add("Sub", "observation", normalizer.mean), 1 / normalizer.deviation
    )
    if np.isfinite(normalizer.clip):
        inputs = graph.add("Clip", inputs, -normalizer.clip, normalizer.clip)
    actions = graph.network(policy.actor, inputs)
    if policy.output != "linear":  # An off-policy agent's, whose critic takes the action too.
        first_columns = np.eye(policy.actor.output_size, len(policy.action_mean))
        actions = graph.add("Tanh", graph.add("MatMul", actions, first_columns))
        graph.nodes.append(helper.make_node("Concat", [inputs, actions], ["both"], axis=1))
        inputs = "both"
    graph.scaled(actions, policy.action_mean, policy.action_deviation, "action")
    graph.scaled(
        graph.network(policy.critic, inputs), policy.value_mean, policy.value_deviation, "value"
    )
    sizes = {"observation": len(normalizer.mean), "action": len(policy.action_mean), "value": 1}
    source, *results = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])
        for name, size in sizes.items()
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", [source], results, graph.constants),
        producer_name="deepmimic",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    helper.set_model_props(model, {"deepmimic": json.dumps(metadata)})
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
