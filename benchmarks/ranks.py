"""A model of how one iteration scales to more ranks than this machine has.

    python -m benchmarks.ranks

Compute is measured, by running one rank's share of the work alone. So are the number and size of the
Allreduces, and their time between two real ranks. The rest is the usual model of an Allreduce:
2 log2(n) latencies, and 2 (n - 1) / n times the bytes over one link. Waiting for slow ranks is left out.
"""

import contextlib
import itertools
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.contenders import midway_agent
from deepmimic.agents.whitening import PERIOD
from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.training.launcher import find_mpiexec
from deepmimic.util.communicator import SerialCommunicator, connect

NETWORK = 20e-6, 1.25e9  # Seconds of latency and bytes a second of 10 Gb Ethernet, for each rank.


class OneOfMany(SerialCommunicator):
    """As if all other ranks had the same data."""

    def __init__(self, size):
        self.size, self.sizes, self.widths = size, [], iter(())

    def sum(self, values):
        self.sizes.append(values.nbytes)
        return values * self.size

    def broadcast(self, content, root=0):
        """Another rank sends only whitening matrices, of the `widths` in turn. Any will do for timing."""
        content = content or np.eye(next(self.widths), dtype=np.float32).tobytes()
        self.sizes.append(len(content))
        return content


def one_rank(engine, ranks, *words):
    """Per iteration: seconds of compute, Allreduces, and their bytes."""
    others = OneOfMany(ranks)
    agent = midway_agent(engine, others, *words)
    others.widths = itertools.cycle(
        width
        for network in (agent.policy.actor, agent.policy.critic)
        for layer, width in enumerate(network.widths[1:-1])
        if layer % ranks
    )
    with contextlib.closing(agent.env):
        agent.train()
        others.sizes = []
        rounds = PERIOD * (1 if engine == "pybullet" or words else 3)
        started = time.process_time()
        for _ in range(rounds):
            agent.train()
    return np.array([time.process_time() - started, len(others.sizes), sum(others.sizes)]) / rounds


def time_allreduces():
    communicator, seconds = connect(), []
    for size in (1, 125_000):
        values, times = np.zeros(size, np.float32), []
        for _ in range(200):
            started = time.perf_counter()
            communicator.sum(values)
            times.append(time.perf_counter() - started)
        seconds.append(np.median(times))
    if communicator.rank == 0:
        print(seconds[0] / 2, 500_000 / (seconds[1] - seconds[0]))


def print_rows(name, memory, engine, *words):
    alone = 0.0
    for ranks in (1, 2, 16, 64):
        compute, calls, size = one_rank(engine, ranks, *words)
        alone = alone or compute
        talks = [
            2 * calls * math.log2(ranks) * latency + 2 * (ranks - 1) / ranks * size / rate
            for latency, rate in (memory, NETWORK)
        ]
        cells = [f"{1e3 * talk:.1f} ms, {alone / (compute + talk):.1f} ×" for talk in talks]
        work = f"{1e3 * compute:.0f} ms | {calls:.0f}, {size / 1e6:.1f} MB"
        print(f"| {name} | {ranks} | {work} | {' | '.join(cells)} |", flush=True)


def main():
    command = [find_mpiexec(), "-n", "2", sys.executable, "-m", "benchmarks.ranks", "pair"]
    memory = tuple(
        map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
    )
    print(f"Shared memory: {1e6 * memory[0]:.1f} µs and {memory[1] / 1e9:.1f} GB/s")
    with tempfile.TemporaryDirectory() as scratch:
        agent = Path(scratch, "agent.json")
        agent.write_text(
            json.dumps({"Base": "general.txt", "BatchSize": 16384, "MiniBatchSize": 2048})
        )
        general = "--model_files", GENERAL_POLICY, "--agent_files", agent, "--num_envs", 512
        print_rows("fast recipe", memory, "vector")
        print_rows("general policy", memory, "vector", *general)
        print_rows("PyBullet", memory, "pybullet")


if __name__ == "__main__":
    with threadpool_limits(1):
        time_allreduces() if sys.argv[1:] == ["pair"] else main()
