"""A task that a learner can master in seconds: answer with the number that you are shown."""

import numpy as np

from deepmimic.agents.initial_policy import initial_policy
from deepmimic.agents.registry import LEARNERS, agent_settings
from deepmimic.interfaces.environment import End, EnvSpec, Step
from deepmimic.interfaces.spaces import ActionSpace, ObservationSpace
from deepmimic.util.communicator import SerialCommunicator


class EchoEnv:
    """The number to echo is the goal; the state is noise."""

    spec = EnvSpec(
        ObservationSpace(np.zeros(2), np.ones(2), np.zeros(2, int), goal_size=1),
        ActionSpace(np.zeros(1), np.ones(1), -2 * np.ones(1), 2 * np.ones(1)),
    )

    def __init__(self, size=8, length=10, end=End.TIMEOUT):
        self.size, self.length, self.end = size, length, end
        self.observations, self.steps = np.zeros((size, 2), np.float32), np.zeros(size, int)

    def reset(self, ids, random):
        self.random = random
        self.observations[ids], self.steps[ids] = random.uniform(-1, 1, (len(ids), 2)), 0
        return self.observations

    def step(self, actions, ids):
        rewards = np.exp(-4 * (actions[:, 0] - self.observations[:, 1]) ** 2)
        self.observations[ids] = self.random.uniform(-1, 1, (len(ids), 2))
        self.steps[ids] += 1
        return Step(self.observations, rewards, np.where(self.steps >= self.length, self.end, 0))

    def set_mode(self, testing, samples=0, progress=0.0):
        pass

    def successes(self):
        return np.full(self.size, np.nan)

    def full_returns(self):
        return np.broadcast_to(self.length, self.size)


def toy_agent(env=None, communicator=None, network=None, **changes):
    noise = {"Rate": 1, "Noise": 0.3}
    content = {
        "ActorNet": [32], "CriticNet": [32], "Optimizer": "adam", "ActorStepsize": 3e-3, "CriticStepsize": 3e-3,
        "ActorInitOutputScale": 0.01, "Discount": 0.5, "BatchSize": 256, "MiniBatchSize": 64, "Epochs": 2,
        "UpdatePeriod": 0, "InitSamples": 0, "ExpParamsBeg": noise, "ExpParamsEnd": noise, **changes,
    }  # fmt: skip
    env, settings = env or EchoEnv(), agent_settings(content, "toy")
    policy = initial_policy(env.spec, settings, np.random.default_rng(0), network)
    return LEARNERS[settings.kind].agent(
        env, policy, settings, communicator or SerialCommunicator(), seed=0
    )
