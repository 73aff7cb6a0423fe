"""Where the vector loop's time goes, on one core.

    python -m benchmarks.split [--seconds 4]

Each part's own time is taken by a clock around its calls, in the middle of a run of each recipe.
"""

import argparse
import time
from collections import Counter

from threadpoolctl import threadpool_limits

from benchmarks import contenders
from benchmarks.speed import rate
from deepmimic.agents.losses.ppo import PPOLoss
from deepmimic.agents.optimizers import SyncedOptimizer
from deepmimic.agents.ppo_agent import PPOAgent
from deepmimic.env.batch_env import BatchEnv
from deepmimic.env.tasks.fused.task import FusedTask
from deepmimic.physics.engines.engine import Engine
from deepmimic.util.communicator import SerialCommunicator

RECIPES = {
    "fast": (contenders.WALK,),
    "general": ("train_humanoid3d_walk_args.txt", "--agent_files", "general.txt"),
    "G1": ("run_g1_spinkick_args.txt",),
}
PARTS = {
    "physics": [(Engine, "step")],
    "passes and loss of minibatches": [(PPOLoss, "__call__")],
    "acting": [(PPOAgent, "decide")],
    "optimizer": [(SyncedOptimizer, "step")],
    "values, returns and normalizers": [(PPOAgent, "update")],
    "fused task": [(FusedTask, "_run"), (FusedTask, "_decode")],
    "the step's other terms": [(BatchEnv, "step")],
    "resets": [(BatchEnv, "reset")],
    "paths and counters": [(PPOAgent, "train")],
}
SECONDS, _inner = Counter(), [0.0]


def clocked(function, part):
    """Counts the time that is not inside another part."""

    def timed(*arguments):
        _inner.append(0.0)
        started = time.perf_counter()
        result = function(*arguments)
        spent = time.perf_counter() - started
        SECONDS[part] += spent - _inner.pop()
        _inner[-1] += spent
        return result

    return timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4)
    seconds = parser.parse_args().seconds
    for part, methods in PARTS.items():
        for owner, name in methods:
            setattr(owner, name, clocked(getattr(owner, name), part))
    for name, (arg_file, *words) in RECIPES.items():
        agent = contenders.midway_agent("vector", SerialCommunicator(), *words, arg_file=arg_file)
        contenders.iteration(agent)
        SECONDS.clear()
        speed = rate(lambda agent=agent: contenders.iteration(agent), seconds)
        print(f"{name}: {speed:.0f} samples/s")
        for part in PARTS:
            print(f"  {part:<34}{SECONDS[part] / SECONDS.total():>5.0%}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
