"""The learner behind each `AgentType`."""

from deepmimic.agents.off_policy_agent import OffPolicyAgent
from deepmimic.agents.pg_agent import PGAgent
from deepmimic.agents.ppo_agent import PPOAgent
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.agents.settings.common import OFF_POLICY_KINDS

AGENTS: dict[str, type[RLAgent]] = {
    "ppo": PPOAgent,
    "amp": PPOAgent,
    "pg": PGAgent,
    **dict.fromkeys(OFF_POLICY_KINDS, OffPolicyAgent),
}
