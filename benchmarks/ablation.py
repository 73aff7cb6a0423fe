"""The default recipe with one choice changed at a time, on a short budget.

    python -m benchmarks.ablation SKILL SAMPLES [VARIANT ...] [--jobs 2]

Prints the return and survival of 64 episodes of 10 s in the vector engine, for seed 0.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deepmimic.training.logs import read_rows

VARIANTS: dict[str, dict[str, object]] = {
    "default": {},
    "classic_observation": {"Arguments": {"observation_coding": "classic-v1"}},
    "even_noise": {"NoiseStepsize": 0},
    "elu": {"Activation": "elu"},
    "lambda_0.95": {"TDLambda": 0.95},
    "fixed_rates": {"FinalStepsizeScale": 1},
    "long_episodes_no_retry": {"Arguments": {"time_lim_min": 10, "retry_share": 0}},
}


def measure(skill: str, samples: str, variant: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        agent = Path(folder, "variant.txt")
        testing = {"TestEpisodes": 64, "IntOutputIters": 10**6}
        agent.write_text(json.dumps({"Base": "ppo_fast.txt", **testing, **VARIANTS[variant]}))
        flags = {
            "arg_file": f"train_humanoid3d_{skill}_args.txt",
            "agent_files": agent,
            "engine": "vector",
            "max_samples": samples,
            "output_path": folder,
        }
        command = [
            sys.executable,
            "-m",
            "deepmimic",
            "train",
            *(f"--{key}={value}" for key, value in flags.items()),
        ]
        subprocess.run(
            command,
            check=True,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        last = read_rows(Path(folder, "progress.csv"))[-1]
    return (
        f"{skill} {variant}: return {last['Test_Score']:.2f}, survival {last['Test_Survival']:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skill")
    parser.add_argument("samples")
    parser.add_argument("variants", nargs="*", default=list(VARIANTS))
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        for line in pool.map(
            lambda name: measure(options.skill, options.samples, name), options.variants
        ):
            print(line, flush=True)


if __name__ == "__main__":
    main()
