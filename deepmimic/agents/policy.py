"""A trained controller: actor, critic and the scales around them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from deepmimic.agents.networks.encoders import Recurrence
from deepmimic.agents.networks.network import Network
from deepmimic.agents.networks.stored import read_network
from deepmimic.agents.normalizer import Normalizer
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.interfaces.spaces import FROZEN, ActionSpace
from deepmimic.runtime.actor import OUTPUTS, Actor
from deepmimic.util.arrays import Array


def value_range(spec: EnvSpec, discount: float) -> tuple[float, float]:
    """The values of failing for ever and of succeeding for ever."""
    low, high = spec.reward_range or (-math.inf, math.inf)
    return low / (1 - discount), high / (1 - discount)


def terminal_range(spec: EnvSpec, discount: float) -> tuple[float, float]:
    """The values after a failure and after a success."""
    return value_range(spec, discount) if spec.reward_range else (0.0, 0.0)


@dataclass
class Policy:
    actor: Network
    critic: Network  # An off-policy one also takes the normalized action.
    normalizer: Normalizer
    action_mean: Array
    action_deviation: Array
    value_mean: float
    value_deviation: float
    noise_shares: Array  # Logarithms of each action's share of the exploration noise.
    output: str = "linear"  # One of OUTPUTS.

    @property
    def feature_count(self) -> int:
        """The size of an observation, without the columns of any memory."""
        encoder = getattr(self.actor, "encoder", None)
        return encoder.features if isinstance(encoder, Recurrence) else self.actor.input_size

    def to_action(self, normalized: Array) -> Array:
        """(rows, action size), in the environment's units."""
        return self.action_mean + self.action_deviation * normalized

    def to_value(self, normalized: Array) -> Array:
        """(rows,) discounted returns, from the critic's (rows, 1) outputs."""
        return self.value_mean + self.value_deviation * normalized[:, 0]

    def from_value(self, values: Array) -> Array:
        """(rows,) in the critic's units."""
        return ((values - self.value_mean) / self.value_deviation).astype(np.float32)

    def normalized_bounds(self, space: ActionSpace) -> tuple[Array, Array]:
        """The lowest and highest action, in the actor's units."""
        bounds = (np.array([space.low, space.high]) - self.action_mean) / self.action_deviation
        low, high = bounds.astype(np.float32)
        return low, high

    def rescale_values(self, mean: float, deviation: float) -> None:
        """Change the critic's units, and its last layer so that every value stays as it is."""
        kernel, bias = self.critic.output_layer
        kernel *= self.value_deviation / deviation
        bias[:] = (self.value_deviation * bias + self.value_mean - mean) / deviation
        self.value_mean, self.value_deviation = mean, deviation

    def for_acting(self) -> Actor:
        scales = self.action_mean, self.action_deviation
        return Actor(self.normalizer, self.actor, self.output, *scales)

    def act(self, observations: Array) -> Array:
        return self.for_acting().act(observations)

    def value(self, observations: Array) -> Array:
        """(rows,) discounted returns that are expected after (rows, features) observations."""
        inputs = self.normalizer.normalize(observations)
        if self.critic.input_size > self.actor.input_size:
            inputs = np.hstack([inputs, OUTPUTS[self.output](self.actor(inputs))])
        return self.to_value(self.critic(inputs))

    def to_arrays(self) -> dict[str, Any]:
        return {
            **self.actor.to_arrays("actor"),
            **self.critic.to_arrays("critic"),
            "output": self.output,
            "observation_mean": self.normalizer.mean,
            "observation_variance": self.normalizer.variance,
            "observation_groups": self.normalizer.groups,
            "observation_clip": self.normalizer.clip,
            "observation_count": self.normalizer.count,
            "action_mean": self.action_mean,
            "action_deviation": self.action_deviation,
            "value_mean": self.value_mean,
            "value_deviation": self.value_deviation,
            "noise_shares": self.noise_shares,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "Policy":
        """Raises KeyError or ValueError if the arrays do not make a policy."""
        actor, critic = read_network(arrays, "actor"), read_network(arrays, "critic")
        output = str(arrays.get("output", "linear"))
        size = OUTPUTS[output](np.zeros((1, actor.output_size))).shape[1]
        features, outputs = actor.input_size, actor.output_size
        if critic.input_size not in (features, features + size) or critic.output_size != 1:
            raise ValueError("its critic does not fit its actor")

        def read(name: str, count: int = 1, least: float = -1e30) -> Array:
            values = arrays[name].reshape(count)
            if not ((least <= values) & (values <= 1e30)).all():
                raise ValueError(f"its {name} is out of range")
            return values

        groups = read("observation_groups", features)
        variance = read("observation_variance", features, 0)
        if not (clip := float(arrays["observation_clip"])) > 0 or 0 in variance[groups == FROZEN]:
            raise ValueError("its normalizer is not usable")
        mean, count = read("observation_mean", features), read("observation_count", least=0)
        shares = read("noise_shares", outputs if output == "categorical" else size)
        return cls(
            actor,
            critic,
            Normalizer(mean, np.sqrt(variance), groups, clip, float(count[0])),
            read("action_mean", size),
            read("action_deviation", size, 0),
            float(read("value_mean")[0]),
            float(read("value_deviation", least=1e-30)[0]),
            shares.astype(np.float32),
            output,
        )
