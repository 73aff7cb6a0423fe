"""The loop's speed at a general tracker's size, and the share of the core's arithmetic that its update reaches.

    python -m benchmarks.update [--inputs 500] [--width 256]

The walk's observation is repeated up to that size. The peak is measured: independent fused
float32 multiply-adds in registers, which bfloat16 can pass.
Only the products of the networks' own layers count as the update's arithmetic.
"""

import argparse
import itertools
import json
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import contenders
from benchmarks.speed import rate
from deepmimic.agents.initial_policy import initial_policy
from deepmimic.agents.ppo_agent import PPOAgent
from deepmimic.training.rank import rank_environment
from deepmimic.util.communicator import SerialCommunicator
from deepmimic.util.lanes import WIDTH, allocate, as_lanes, multiply_add
from support.helpers import training_job

CHAINS, ROUNDS = 12, 1_000_000


@numba.njit(inline="always")
def _four(sums, factor):
    a, b, c, d = sums
    return (
        multiply_add(a, factor, factor),
        multiply_add(b, factor, factor),
        multiply_add(c, factor, factor),
        multiply_add(d, factor, factor),
    )


@numba.njit
def _chains(memory):
    rows = as_lanes(memory)
    first = rows[0, 0], rows[0, 1], rows[0, 2], rows[0, 3]
    second = rows[1, 0], rows[1, 1], rows[1, 2], rows[1, 3]
    third, factor = (rows[2, 0], rows[2, 1], rows[2, 2], rows[2, 3]), rows[3, 0]
    for _ in range(ROUNDS):
        first, second, third = _four(first, factor), _four(second, factor), _four(third, factor)
    for column in range(4):
        rows[0, column] = first[column] + second[column] + third[column]


def peak() -> int:
    """Counts floating-point operations."""
    _chains(allocate(4, 4))
    return 2 * WIDTH * CHAINS * ROUNDS


class Widened:
    def __init__(self, env, size):
        space, self._env = env.spec.observation, env
        self._columns = np.arange(size) % len(space.mean)
        parts = {
            name: getattr(space, name)[self._columns] for name in ("mean", "deviation", "groups")
        }
        self.spec = replace(env.spec, observation=replace(space, **parts))

    def __getattr__(self, name):
        return getattr(self._env, name)

    def reset(self, *arguments):
        return self._env.reset(*arguments).take(self._columns, 1)

    def step(self, *arguments):
        step = self._env.step(*arguments)
        return step._replace(observations=step.observations.take(self._columns, 1))


class TimedAgent(PPOAgent):
    seconds = 0.0

    def update(self, learn):
        started = time.perf_counter()
        figures = super().update(learn)
        self.seconds += time.perf_counter() - started
        return figures


def operations(agent: PPOAgent) -> int:
    """Per sample: the values, and in each epoch a pass forward and back. Inputs need no slopes."""
    actor, critic = (
        [a * b for a, b in itertools.pairwise(network.widths)]
        for network in (agent.policy.actor, agent.policy.critic)
    )
    epoch = 3 * sum(actor + critic) - actor[0] - critic[0]
    return 2 * (sum(critic) + agent.settings.own.epochs * epoch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=500)
    parser.add_argument("--width", type=int, default=256)
    options = parser.parse_args()
    sizes = dict.fromkeys(["ActorNet", "CriticNet"], [options.width] * 2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "agent.json")
        path.write_text(json.dumps({"Base": "ppo_fast.txt", **sizes}))
        job = training_job(
            "--arg_file",
            "train_humanoid3d_walk_args.txt",
            "--engine",
            "vector",
            "--agent_files",
            path,
        )
    alone = SerialCommunicator()
    env = Widened(rank_environment(job, alone), options.inputs)
    policy = initial_policy(env.spec, job.agent, np.random.default_rng(0))
    agent, floor, rows = TimedAgent(env, policy, job.agent, alone, 0), contenders.floor(), []

    def work() -> int:
        before = agent.samples
        return int(agent.train()["Samples"]) - before

    peak()
    rate(work, 3)
    for _ in range(3):
        before, agent.seconds = agent.samples, 0.0
        speed = rate(work, 2)
        reached = (agent.samples - before) * operations(agent) / agent.seconds
        rows.append([speed, speed / rate(floor, 1), reached / 1e9, reached / rate(peak, 0.3)])
    text = (
        "{:.0f} samples/s, {:.1f} x the floor; the update reaches {:.0f} GFLOPS, {:.0%} of the peak"
    )
    print(text.format(*map(statistics.median, zip(*rows, strict=True))))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
