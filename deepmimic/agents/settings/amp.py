"""The keys that AMP adds to PPO's. They are the original DeepMimic's."""

from typing import Any

from deepmimic.agents.settings.common import AgentSettings
from deepmimic.agents.settings.network import network_settings
from deepmimic.agents.settings.ppo import PPOSettings
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.util.json_file import Fields


class AMPSettings(PPOSettings):
    def __init__(self, fields: Fields, common: AgentSettings) -> None:
        super().__init__(fields, common)
        fields.ignore("DiscExpertBufferSize")
        self.network = network_settings(fields, "Disc", 1e-5)
        self.output_scale = fields.number("DiscInitOutputScale", 1, 0)
        self.logit_weight = fields.number("DiscLogitRegWeight", 0, 0)
        self.gradient_penalty = fields.number("DiscGradPenalty", 10, 0)
        self.batch_size = fields.integer("DiscBatchSize", 256, 1, 2**20)
        self.steps_per_batch = fields.number("DiscStepsPerBatch", 1, 1e-3, 1000)
        self.buffer_size = fields.integer("DiscAgentBufferSize", 100_000, 1, 10**7)
        self.reward_scale = fields.number("RewardScale", 1, 1e-6)
        self.task_share = fields.number("TaskRewardLerp", 0.5, 0, 1)

    def misfits(self, spec: EnvSpec) -> dict[str, Any]:
        return {"AMP needs one of the _amp scenes, such as --scene imitate_amp.": not spec.style}
