"""Small Gymnasium environments, and agents on them."""

import json
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from deepmimic.agents.initial_policy import initial_policy
from deepmimic.agents.networks.device import CPU
from deepmimic.agents.registry import LEARNERS, load_agent_settings
from deepmimic.env.gym_batch import GymBatch
from deepmimic.util.communicator import SerialCommunicator

RECALL = "support.toy_envs:Recall-v0"
SPOT = "support.toy_envs:Spot-v0"
REACH = "DeepMimicReach-v0"
SMALL = {"ActorNet": [32, 32], "CriticNet": [32, 32]}
QUICK = {**SMALL, "MiniBatchSize": 64, "InitSamples": 200, "WarmupSamples": 200}


class Shaped(gymnasium.Env):
    """Pays for pushing a point towards zero. Its spaces can be anything that a test wants."""

    def __init__(self, observation_space=None, action_space=None):
        self.observation_space = observation_space or spaces.Box(-9, 9, (1,))
        self.action_space = action_space or spaces.Box(0, 4, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 1)
        return self.place, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.place = self.place + (action - 2) / 4
        return self.place, -abs(self.place[0]), False, False, {}


gymnasium.register("Slide-v0", Shaped, max_episode_steps=10)
gymnasium.register(
    "Unbounded-v0", Shaped, kwargs={"action_space": spaces.Box(-np.inf, np.inf, (1,))}
)
gymnasium.register("Switches-v0", Shaped, kwargs={"action_space": spaces.MultiBinary(3)})


def agent_file(base, **changes):
    Path("agent.json").write_text(json.dumps({"Base": base, **changes}))
    return Path("agent.json")


def gym_agent(name, base, size=4, device=CPU, network=None, **changes):
    env, settings = GymBatch(name, size), load_agent_settings(agent_file(base, **changes))
    policy = initial_policy(env.spec, settings, np.random.default_rng(0), network)
    return LEARNERS[settings.kind].agent(env, policy, settings, SerialCommunicator(), 0, device)
