"""A model of how one iteration scales to more ranks than this machine has.

    python -m benchmarks.ranks

Compute is measured, by running the first rank's share of the work alone. So are the number and size of the
sums and the exchanges, and the time of each kind between two real ranks. The rest is the usual model of
both: 2 log2(n) latencies, and 2 (n - 1) / n times the bytes over one link. Waiting for slow ranks is left out.
"""

import argparse
import contextlib
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.contenders import iteration, midway_agent
from deepmimic.agents.whitening import PERIOD
from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.training.launcher import find_mpiexec
from deepmimic.util.communicator import SerialCommunicator, connect
from deepmimic.util.lanes import aligned_copy

NETWORK = 20e-6, 1.25e9  # Seconds of latency and bytes a second of 10 Gb Ethernet, for each rank.
SUMS, EXCHANGES = range(2)


class OneOfMany(SerialCommunicator):
    """As if all other ranks had the same data."""

    def __init__(self, size):
        self.size = size
        self.traffic = np.zeros((2, 2))  # Calls and bytes, of SUMS and of EXCHANGES.

    def sum(self, values):
        self.traffic[SUMS] += 1, values.nbytes
        return values * self.size

    def exchange(self, sizes):
        return StillExchange(self, sizes)


class StillExchange:
    """Every move comes back as 0, so that the policy and its episodes are alike for any number of ranks."""

    def __init__(self, others, sizes):
        self._others, self._own = others, sizes[0]
        self.outgoing, self._moves = aligned_copy(np.zeros((2, sum(sizes))))

    def sum_own(self):
        self._others.traffic[EXCHANGES] += 1, self.outgoing.nbytes
        return self.outgoing[: self._own]

    def share_own(self):
        return self._moves


def one_rank(engine, ranks, *words):
    """Seconds of compute and `OneOfMany.traffic`, for each sample of all ranks; and an iteration's samples."""
    others = OneOfMany(ranks)
    agent = midway_agent(engine, others, *words)
    with contextlib.closing(agent.env):
        agent.train()
        others.traffic[:], started = 0, time.process_time()
        samples = sum(iteration(agent) for _ in range(PERIOD))
    return (time.process_time() - started) / samples, others.traffic / samples, samples / PERIOD


def time_collectives():
    """Prints the latency and the rate of sums, and of exchanges. The data is fresh, as gradients are."""
    communicator = connect()

    def summing(count):
        values = np.zeros(count, np.float32)
        return values, lambda: communicator.sum(values)

    def exchanging(count):
        exchange = communicator.exchange([count // 2] * 2)
        return exchange.outgoing, lambda: (exchange.sum_own(), exchange.share_own().max())

    def seconds(values, action):
        times = []
        for _ in range(200):
            values[:] = 1
            communicator.sum(np.zeros(1))
            started = time.perf_counter()
            action()
            times.append(time.perf_counter() - started)
        return np.median(times)

    for kind in (summing, exchanging):
        small, large = (seconds(*kind(count)) for count in (2, 125_000))
        if communicator.rank == 0:
            print(small / 2, 500_000 / (large - small))


def print_rows(name, links, counts, engine, *words):
    alone = one_rank(engine, 1, *words)[0]
    for ranks in counts:
        compute, traffic, samples = one_rank(engine, ranks, *words)
        steps = 2 * math.log2(ranks), 2 * (ranks - 1) / ranks
        talks = [np.sum(traffic * steps * np.c_[link[:, 0], 1 / link[:, 1]]) for link in links]
        cells = [
            f"{1e3 * talk * samples:.1f} ms, {alone / (compute + talk):.1f} ×" for talk in talks
        ]
        calls, size = traffic.sum(axis=0) * samples
        work = f"{1e3 * compute * samples:.0f} of {1e3 * alone * samples:.0f} ms"
        print(
            f"| {name} | {ranks} | {work} | {calls:.0f}, {size / 1e6:.1f} MB | {' | '.join(cells)} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["fast", "general", "pybullet"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 16, 64])
    options = parser.parse_args()
    command = [find_mpiexec(), "-n", "2", sys.executable, "-m", "benchmarks.ranks", "pair"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    memory = np.array(printed.split(), float).reshape(2, 2)
    for kind, (latency, rate) in zip(("Sums", "Exchanges"), memory, strict=True):
        print(f"{kind} in shared memory: {1e6 * latency:.1f} µs and {rate / 1e9:.1f} GB/s")
    with tempfile.TemporaryDirectory() as scratch:
        agent = Path(scratch, "agent.json")
        agent.write_text(
            json.dumps({"Base": "general.txt", "BatchSize": 16384, "MiniBatchSize": 2048})
        )
        general = "--model_files", GENERAL_POLICY, "--agent_files", agent, "--num_envs", 512
        cases = {"fast": ["vector"], "general": ["vector", *general], "pybullet": ["pybullet"]}
        for name in options.only:
            print_rows(name, (memory, np.array([NETWORK] * 2)), options.ranks, *cases[name])


if __name__ == "__main__":
    with threadpool_limits(1):
        time_collectives() if sys.argv[1:] == ["pair"] else main()
