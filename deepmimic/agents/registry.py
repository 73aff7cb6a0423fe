"""The learner behind each `AgentType`, and the settings that it reads."""

from pathlib import Path
from typing import NamedTuple

from deepmimic.agents.off_policy_agent import OffPolicyAgent
from deepmimic.agents.pg_agent import PGAgent
from deepmimic.agents.ppo_agent import PPOAgent
from deepmimic.agents.rl_agent import RLAgent
from deepmimic.agents.settings.amp import AMPSettings
from deepmimic.agents.settings.common import AgentSettings, OwnSettings
from deepmimic.agents.settings.files import read_agent_file
from deepmimic.agents.settings.off_policy import OffPolicySettings
from deepmimic.agents.settings.ppo import PGSettings, PPOSettings
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields


class Learner(NamedTuple):
    agent: type[RLAgent]
    settings: type[OwnSettings]


LEARNERS = {
    "ppo": Learner(PPOAgent, PPOSettings),
    "amp": Learner(PPOAgent, AMPSettings),
    "pg": Learner(PGAgent, PGSettings),
    **dict.fromkeys(["ddpg", "td3", "sac"], Learner(OffPolicyAgent, OffPolicySettings)),
}


def _keys_of(kind: str) -> list[str]:
    fields = Fields({}, kind)
    AgentSettings(fields, kind, LEARNERS[kind].settings)
    return ["AgentType", "Base", *fields.asked]


def agent_settings(content: object, place: str) -> AgentSettings:
    """Checks the content of an agent file. Messages name `place`."""
    fields = Fields(content, place)
    kind = fields.choice("AgentType", LEARNERS, "ppo")
    known = _keys_of(kind)
    for key in (key for other in LEARNERS for key in _keys_of(other)):
        if key in fields and key not in known:
            raise InputError(f"{place}: {key} is not a key of {kind.upper()}")
    fields.allow_only(known)
    return AgentSettings(fields, kind, LEARNERS[kind].settings)


def load_agent_settings(path: Path) -> AgentSettings:
    return agent_settings(read_agent_file(path), str(path))
