"""The vector environment's speed and first compile, against an earlier commit's.

    python -m benchmarks.stepping [--against 00acd4b] [--rounds 40]

Each commit has one process with an empty cache. They take short turns at stepping 128 characters under a
shipped policy, and only the environment's own time counts.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

WORLDS = {
    "plane": "run_humanoid3d_walk_args.txt",
    "stairs": "run_humanoid3d_stairs_args.txt",
    "G1": "run_g1_spinkick_args.txt",
}
ROWS, STEPS = np.arange(128), 40


def serve() -> None:
    """For each world's name on the input, print the seconds of a turn. The first includes all set-up."""
    from deepmimic.control.loading import policy_problem

    opened, random = {}, np.random.default_rng(0)
    for name in map(str.strip, sys.stdin):
        started, spent = time.perf_counter(), 0.0
        if is_new := name not in opened:
            problem = policy_problem("benchmark", WORLDS[name])
            env = problem.env(len(ROWS), "vector")
            opened[name] = env, problem.policy(env.spec), env.reset(ROWS, random)
        env, policy, observations = opened[name]  # The environment keeps that array fresh.
        for _ in range(STEPS):
            actions, before = policy.act(observations), time.perf_counter()
            if len(ended := np.flatnonzero(env.step(actions, ROWS).ends)):
                env.reset(ended, random)
            spent += time.perf_counter() - before
        print(time.perf_counter() - started if is_new else spent, flush=True)


def turn(process: subprocess.Popen, world: str) -> float:
    print(world, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main() -> None:
    from benchmarks.release import ROOT, unpack

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="00acd4b")
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        processes = [
            subprocess.Popen(
                [sys.executable, "-c", "import runpy, sys; runpy.run_path(sys.argv[1])['serve']()", __file__],
                cwd=source,
                env=os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/cache{number}", "OMP_NUM_THREADS": "1"},
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            )
            for number, source in enumerate((unpack(options.against, Path(scratch)), ROOT))
        ]  # fmt: skip
        for world in WORLDS:
            earlier, today = (turn(process, world) for process in processes)
            turns = [[turn(process, world) for process in processes] for _ in range(options.rounds)]
            speed = statistics.median(old / new for old, new in turns)
            print(
                f"{world}: {speed:.3f} x the speed. First use: {today:.1f} s, against {earlier:.1f} s",
                flush=True,
            )
        for process in processes:
            process.communicate()


if __name__ == "__main__":
    main()
