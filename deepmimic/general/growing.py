"""Making an earlier general policy into one of today's inputs and widths, which at first acts as it did."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deepmimic.agents.initial_policy import widened
from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.network import Network
from deepmimic.agents.policy import Policy
from deepmimic.agents.symmetry import symmetries
from deepmimic.interfaces.environment import EnvSpec


def wider(network: Network, hidden: Sequence[int], random: np.random.Generator) -> Network:
    """New units go in the middle of each layer, which keeps each unit opposite its mirror image."""
    if not isinstance(network, DenseNetwork) or len(hidden) != len(network.widths) - 2:
        return network
    widths = np.maximum(network.widths, [0, *hidden, 0]).tolist()
    grown = DenseNetwork.initial(widths, network.activation, random)
    kept = [
        np.r_[: old // 2, new - (old - old // 2) : new]
        for old, new in zip(network.widths, widths, strict=True)
    ]
    for layer, (kernel, bias) in enumerate(zip(network.kernels, network.biases, strict=True)):
        own = grown.kernels[layer]
        # Of the size that the old units' weights have, once each is averaged with its image's.
        own *= math.sqrt(2) * 0.5 * kernel.std() / own.std()
        own[:, kept[layer + 1]] = 0
        own[np.ix_(kept[layer], kept[layer + 1])] = kernel
        grown.biases[layer][kept[layer + 1]] = bias
    return grown


def grown(
    policy: Policy, spec: EnvSpec, actor: Sequence[int], critic: Sequence[int], seed: int
) -> Policy:
    """`actor` and `critic` are the hidden layers' least widths. Its inputs must be the first of `spec`."""
    random, space = np.random.default_rng(seed), spec.observation
    if policy.feature_count < len(space.mean):
        count = policy.normalizer.count
        policy = widened(policy, space, slice(policy.feature_count, len(space.mean)))
        policy.normalizer.count = count  # The new inputs' statistics are fixed.
    policy = replace(
        policy,
        actor=wider(policy.actor, actor, random),
        critic=wider(policy.critic, critic, random),
    )
    found = symmetries(policy, spec)
    for symmetry in [] if isinstance(found, str) else found:
        symmetry.impose()
    return policy
