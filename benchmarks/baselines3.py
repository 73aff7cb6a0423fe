"""Our agents beside Stable-Baselines3's, with equal settings, on one thread each and in turns.

    python -m benchmarks.baselines3 [ppo sac cheetah walk] [--seeds 3]

Curves are the mean return of the training episodes that ended in each fifth of the run. Rates leave
out imports and tests. `walk` is Stable-Baselines3's PPO alone, on `DeepMimicWalk-v0`.
"""

import argparse
import time

import gymnasium
import numpy as np
import stable_baselines3 as baselines
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize
from threadpoolctl import threadpool_limits

import deepmimic
from deepmimic.agents.initial_policy import initial_policy
from deepmimic.agents.registry import LEARNERS, agent_settings
from deepmimic.env.gym_batch import GymBatch
from deepmimic.util.communicator import SerialCommunicator

_SHARED = {
    "Optimizer": "adam", "Discount": 0.99, "UpdatePeriod": 0, "NormalizerSamples": 0,
    "ActorInitOutputScale": 0.003,
}  # fmt: skip
_OFF_POLICY = {
    **_SHARED, "ActorNet": [128, 128], "CriticNet": [128, 128], "ActorStepsize": 1e-3,
    "CriticStepsize": 1e-3,
    "BatchSize": 50, "MiniBatchSize": 128, "InitSamples": 1000, "WarmupSamples": 1000,
    "ReplayBufferSize": 200_000,
    "ExpParamsBeg": {"Rate": 1, "Noise": 0.1}, "ExpParamsEnd": {"Rate": 1, "Noise": 0.1},
}  # fmt: skip
_THEIR_OFF_POLICY = {
    "policy_kwargs": {"net_arch": [128, 128]}, "learning_rate": 1e-3, "train_freq": 50, "gradient_steps": 50,
    "batch_size": 128, "learning_starts": 1000, "buffer_size": 200_000,
}  # fmt: skip
# Environment, copies, samples, our settings, and theirs.
CASES = {
    "ppo": (
        "CartPole-v1", 8, 40_960,
        {
            **_SHARED, "AgentType": "PPO", "ActorNet": [64, 64], "CriticNet": [64, 64], "Activation": "tanh",
            "ActorStepsize": 3e-4, "CriticStepsize": 3e-4, "BatchSize": 2048, "MiniBatchSize": 64, "Epochs": 10,
            "MaxGradientNorm": 0.5, "InitSamples": 0, "ExpParamsBeg": {"Rate": 1}, "ExpParamsEnd": {"Rate": 1},
        },
        {"n_steps": 256},
    ),
    "sac": (
        "Pendulum-v1", 1, 10_000,
        {**_OFF_POLICY, "AgentType": "SAC", "TemperatureStepsize": 1e-3},
        _THEIR_OFF_POLICY,
    ),
    # After a shorter warm-up, many seeds learn to slide on their backs and stay there.
    "cheetah": (
        "HalfCheetah-v5", 1, 100_000,
        {**_OFF_POLICY, "AgentType": "TD3", "InitSamples": 10_000, "WarmupSamples": 10_000},
        {
            **_THEIR_OFF_POLICY, "learning_starts": 10_000,
            "action_noise": NormalActionNoise(np.zeros(6), np.full(6, 0.1)),
        },
    ),
}  # fmt: skip


class Tally(gymnasium.Wrapper):
    """Appends each step's reward to a list that all copies share: the return at an end, else NaN."""

    def __init__(self, env, returns):
        super().__init__(env)
        self._returns, self._sum = returns, 0.0

    def step(self, action):
        result = self.env.step(action)
        self._sum += result[1]
        self._returns.append(self._sum if any(result[2:4]) else np.nan)
        self._sum *= not any(result[2:4])
        return result


def ours(case, seed, returns):
    name, copies, samples, content, _ = CASES[case]
    env, settings = GymBatch(name, copies), agent_settings(content, case)
    env.envs = [Tally(copy, returns) for copy in env.envs]
    policy = initial_policy(env.spec, settings, np.random.default_rng(seed))
    agent = LEARNERS[settings.kind].agent(env, policy, settings, SerialCommunicator(), seed)

    def learn():
        while agent.samples < samples:
            agent.train(samples)

    return learn


def theirs(case, seed, returns):
    name, copies, samples, content, options = CASES[case]
    env = make_vec_env(name, copies, seed, wrapper_class=Tally, wrapper_kwargs={"returns": returns})
    model = getattr(baselines, content["AgentType"])(
        "MlpPolicy", env, seed=seed, device="cpu", **options
    )
    return lambda: model.learn(samples)


def compare(case, seeds):
    def show(contender, label, row, more=""):
        curve = ", ".join(f"{value:.0f}" for value in row[:-1])
        print(
            f"{case}, {contender.__name__}, {label}: {curve} at {row[-1]:.0f}/s{more}", flush=True
        )

    results = {ours: [], theirs: []}
    for seed in range(seeds):
        for contender, rows in results.items():
            returns = []
            learn = contender(case, seed, returns)
            started = time.process_time()
            learn()
            rate = len(returns) / (time.process_time() - started)
            rows.append([*map(np.nanmean, np.array_split(returns, 5)), rate])
            show(contender, f"seed {seed}", rows[-1])
    means = {contender: np.mean(rows, axis=0) for contender, rows in results.items()}
    for contender, row in means.items():
        show(contender, "mean", row, f", {row[-1] / means[theirs][-1]:.1f} x theirs")


def walk(samples=1_200_000):
    """The settings of docs/gymnasium.md."""
    batch = deepmimic.SB3Env("DeepMimicWalk-v0", 64, action_bound=6.28, engine="vector")
    env = VecNormalize(batch, gamma=0.95, clip_obs=5)
    network = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU, "log_std_init": -0.9}
    model = baselines.PPO(
        "MlpPolicy", env, lambda left: 5e-4 * left, n_steps=32, batch_size=512, n_epochs=4, gamma=0.95,
        gae_lambda=0.8, clip_range=0.3, policy_kwargs=network, seed=0, device="cpu",
    )  # fmt: skip
    model.learn(samples)

    def act(rows):
        return model.predict(env.normalize_obs(rows), deterministic=True)[0] / 6.28

    print(
        "walk in PyBullet:",
        deepmimic.evaluate("train_humanoid3d_walk_args.txt", policy=act, pushes=False),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "walk"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for case in options.cases:
            walk() if case == "walk" else compare(case, options.seeds)


if __name__ == "__main__":
    main()
