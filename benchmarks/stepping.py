"""The vector training loop's speed on one core, and its first compile, against an earlier commit's.

    python -m benchmarks.stepping [--against 00acd4b] [--rounds 8]

Each commit has one process with an empty cache. They take turns at whole iterations of each recipe.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WALK = "--arg_file", "train_humanoid3d_walk_args.txt"
RECIPES = {
    "fast": (*WALK, "--model_files", "humanoid3d_walk.npz"),
    "general": (*WALK, "--agent_files", "general.txt"),
    "G1": ("--model_files", "g1_spinkick.npz"),
}
TURN_SECONDS = 0.5


def serve() -> None:
    """For each recipe's name on the input, print the seconds of a sample. The first time, print all set-up."""
    from deepmimic.agents.ppo_agent import PPOAgent
    from deepmimic.assembly.problems import open_problem
    from deepmimic.config.resolve import resolve
    from deepmimic.config.schema import Purpose
    from deepmimic.training.job import prepare_job
    from deepmimic.training.rank import rank_environment
    from deepmimic.util.arguments import parse_command_line
    from deepmimic.util.communicator import SerialCommunicator

    agents, alone = {}, SerialCommunicator()
    for name in map(str.strip, sys.stdin):
        started = time.perf_counter()
        if is_new := name not in agents:
            words = parse_command_line([*RECIPES[name], "--engine", "vector"])
            job = prepare_job(open_problem(resolve(Purpose.TRAIN, words)), None, "", 0.0)
            agents[name] = PPOAgent(rank_environment(job, alone), job.policy, job.agent, alone, 0)
            agents[name].samples, agents[name].iteration = 1_500_000, 10
        agent, before = agents[name], agents[name].samples
        while agent.samples == before or time.perf_counter() - started < TURN_SECONDS:
            agent.train()
        spent = time.perf_counter() - started
        print(spent if is_new else spent / (agent.samples - before), flush=True)


def turn(process: subprocess.Popen, recipe: str) -> float:
    print(recipe, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main() -> None:
    from benchmarks.release import ROOT, unpack

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="00acd4b")
    parser.add_argument("--rounds", type=int, default=8)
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
        for recipe in RECIPES:
            earlier, today = (turn(process, recipe) for process in processes)
            turns = [
                [turn(process, recipe) for process in processes] for _ in range(options.rounds)
            ]
            speed = statistics.median(old / new for old, new in turns)
            print(
                f"{recipe}: {speed:.3f} x the speed. First use: {today:.1f} s, against {earlier:.1f} s",
                flush=True,
            )
        for process in processes:
            process.communicate()


if __name__ == "__main__":
    main()
