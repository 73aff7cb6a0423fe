"""Agent files. A key that a file leaves out has the default of `pybullet_envs.deep_mimic`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deepmimic.agents.networks.dense import ACTIVATIONS
from deepmimic.agents.settings.amp import STYLE_KEYS, StyleSettings
from deepmimic.agents.settings.network import network_settings
from deepmimic.agents.settings.off_policy import OFF_POLICY_KEYS, OffPolicySettings
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields, read_json
from deepmimic.util.resources import find

FAST_AGENT = "agents/ppo_fast.txt"
STOCK_AGENT = "data/agents/ct_agent_humanoid_ppo.txt"
GYM_AGENT, AMP_AGENT = "agents/ppo.txt", "agents/amp_fast.txt"
OFF_POLICY_KINDS = ("ddpg", "td3", "sac")
_SHARED_KEYS = (
    "AgentType", "Base", "Arguments", "Activation", "Optimizer", "ValueScale", "MaxGradientNorm",
    "ActorNet", "ActorStepsize", "ActorMomentum", "ActorWeightDecay", "ActorInitOutputScale",
    "CriticNet", "CriticStepsize", "CriticMomentum", "CriticWeightDecay", "FinalStepsizeScale",
    "Discount", "UpdatePeriod", "BatchSize", "MiniBatchSize", "ReplayBufferSize", "InitSamples",
    "NormalizerSamples", "NormalizerClip", "OutputIters", "IntOutputIters", "TestEpisodes",
    "ExpAnnealSamples", "ExpParamsBeg", "ExpParamsEnd",
)  # fmt: skip
# PG takes these too and ignores most, so that a stock file needs only its AgentType changed.
_STOCK_KEYS = (
    "ItersPerUpdate", "BoundLossWeight", "TDLambda", "Epochs", "RatioClip", "NormAdvClip",
    "TarClipFrac", "ActorStepsizeDecay",
)  # fmt: skip
_PPO_KEYS = (
    "TargetKL", "StopKL", "NoiseStepsize", "NoiseSpread", "LearnNoise", "EntropyWeight", "ValueClip",
    "ReturnScaling", "MemorySize", "SequenceLength", "WhitenHidden",
)  # fmt: skip
AGENT_KEYS = {
    "ppo": (*_SHARED_KEYS, *_STOCK_KEYS, *_PPO_KEYS),
    "amp": (*_SHARED_KEYS, *_STOCK_KEYS, *_PPO_KEYS, *STYLE_KEYS),
    "pg": (*_SHARED_KEYS, *_STOCK_KEYS, "SaveReplay"),
    **dict.fromkeys(OFF_POLICY_KINDS, (*_SHARED_KEYS, *OFF_POLICY_KEYS, "SaveReplay")),
}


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


class AgentSettings:
    """The checked content of an agent file. `content` is enough to build it again."""

    def __init__(self, fields: Fields) -> None:
        self.kind = fields.choice("AgentType", AGENT_KEYS, "ppo")
        for key in {key for keys in AGENT_KEYS.values() for key in keys} - {*AGENT_KEYS[self.kind]}:
            if key in fields:
                raise InputError(f"{fields.place}: {key} is not a key of {self.kind.upper()}")
        fields.allow_only(AGENT_KEYS[self.kind])
        self.off_policy = (
            OffPolicySettings(fields, self.kind) if self.kind in OFF_POLICY_KINDS else None
        )
        self.style = StyleSettings(fields) if self.kind == "amp" else None
        self.on_policy = self.kind in ("ppo", "amp")
        self.content, self.place = fields.content, fields.place
        self.arguments: dict[str, Any] = fields.child("Arguments", {}).content

        self.actor = network_settings(fields, "Actor", 1e-3)
        self.critic = network_settings(fields, "Critic", 1e-2)
        self.activation = fields.choice("Activation", ACTIVATIONS, "relu")
        self.optimizer = fields.choice("Optimizer", ["momentum", "adam"], "momentum")
        self.actor_output_scale = fields.number("ActorInitOutputScale", 1, 0)
        self.value_scale = fields.number("ValueScale", 1, 1e-3)

        self.discount = fields.number("Discount", 0.95, 0, 0.9999)
        self.td_lambda = fields.number("TDLambda", 0.95, 0, 1)
        self.update_period = fields.number("UpdatePeriod", 1, 0, 1000)
        self.batch_size = fields.integer("BatchSize", 1024 if self.on_policy else 1, 1, 2**20)
        self.minibatch_size = fields.integer("MiniBatchSize", 32, 1)
        self.epochs = fields.integer("Epochs", 1, 1, 1000)
        self.replay_size = fields.integer(
            "ReplayBufferSize", max(50_000, self.batch_size), self.batch_size
        )
        self.save_replay = fields.boolean("SaveReplay")
        self.iterations_per_update = (
            fields.integer("ItersPerUpdate", 1, 1, 10_000) if self.kind == "pg" else 1
        )
        self.initial_samples = fields.integer("InitSamples", 1000)
        self.normalizer_samples = fields.number("NormalizerSamples", math.inf, 0)
        self.normalizer_clip = fields.number(
            "NormalizerClip", math.inf, 1 if "MemorySize" in fields else 1e-3
        )

        self.ratio_clip = fields.number("RatioClip", 0.2, 0)
        self.advantage_clip = fields.number("NormAdvClip", 5, 0)
        self.bound_loss_weight = fields.number("BoundLossWeight", 1, 0)
        self.target_clip_fraction = fields.number("TarClipFrac", -1)
        self.step_size_decay = fields.number("ActorStepsizeDecay", 0.5, 1e-3, 1)
        self.learn_noise = fields.boolean("LearnNoise")
        self.noise_step_size = fields.number(
            "NoiseStepsize", self.learn_noise * self.actor.step_size, 0
        )
        self.entropy_weight = fields.number("EntropyWeight", 0, 0)
        self.value_clip = fields.number("ValueClip", math.inf, 1e-9)
        self.return_scaling = fields.boolean("ReturnScaling")
        self.stop_kl = fields.number("StopKL", math.inf, 1e-9)
        self.memory_size = fields.integer("MemorySize", 0, 0, 4096)
        self.sequence_length = fields.integer("SequenceLength", 16, 1, 10_000)
        self.noise_spread = fields.number("NoiseSpread", math.inf, 1)
        self.whiten_hidden = fields.boolean("WhitenHidden")
        self.target_kl = fields.number("TargetKL", 0, 0)
        self.final_step_size_scale = fields.number("FinalStepsizeScale", 1, 1e-6, 1)

        self.save_period = fields.integer("OutputIters", 100, 1)
        self.test_period = fields.integer("IntOutputIters", 100, 1)
        self.test_episodes = fields.integer("TestEpisodes", 0, 0, 100_000)
        self.exploration_samples = fields.integer("ExpAnnealSamples", 320_000)
        self.first_exploration = _exploration(fields.child("ExpParamsBeg", {}))
        self.last_exploration = _exploration(fields.child("ExpParamsEnd", {}))

    def exploration(self, samples: int, progress: float) -> Exploration:
        """The rate moves linearly and the noise geometrically."""
        blend = min(samples / self.exploration_samples if self.exploration_samples else progress, 1)
        first, last = self.first_exploration, self.last_exploration
        return Exploration(
            first.rate + blend * (last.rate - first.rate),
            first.noise * (last.noise / first.noise) ** blend,
            first.temperature + blend * (last.temperature - first.temperature),
        )


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged, spellings = dict(base), {key.lower(): key for key in base}
    for written, value in changes.items():
        key = spellings.get(written.lower(), written)
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _overlay(base[key], value) if nested else value
    return merged


def _read(path: Path, depth: int = 0) -> dict[str, Any]:
    fields = read_json(path)
    own = {key: value for key, value in fields.content.items() if key.lower() != "base"}
    if "Base" not in fields:
        return own
    if depth == 8:
        raise InputError(f"{path}: the chain of Base files runs in a circle or is longer than 8")
    return _overlay(_read(find(fields.text("Base"), "agents", path, str(path)), depth + 1), own)


def load_agent_settings(path: Path) -> AgentSettings:
    return AgentSettings(Fields(_read(path), str(path)))
