"""Train a general policy on your own takes, the stock clips and roaming.

    python -m scripts.train_general TAKES ... [--leave_out NAMES.txt] [--index index.tsv] [--num_workers 2]

Each of TAKES is a capture, a clip or a folder of them. Run it again after an interruption and it goes on where it
stopped. `--start MODEL --stages FIRST LAST` goes on from a finished stage's policy.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import deepmimic
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.live.roaming import STAND
from deepmimic.models.model_file import load_model, save_model
from deepmimic.util.communicator import usable_cores
from deepmimic.util.files import write_text
from deepmimic.util.resources import DATA, portable_name
from scripts.general_clips import descriptions, takes_in, write_clip_list

# More in all would cut each one's share of a batch too short to learn from.
ENVS_PER_WORKER, MOST_ENVS = 256, 512
# Once it stays up: larger batches, pushes, and more reward for keeping to the path.
LATER = {
    "BatchSize": 16384, "MiniBatchSize": 2048, "ActorStepsize": 0.0002, "CriticStepsize": 0.0005, "Discount": 0.97,
    "Arguments": {"fidelity_weights": [0.12, 0.15, 0.12, 0.3], "enable_rand_perturbs": True},
}  # fmt: skip
# By now an advantage is mostly the critic's error, which siblings cancel.
COMPARED = LATER | {
    "Siblings": 4,
    "Epochs": 1,
    "MiniBatchSize": 1024,
    "TDLambda": 0.9,
    "TargetKL": 0.03,
}
# Falls then stand out from the other advantages, and must not be clipped.
FAR_SIGHTED = COMPARED | {"Discount": 0.98, "NormAdvClip": 10}
ON_PATH = {"max_body_gap": 0.75, "fidelity_weights": [0.12, 0.17, 0.13, 0.45]}


class Stage(NamedTuple):
    samples: int
    noise: tuple[float, float]
    agent: dict[str, Any]  # Laid over general.txt.
    flags: dict[str, Any] | None = None
    more_envs: int = 1  # A factor.


STAGES = [
    Stage(14_000_000, (0.5, 0.3), {"FinalStepsizeScale": 0.6}),
    Stage(16_000_000, (0.3, 0.22), LATER | {"TargetKL": 0.07, "FinalStepsizeScale": 0.7}),
    Stage(20_000_000, (0.23, 0.17), LATER | {"TargetKL": 0.05, "FinalStepsizeScale": 0.03}),
    Stage(6_000_000, (0.23, 0.17), COMPARED | {"FinalStepsizeScale": 0.05}, {"max_body_gap": 0.75}, 2),
    Stage(20_000_000, (0.3, 0.2), FAR_SIGHTED | {"FinalStepsizeScale": 0.25}, ON_PATH | {"revisit_share": 0.4}, 2),
    Stage(
        32_000_000, (0.27, 0.16),
        FAR_SIGHTED | {"BatchSize": 32768, "TargetKL": 0.035, "FinalStepsizeScale": 0.03},
        ON_PATH | {"revisit_share": 0.6}, 4,
    ),
    # It has paid for staying up with jitter and sliding, which this takes back.
    Stage(
        6_000_000, (0.16, 0.12),
        FAR_SIGHTED | {"BatchSize": 32768, "TargetKL": 0.02, "FinalStepsizeScale": 0.03},
        ON_PATH | {"fidelity_weights": [0.12, 0.35, 0.3, 0.45], "revisit_share": 0.3}, 4,
    ),
]  # fmt: skip


def train(stage: Stage, clips: Path, start: Path | None, run: Path, **flags: Any) -> deepmimic.Run:
    first, last = ({"Rate": 1, "Noise": noise} for noise in stage.noise)
    agent = {"Base": "general.txt", "ExpParamsBeg": first, "ExpParamsEnd": last}
    write_text(agent_file := run.with_suffix(".txt"), json.dumps(agent | stage.agent))
    flags |= {"num_envs": stage.more_envs * flags["num_envs"], **(stage.flags or {})}
    return deepmimic.train(
        motion_file=clips, agent_files=agent_file, model_files=start, engine="vector",
        max_samples=stage.samples, output_path=run, resume=True, **flags,
    )  # fmt: skip


def publish(run: Path, policy: Path, stages: list[Stage], credits: str) -> None:
    """Without the optimizer or the takes. Given no clip, the policy stands."""
    model = load_model(run)
    settings = {key: value for key, value in model.settings.items() if key != "model_files"}
    settings["motion_file"] = portable_name(STAND, policy.parent)
    record = {
        "bodies": model.record["bodies"],
        "goal": None,
        "samples": sum(stage.samples for stage in stages),
        "commands": [
            f"python -m scripts.train_general TAKES --num_workers {settings['num_workers']}"
        ],
        "seed": settings["rand_seed"],
        "stages": [stage._asdict() for stage in stages],
        "credits": credits,
    }
    save_model(
        replace(model, settings=settings, record=record, training={}, clips=None, clips_file=None),
        policy,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("takes", nargs="+", type=Path)
    parser.add_argument("--leave_out", type=Path, help="takes' names without a suffix, one a line")
    parser.add_argument(
        "--index", type=Path, help="tab-separated `name` and `description`, which tell kinds apart"
    )
    parser.add_argument("--credits", type=Path, help="text for the policy to carry")
    parser.add_argument("--start", type=Path)
    parser.add_argument(
        "--stages", type=int, nargs=2, default=[1, len(STAGES)], metavar=("FIRST", "LAST")
    )
    parser.add_argument("--scale", type=float, default=1.0, help="of each stage's samples")
    parser.add_argument("--num_workers", type=int, default=usable_cores())
    parser.add_argument("--rand_seed", type=int, default=0)
    parser.add_argument("--output_path", type=Path, default=Path("output_general"))
    options = parser.parse_args()
    folder, start, workers = options.output_path, options.start, options.num_workers
    first, last = options.stages
    left_out = options.leave_out.read_text("utf-8-sig").splitlines() if options.leave_out else []
    credits = options.credits.read_text("utf-8-sig") if options.credits else ""
    takes = [take for take in takes_in(options.takes) if take.stem not in left_out]
    if not (clips := folder / "clips.json").exists():
        write_clip_list(load_character(DATA / HUMANOID), takes, descriptions(options.index), clips)
    stages = [
        stage._replace(samples=round(stage.samples * options.scale)) for stage in STAGES[:last]
    ]
    flags = {
        "num_workers": workers,
        "num_envs": max(min(ENVS_PER_WORKER * workers, MOST_ENVS), 8 * workers),
        "rand_seed": options.rand_seed,
    }
    for number, stage in list(enumerate(stages, 1))[first - 1 :]:
        start = train(stage, clips, start, folder / f"stage{number}", **flags).folder
    publish(start, folder / "general.npz", stages, credits)
    print(f"Wrote {folder / 'general.npz'}")


if __name__ == "__main__":
    main()
