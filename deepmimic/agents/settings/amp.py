"""The keys that only AMP has. They are the original DeepMimic's."""

from deepmimic.agents.settings.network import network_settings
from deepmimic.util.json_file import Fields

STYLE_KEYS = (
    "DiscNet", "DiscInitOutputScale", "DiscStepSize", "DiscMomentum", "DiscWeightDecay", "DiscLogitRegWeight",
    "DiscGradPenalty", "DiscBatchSize", "DiscStepsPerBatch", "DiscExpertBufferSize", "DiscAgentBufferSize",
    "RewardScale", "TaskRewardLerp",
)  # fmt: skip


class StyleSettings:
    def __init__(self, fields: Fields) -> None:
        self.network = network_settings(fields, "Disc", 1e-5)
        self.output_scale = fields.number("DiscInitOutputScale", 1, 0)
        self.logit_weight = fields.number("DiscLogitRegWeight", 0, 0)
        self.gradient_penalty = fields.number("DiscGradPenalty", 10, 0)
        self.batch_size = fields.integer("DiscBatchSize", 256, 1, 2**20)
        self.steps_per_batch = fields.number("DiscStepsPerBatch", 1, 1e-3, 1000)
        self.buffer_size = fields.integer("DiscAgentBufferSize", 100_000, 1, 10**7)
        self.reward_scale = fields.number("RewardScale", 1, 1e-6)
        self.task_share = fields.number("TaskRewardLerp", 0.5, 0, 1)
