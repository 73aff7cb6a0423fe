"""The keys that every learner has. One that is left out has the default of `pybullet_envs.deep_mimic`."""

import math
from dataclasses import dataclass
from typing import Any

from deepmimic.agents.settings.network import network_settings
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.runtime.actor import ACTIVATIONS
from deepmimic.util.json_file import Fields


@dataclass(frozen=True)
class Exploration:
    rate: float  # The share of actions that get noise.
    noise: float  # Its deviation, in normalized action units.
    temperature: float  # Only logged, as in the stock agent.


def _exploration(fields: Fields) -> Exploration:
    fields.allow_only(["Rate", "Noise", "Temp", "InitActionRate", "NoiseInternal"])
    return Exploration(
        fields.number("Rate", 0.2, 0, 1),
        fields.number("Noise", 0.1, 1e-6),
        fields.number("Temp", 0.1),
    )


class OwnSettings:
    """The keys that only one kind of learner has, and what that kind needs. Subclasses read theirs."""

    on_policy = False  # Whether it learns from each batch once and then drops it.
    output = "linear"  # Of the actor, for continuous actions: one of `runtime.actor.OUTPUTS`.
    memory_size, save_replay, symmetric, critic_sees_truth = 0, False, False, False

    def __init__(self, fields: Fields, common: "AgentSettings") -> None: ...

    def misfits(self, spec: EnvSpec) -> dict[str, Any]:
        """Reasons for which it cannot learn in an environment, each with whether it holds."""
        return {
            "the _amp scenes need an agent of AgentType AMP, such as amp_fast.txt.": spec.style,
            "{} needs continuous actions. Use ppo.txt for discrete ones.": spec.action.choices
            and not self.on_policy,
        }


class AgentSettings:
    """The checked content of an agent file. `content` is enough to build it again."""

    def __init__(self, fields: Fields, kind: str, own: type[OwnSettings]) -> None:
        self.kind, self.content, self.place = kind, fields.content, fields.place
        self.arguments: dict[str, Any] = fields.child("Arguments", {}).content

        self.actor = network_settings(fields, "Actor", 1e-3)
        self.critic = network_settings(fields, "Critic", 1e-2)
        self.activation = fields.choice("Activation", ACTIVATIONS, "relu")
        self.optimizer = fields.choice("Optimizer", ["momentum", "adam"], "momentum")
        self.actor_output_scale = fields.number("ActorInitOutputScale", 1, 0)
        self.hidden_scale = fields.number("InitHiddenScale", 1, 1e-6)
        self.value_scale = fields.number("ValueScale", 1, 1e-3)
        self.final_step_size_scale = fields.number("FinalStepsizeScale", 1, 1e-6, 1)

        self.discount = fields.number("Discount", 0.95, 0, 0.9999)
        self.update_period = fields.number("UpdatePeriod", 1, 0, 1000)
        self.batch_size = fields.integer("BatchSize", 1024 if own.on_policy else 1, 1, 2**20)
        self.minibatch_size = fields.integer("MiniBatchSize", 32, 1)
        self.growth_samples = fields.integer("BatchGrowthSamples", 1_000_000, 1)
        self.max_growth = fields.integer("MaxBatchGrowth", 1, 1, 64)
        self.replay_size = fields.integer(
            "ReplayBufferSize", max(50_000, self.batch_size), self.batch_size
        )
        self.initial_samples = fields.integer("InitSamples", 1000)
        self.normalizer_samples = fields.number("NormalizerSamples", math.inf, 0)
        self.normalizer_clip = fields.number("NormalizerClip", math.inf, 1e-3)

        self.save_period = fields.integer("OutputIters", 100, 1)
        self.test_period = fields.integer("IntOutputIters", 100, 1)
        self.test_episodes = fields.integer("TestEpisodes", 0, 0, 100_000)
        self.exploration_samples = fields.integer("ExpAnnealSamples", 320_000)
        self.first_exploration = _exploration(fields.child("ExpParamsBeg", {}))
        self.last_exploration = _exploration(fields.child("ExpParamsEnd", {}))
        self.own: Any = own(fields, self)

    def growth(self, samples: int) -> int:
        """How many times their first size batches are by now. A better policy has a noisier gradient."""
        return min(1 + samples // self.growth_samples, self.max_growth)

    def exploration(self, samples: int, progress: float) -> Exploration:
        """The rate moves linearly and the noise geometrically."""
        blend = min(samples / self.exploration_samples if self.exploration_samples else progress, 1)
        first, last = self.first_exploration, self.last_exploration
        return Exploration(
            first.rate + blend * (last.rate - first.rate),
            first.noise * (last.noise / first.noise) ** blend,
            first.temperature + blend * (last.temperature - first.temperature),
        )
