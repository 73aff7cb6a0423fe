"""Giving a recurrent policy its memory, as part of each observation.

The policy then stays a plain function of one row, so paths, tests and replay need no special case.
Only the update differs: it clears the last column of rows that continue the row before.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from deepmimic.agents.networks.encoders import EncodedNetwork, Recurrence, with_memory_columns
from deepmimic.agents.policy import Policy
from deepmimic.interfaces.environment import Environment, Step
from deepmimic.util.arrays import Array


class Remembering:
    """An `Environment` around another."""

    def __init__(
        self, env: Environment, policy: Policy, networks: list[tuple[Recurrence, list[Array]]]
    ) -> None:
        self._env, self._normalizer, self._networks = env, policy.normalizer, networks
        self.size, self._features = env.size, networks[0][0].features
        self.spec = replace(
            env.spec,
            observation=with_memory_columns(env.spec.observation, networks[0][0].width),
            uncopied="a memory",
        )
        self._rows = np.ones((env.size, len(self.spec.observation.mean)), np.float32)
        self.set_mode = env.set_mode
        self.full_returns = env.full_returns
        self.successes = env.successes

    def reset(self, ids: Array, random: np.random.Generator) -> Array:
        self._rows[ids, : self._features] = self._env.reset(ids, random)[ids]
        self._rows[ids, self._features : -1] = 0
        return self._rows

    def step(self, actions: Array, ids: Array) -> Step:
        inputs = self._normalizer.normalize(self._rows[ids])
        for encoder, weights in self._networks:
            self._rows[ids, encoder.memory] = encoder(weights, inputs)[:, : encoder.width]
        observations, rewards, ends = self._env.step(actions, ids)
        self._rows[ids, : self._features] = observations[ids]
        return Step(self._rows, rewards, ends)


def as_seen_by(policy: Policy, env: Environment) -> Any:
    """`env` itself, unless the policy has a memory."""
    networks = [
        (network.encoder, network.weights)
        for network in (policy.actor, policy.critic)
        if isinstance(network, EncodedNetwork) and isinstance(network.encoder, Recurrence)
    ]
    return Remembering(env, policy, networks) if networks else env


def in_runs(rows: Array, length: int, random: np.random.Generator) -> Array:
    """A shuffle of a batch's steps that keeps runs of up to `length` together. `rows` is `Batch.rows`."""
    breaks = (np.diff(rows, prepend=-2) != 1) | (
        np.arange(len(rows)) % length == random.integers(length)
    )
    return np.argsort(random.permutation(len(rows) + 1)[np.cumsum(breaks)], kind="stable")
