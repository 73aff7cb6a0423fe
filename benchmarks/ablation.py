"""The fast recipe with one choice at a time taken away.

    python -m benchmarks.ablation [CHOICE ...] [--skills SKILL:SAMPLES ...]

Each figure is the return and survival of 64 test episodes of 10 s in the vector engine, for one seed.
The paper's two choices, on its skills, with its returns in brackets:

    python -m benchmarks.ablation --paper
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.jobs import deepmimic
from deepmimic.training.logs import read_rows

CHANGES = {
    "recipe": {},
    "classic_observation": {"Arguments": {"observation_coding": "classic-v1"}},
    "no_offsets": {"Arguments": {"action_coding": "posture-v1"}},
    "fixed_step_size": {"TargetKL": 0},
    "no_whitening": {"WhitenHidden": False},
    "even_noise": {"NoiseStepsize": 0},
    "long_episodes": {"Arguments": {"time_lim_min": 10, "retry_share": 0}},
    "no_random_starts": {"Arguments": {"random_starts": False}},
    "no_early_termination": {"Arguments": {"early_termination": False}},
}
# Table 5 of Peng et al. 2018.
PAPER = {
    "recipe": {"walk": 0.980, "backflip": 0.791},
    "no_random_starts": {"walk": 0.981, "backflip": 0.730},
    "no_early_termination": {"walk": 0.974, "backflip": 0.379},
}


def score(change: str, skill: str, samples: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        agent, run = Path(folder, "agent.json"), Path(folder, "run")
        tests = {"TestEpisodes": 64, "IntOutputIters": 10**6}
        agent.write_text(json.dumps({"Base": "ppo_fast.txt", **tests, **CHANGES[change]}))
        flags = (
            "--engine",
            "vector",
            "--agent_files",
            agent,
            "--max_samples",
            samples,
            "--output_path",
            run,
        )
        deepmimic("train", "--arg_file", f"train_humanoid3d_{skill}_args.txt", *flags)
        last = read_rows(run / "progress.csv")[-1]
    return f"{last['Test_Score']:.2f}, {last['Test_Survival']:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", nargs="*", default=list(CHANGES))
    parser.add_argument("--skills", nargs="+", default=["walk:250000", "spinkick:400000"])
    parser.add_argument("--paper", action="store_true")
    options = parser.parse_args()
    skills = ["walk:1000000", "backflip:7000000"] if options.paper else options.skills
    for change in PAPER if options.paper else options.changes:
        cells = [change]
        for skill, samples in (skill.split(":") for skill in skills):
            papers = f" ({PAPER[change][skill]:.3f})" if options.paper else ""
            cells.append(score(change, skill, int(samples)) + papers)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
