"""Train the shipped policies, score each in PyBullet, and write its policy to `data/policies`.

    python -m scripts.train_skills [SKILL ...] [--jobs 2] [--rand_seed 0]

Run it again after an interruption and it goes on where it stopped. Skills train side by side on one
worker each, which wastes no time on waiting for other ranks.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from deepmimic.gym_envs.registration import SKILLS
from deepmimic.models.model_file import load_model, save_model
from deepmimic.util.communicator import usable_cores
from deepmimic.util.resources import DATA

OTHERS = ("goblin_walk", "heading", "target", "strike", "amp_humanoid3d_walk")


def full_name(skill: str) -> str:
    return skill if (DATA / f"args/train_{skill}_args.txt").exists() else f"humanoid3d_{skill}"


def deepmimic(*words: object) -> str:
    command = [sys.executable, "-m", "deepmimic", *map(str, words)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, env=environment
    ).stdout


def publish(run: Path, policy: Path) -> dict[str, float]:
    """Write the run's final policy, with its scores and without its optimizer."""
    model = load_model(run)
    trials = ("--episodes", 100, "--pushes", "false") if model.settings.get("goal") else ()
    scores = json.loads(deepmimic("eval", "--model_files", run, "--json", *trials))
    save_model(replace(model, record={**model.record, "scores": scores}, training={}), policy)
    return scores


def train(skill: str, options: argparse.Namespace) -> str:
    run = options.output_path / f"{skill}_{options.rand_seed}"
    flags = "--engine", "vector", "--rand_seed", options.rand_seed, "--output_path", run, "--resume"
    if "Stopped and saved" in deepmimic(
        "train", "--arg_file", f"train_{full_name(skill)}_args.txt", *flags
    ):
        return f"{skill}: stopped"
    return f"{skill}: {publish(run, options.policies / f'{full_name(skill)}.npz')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", nargs="*", default=SKILLS + OTHERS)
    parser.add_argument("--jobs", type=int, default=usable_cores())
    parser.add_argument("--rand_seed", type=int, default=0)
    parser.add_argument("--output_path", type=Path, default=Path("output_skills"))
    parser.add_argument("--policies", type=Path, default=DATA / "policies")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        for line in pool.map(lambda skill: train(skill, options), options.skills):
            print(line, flush=True)


if __name__ == "__main__":
    main()
