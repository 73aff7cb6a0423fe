"""A trained controller in NumPy: actor, critic and the scales around them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deepmimic.agents.network import ACTIVATIONS, Network
from deepmimic.agents.normalizer import Normalizer
from deepmimic.agents.settings import AgentSettings
from deepmimic.records import EnvSpec
from deepmimic.util.compiled import Array


def value_range(spec: EnvSpec, discount: float) -> tuple[float, float]:
    """The values of failing for ever and of succeeding for ever."""
    return spec.reward_range[0] / (1 - discount), spec.reward_range[1] / (1 - discount)


@dataclass
class Policy:
    actor: Network
    critic: Network
    normalizer: Normalizer
    action_mean: Array
    action_deviation: Array
    value_mean: float
    value_deviation: float
    noise_shares: Array  # Logarithms of each action's share of the exploration noise.

    @classmethod
    def initial(
        cls, spec: EnvSpec, settings: AgentSettings, random: np.random.Generator
    ) -> "Policy":
        inputs, outputs = spec.observation, spec.action
        actor_widths = len(inputs.mean), *settings.actor.layers, len(outputs.mean)
        low, high = value_range(spec, settings.discount)
        return cls(
            Network.initial(actor_widths, settings.activation, random, settings.actor_output_scale),
            Network.initial(
                (len(inputs.mean), *settings.critic.layers, 1), settings.activation, random
            ),
            Normalizer(inputs.mean, inputs.deviation, inputs.groups, settings.normalizer_clip),
            outputs.mean,
            outputs.deviation,
            (low + high) / 2,
            (high - low) / 2 / settings.value_scale,
            np.zeros(len(outputs.mean), np.float32),
        )

    def to_action(self, normalized: Array) -> Array:
        return self.action_mean + self.action_deviation * normalized

    def to_value(self, normalized: Array) -> Array:
        return self.value_mean + self.value_deviation * normalized[:, 0]

    def act(self, observations: Array) -> Array:
        """The action without noise, for each row."""
        return self.to_action(self.actor(self.normalizer.normalize(observations)))

    def value(self, observations: Array) -> Array:
        return self.to_value(self.critic(self.normalizer.normalize(observations)))

    def to_arrays(self) -> dict[str, Any]:
        return {
            "activation": self.actor.activation,
            "actor": self.actor.parameters,
            "actor_widths": self.actor.widths,
            "critic": self.critic.parameters,
            "critic_widths": self.critic.widths,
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
        activation = str(arrays["activation"])
        actor, critic = (
            Network(arrays[f"{name}_widths"].tolist(), activation, arrays[name].astype(np.float32))
            for name in ("actor", "critic")
        )
        if activation not in ACTIVATIONS or not np.isfinite(actor.parameters).all():
            raise ValueError("its actor is not usable")
        normalizer = Normalizer(
            arrays["observation_mean"].reshape(actor.widths[0]),
            np.sqrt(arrays["observation_variance"]),
            arrays["observation_groups"],
            float(arrays["observation_clip"]),
            float(arrays["observation_count"]),
        )
        actions = (
            arrays[f"action_{name}"].reshape(actor.widths[-1]) for name in ("mean", "deviation")
        )
        shares = arrays["noise_shares"].astype(np.float32).reshape(actor.widths[-1])
        values = float(arrays["value_mean"]), float(arrays["value_deviation"])
        return cls(actor, critic, normalizer, next(actions), next(actions), *values, shares)
