"""The keys that only DDPG, TD3 and SAC have. The three differ in their defaults."""

import math
from typing import Any

import numpy as np

from deepmimic.agents.settings.common import AgentSettings, OwnSettings
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.util.json_file import Fields


class OffPolicySettings(OwnSettings):
    def __init__(self, fields: Fields, common: AgentSettings) -> None:
        kind = common.kind
        self.output = "squashed" if kind == "sac" else "tanh"
        self.save_replay = fields.boolean("SaveReplay")
        self.updates_per_sample = fields.number("UpdatesPerSample", 1, 1e-6, 1000)
        self.warmup_samples = fields.integer("WarmupSamples", 0)
        self.random_action_rate = fields.number("RandomActionRate", 0, 0, 1)
        self.target_blend = fields.number("TargetBlend", 0.005, 1e-9, 1)
        self.twin_critics = fields.boolean("TwinCritics", kind != "ddpg")
        self.actor_delay = fields.integer("ActorDelay", 2 if kind == "td3" else 1, 1)
        self.target_noise = fields.number("TargetNoise", 0.2 if kind == "td3" else 0, 0)
        self.target_noise_clip = fields.number("TargetNoiseClip", 0.5, 0)
        self.temperature = fields.number("Temperature", 1, 1e-9)
        self.temperature_step_size = fields.number("TemperatureStepsize", 3e-4, 0)
        self.target_entropy = fields.number("TargetEntropy", -1)  # Per action.
        self.action_penalty = fields.number("ActionPenalty", 0, 0)
        self.return_clip = (
            fields.numbers("ReturnClip", 2) if "ReturnClip" in fields else (-math.inf, math.inf)
        )
        if self.return_clip[0] >= self.return_clip[1]:
            raise fields.error("ReturnClip", "a lower and a higher value")
        self.priority_exponent = fields.number("PriorityExponent", 0, 0, 1)
        self.priority_correction = fields.number("PriorityCorrection", 0.4, 0, 1)
        self.relabel_share = fields.number("RelabelShare", 0, 0, 1)

    def misfits(self, spec: EnvSpec) -> dict[str, Any]:
        bounded = np.isfinite([spec.action.low, spec.action.high]).all()
        return super().misfits(spec) | {
            "{} needs finite bounds on every action. Use ppo.txt, or bound them.": not bounded,
            "RelabelShare needs an environment with compute_reward, and with achieved_goal and desired_goal "
            "of one size in its observation.": self.relabel_share and not spec.goal_rule,
        }
