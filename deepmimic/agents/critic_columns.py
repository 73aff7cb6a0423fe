"""Learning in an environment whose last inputs are for the critic alone.

The learner widens both networks, so that they still share one batch of inputs, and keeps the actor's
weights on those columns at zero. A saved policy has none of them: its critic takes them to be at their means.
"""

from dataclasses import replace

import numpy as np

from deepmimic.agents.initial_policy import widened
from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.network import Network
from deepmimic.agents.normalizer import Normalizer
from deepmimic.agents.policy import Policy
from deepmimic.interfaces.spaces import ObservationSpace
from deepmimic.util.arrays import Array


class CriticColumns:
    """`wide` is the policy that learns."""

    def __init__(self, policy: Policy, space: ObservationSpace) -> None:
        self._columns = slice(len(space.mean) - space.critic_size, len(space.mean))
        self.wide = widened(policy, space, self._columns)
        self._of_actor, self._of_critic = map(self._weights, (self.wide.actor, self.wide.critic))

    def _weights(self, network: Network) -> slice:
        """Those on the columns, among its flat parameters."""
        assert isinstance(network, DenseNetwork)
        return slice(
            self._columns.start * network.widths[1], self._columns.stop * network.widths[1]
        )

    def blind_actor(self, gradient: Array) -> None:
        """`gradient` begins with the actor's."""
        gradient[self._of_actor] = 0

    def narrow(self) -> Policy:
        """A copy of `wide` without the columns."""
        wide, count = self.wide, self._columns.start

        def without(network: Network, weights: slice) -> DenseNetwork:
            assert isinstance(network, DenseNetwork)
            parameters = np.delete(network.parameters, weights)
            return DenseNetwork((count, *network.widths[1:]), network.activation, parameters)

        old = wide.normalizer
        statistics = old.mean[:count], np.sqrt(old.variance[:count]), old.groups[:count]
        return replace(
            wide,
            actor=without(wide.actor, self._of_actor),
            critic=without(wide.critic, self._of_critic),
            normalizer=Normalizer(*statistics, old.clip, old.count),
        )

    def to_arrays(self) -> dict[str, Array]:
        """What `narrow` leaves out, for a resumed run."""
        normalizer = self.wide.normalizer
        return {
            "critic_columns_weights": self.wide.critic.parameters[self._of_critic],
            "critic_columns_moments": np.array([normalizer.mean, normalizer.variance]),
            "critic_columns_count": np.array(normalizer.count),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        normalizer = self.wide.normalizer
        self.wide.critic.parameters[self._of_critic] = arrays["critic_columns_weights"]
        normalizer.count = float(arrays["critic_columns_count"])
        normalizer.set_moments(*arrays["critic_columns_moments"].reshape(2, len(normalizer.mean)))
