"""The keys of PPO, and those of the actor-critic that came before it."""

import math
from typing import Any

from deepmimic.agents.settings.common import AgentSettings, OwnSettings
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.util.json_file import Fields


class PPOSettings(OwnSettings):
    on_policy = True

    def __init__(self, fields: Fields, common: AgentSettings) -> None:
        fields.ignore("ItersPerUpdate")
        self.td_lambda = fields.number("TDLambda", 0.95, 0, 1)
        self.epochs = fields.integer("Epochs", 1, 1, 1000)
        self.ratio_clip = fields.number("RatioClip", 0.2, 0)
        self.advantage_clip = fields.number("NormAdvClip", 5, 0)
        self.bound_loss_weight = fields.number("BoundLossWeight", 1, 0)
        self.smoothness_weight = fields.number("SmoothnessWeight", 0, 0)
        self.target_clip_fraction = fields.number("TarClipFrac", -1)
        self.step_size_decay = fields.number("ActorStepsizeDecay", 0.5, 1e-3, 1)
        self.target_kl = fields.number("TargetKL", 0, 0)
        self.stop_kl = fields.number("StopKL", math.inf, 1e-9)
        self.learn_noise = fields.boolean("LearnNoise")
        self.noise_step_size = fields.number(
            "NoiseStepsize", self.learn_noise * common.actor.step_size, 0
        )
        self.noise_spread = fields.number("NoiseSpread", math.inf, 1)
        self.entropy_weight = fields.number("EntropyWeight", 0, 0)
        self.value_clip = fields.number("ValueClip", math.inf, 1e-9)
        self.return_scaling = fields.boolean("ReturnScaling")
        self.whiten_hidden = fields.boolean("WhitenHidden")
        self.symmetric = fields.boolean("Symmetric")
        self.critic_sees_truth = fields.boolean("CriticSeesTruth")
        self.bfloat16 = fields.boolean("Bfloat16")
        self.siblings = fields.integer("Siblings", 1, 1, 64)
        self.sibling_steps = fields.integer("SiblingSteps", 16, 1, 10_000)
        self.memory_size = fields.integer("MemorySize", 0, 0, 4096)
        self.sequence_length = fields.integer("SequenceLength", 16, 1, 10_000)
        if self.memory_size and common.normalizer_clip < 1:
            raise fields.error("NormalizerClip", "at least 1, so that the memory passes whole")

    def misfits(self, spec: EnvSpec) -> dict[str, Any]:
        images = self.memory_size and spec.observation.image
        return super().misfits(spec) | {
            "MemorySize cannot be used with images.": images,
            "SmoothnessWeight needs continuous actions.": self.smoothness_weight
            and spec.action.choices,
        }


class PGSettings(OwnSettings):
    def __init__(self, fields: Fields, common: AgentSettings) -> None:
        # So that a stock file needs only its AgentType changed.
        fields.ignore(
            "TDLambda", "Epochs", "RatioClip", "NormAdvClip", "TarClipFrac", "ActorStepsizeDecay"
        )
        self.iterations_per_update = fields.integer("ItersPerUpdate", 1, 1, 10_000)
        self.bound_loss_weight = fields.number("BoundLossWeight", 1, 0)
        self.save_replay = fields.boolean("SaveReplay")
