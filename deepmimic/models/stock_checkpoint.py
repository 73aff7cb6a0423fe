"""Reading the TensorFlow 1 checkpoints of `pybullet_envs.deep_mimic`."""

from pathlib import Path

import numpy as np

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.tensorflow_setup import tf
from deepmimic.agents.normalizer import Normalizer
from deepmimic.agents.policy import Policy
from deepmimic.interfaces.spaces import FROZEN, PER_FEATURE
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


def read_stock_checkpoint(prefix: Path) -> Policy:
    try:
        reader = tf.train.load_checkpoint(str(prefix))

        def read(name: str) -> Array:
            return reader.get_tensor(f"agent/{name}")

        def network(name: str) -> DenseNetwork:
            layers = "0/dense", "1/dense", "dense"
            tensors = [
                read(f"main/{name}/{layer}/{part}")
                for layer in layers
                for part in ("kernel", "bias")
            ]
            widths = len(tensors[0]), *(len(bias) for bias in tensors[1::2])
            return DenseNetwork(
                widths, "relu", np.concatenate([tensor.ravel() for tensor in tensors])
            )

        states, actions, values = (
            [read(f"resource/{name}_norm/{part}") for part in ("mean", "std")]
            for name in ("s", "a", "val")
        )
        groups = np.r_[FROZEN, np.full(len(states[0]) - 1, PER_FEATURE)]  # The phase comes first.
        normalizer = Normalizer(
            states[0], states[1], groups, count=float(read("resource/s_norm/count")[0])
        )
        scales = actions[0], actions[1], float(values[0][0]), float(values[1][0])
        return Policy(
            network("actor"), network("critic"), normalizer, *scales, np.zeros_like(actions[0])
        )
    except (tf.errors.OpError, ValueError, IndexError, RuntimeError):
        raise InputError(
            f"{prefix}: this TensorFlow checkpoint is damaged, or is not from pybullet_envs.deep_mimic. "
            "Those of the original DeepMimic of 2021 use another state and action layout."
        ) from None
