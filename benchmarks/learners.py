"""Whether every agent learns, on several seeds, through the command itself.

    python -m benchmarks.learners [CASE ...] [--seeds 3]

Each figure is from `deepmimic eval` on the final policy, over 100 episodes that training never saw.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.jobs import deepmimic

RECALL, SPOT = "support.toy_envs:Recall-v0", "support.toy_envs:Spot-v0"
# Environment, agent, samples, figure.
CASES = {
    "sac": ("Pendulum-v1", {"Base": "sac.txt"}, 10_000, "return"),
    "td3": ("Pendulum-v1", {"Base": "td3.txt"}, 15_000, "return"),
    "ddpg": ("Pendulum-v1", {"Base": "ddpg.txt"}, 15_000, "return"),
    "pg": ("Pendulum-v1", {"Base": "pg.txt"}, 60_000, "return"),
    "ppo": ("CartPole-v1", {"Base": "ppo.txt"}, 50_000, "return"),
    "recurrent": (RECALL, {"Base": "ppo_recurrent.txt"}, 20_000, "success"),
    "no_memory": (RECALL, {"Base": "ppo_recurrent.txt", "MemorySize": 0}, 20_000, "success"),
    "pixels": (SPOT, {"Base": "ppo.txt"}, 15_000, "success"),
    "her": ("DeepMimicReach-v0", {"Base": "td3_her.txt"}, 6_000, "success"),
    "no_her": ("DeepMimicReach-v0", {"Base": "td3_her.txt", "RelabelShare": 0}, 6_000, "success"),
}


def score(case: str, seed: int) -> float:
    env, agent, samples, figure = CASES[case]
    with tempfile.TemporaryDirectory() as folder:
        agent_file, run = Path(folder, "agent.json"), Path(folder, "run")
        agent_file.write_text(json.dumps(agent | {"TestEpisodes": 0}))
        flags = "--agent_files", agent_file, "--max_samples", samples, "--rand_seed", seed
        deepmimic("train", "--env", env, *flags, "--output_path", run)
        flags = "--episodes", 100, "--rand_seed", 1000, "--json"
        return json.loads(deepmimic("eval", "--env", env, "--model_files", run, *flags))[figure]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for case in options.cases:
        env, _, samples, figure = CASES[case]
        scores = ", ".join(f"{score(case, seed):.3g}" for seed in range(options.seeds))
        print(
            f"| {case} | {env.rpartition(':')[2]} | {samples:,} | {figure} | {scores} |", flush=True
        )


if __name__ == "__main__":
    main()
