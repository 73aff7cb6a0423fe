"""Train the shipped policies, score each in PyBullet, and write it to `data/policies`.

    python -m scripts.train_skills [SKILL ...] [--jobs 2] [--rand_seed 0]

Run it again after an interruption and it goes on where it stopped. Skills train side by side on one
worker each, which wastes no time on waiting for other ranks. To improve a shipped policy, add a stage
to its recipe and give `--done`. A skill that learns to recover does that again after its last stage.
"""

import argparse
import json
import multiprocessing
import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import deepmimic
from deepmimic.assembly.problems import clip_problem
from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.config.resolve import resolve_keywords
from deepmimic.config.schema import Purpose, marked
from deepmimic.general.growing import wider
from deepmimic.gym_envs.registration import COURSES
from deepmimic.models.model_file import SavedModel, load_model, save_model
from deepmimic.util.communicator import usable_cores
from deepmimic.util.files import write_text
from deepmimic.util.options import Mark
from deepmimic.util.resources import DATA
from scripts import skill_recipes
from scripts.distill import distill
from scripts.merge import merge
from scripts.skill_recipes import (
    DISTILLED_SAMPLES,
    POLISHES,
    RECIPES,
    RECOVERIES,
    RECOVERY_LAYERS,
    SCRATCH,
    STUDENT,
    TAUGHT,
    Stage,
    stage_agent,
    task_flags,
)

# Trained by their argument files alone.
PLAIN = ("throw", *COURSES, "goblin_walk", "amp_humanoid3d_walk")
LOCAL_KEYS = ("arg_file", "agent_files", "model_files", "output_path", "int_output_path")


def full_name(skill: str) -> str:
    return skill if (DATA / f"args/train_{skill}_args.txt").exists() else f"humanoid3d_{skill}"


def _agent_file(settings: dict[str, Any], path: Path) -> Path:
    write_text(path, json.dumps(settings))
    return path


def _stage(run: Path, agent: dict[str, Any], samples: int, **flags: Any) -> SavedModel:
    flags["agent_files"] = _agent_file(agent, run.with_suffix(".txt"))
    return load_model(
        deepmimic.train(output_path=run, max_samples=samples, resume=True, **flags).folder
    )


def _recipe_stage(
    run: Path, stage: Stage, scale: float, usual: dict[str, Any] = SCRATCH, **flags: Any
) -> SavedModel:
    samples = round(scale * stage.samples)
    return _stage(run, stage_agent(stage, usual), samples, **flags | task_flags(stage))


def _taught(
    path: Path, agent: dict[str, Any], samples: int, teacher: SavedModel, **flags: Any
) -> SavedModel:
    if not path.exists():
        flags["agent_files"], started = _agent_file(agent, path.with_suffix(".txt")), time.time()
        config = resolve_keywords(Purpose.TRAIN, path.name, **flags)
        policy = distill(teacher.policy, clip_problem(config), samples)
        codings = {key: getattr(config.task, key) for key in marked(Mark.CODING)}
        save_model(
            SavedModel(
                policy, codings, record={"samples": samples, "seconds": time.time() - started}
            ),
            path,
        )
    return load_model(path)


def _teach(skill: str, folder: Path, scale: float, **flags: Any) -> list[SavedModel]:
    """The teacher, and the network that it has taught."""
    samples, width = TAUGHT[skill]
    tuned, distilled = round(scale * samples), round(scale * DISTILLED_SAMPLES)
    teacher = _stage(
        folder / "teacher", skill_recipes.TEACHER, tuned, model_files=GENERAL_POLICY, **flags
    )
    student = STUDENT | {"ActorNet": [width, 128]}
    return [teacher, _taught(folder / "taught.npz", student, distilled, teacher, **flags)]


def _learn_recovery(
    skill: str, exact: SavedModel, folder: Path, scale: float, **flags: Any
) -> list[SavedModel]:
    """The copy that recovers, any polished skill, and the network that they have taught."""
    stage, random = RECOVERIES[skill], np.random.default_rng(flags["rand_seed"])
    actor, critic = (
        wider(network, RECOVERY_LAYERS, random)
        for network in (exact.policy.actor, exact.policy.critic)
    )
    grown = replace(exact, policy=replace(exact.policy, actor=actor, critic=critic), training={})
    save_model(grown, start := folder / "wider.npz")
    models = [
        sturdy := _recipe_stage(folder / "recovery", stage, scale, model_files=start, **flags)
    ]
    if polish := POLISHES.get(skill):
        exact = _recipe_stage(folder / "polish", polish, scale, model_files=exact.path, **flags)
        models.append(exact)
    flags |= task_flags(stage) | skill_recipes.MERGING | {"model_files": sturdy.path}
    problem = clip_problem(resolve_keywords(Purpose.TRAIN, skill, **flags))
    samples, started = round(scale * skill_recipes.MERGED_SAMPLES), time.time()
    policy = merge(exact.policy, sturdy.policy, problem, samples)
    record = sturdy.record | {"samples": samples, "seconds": time.time() - started}
    save_model(replace(sturdy, policy=policy, record=record, training={}), folder / "merged.npz")
    return [*models, load_model(folder / "merged.npz")]


def train_stages(
    skill: str, folder: Path, seed: int, scale: float, done: int = 0
) -> list[SavedModel]:
    """The last is the policy. The shipped one stands for the first `done` stages."""
    common = {
        "arg_file": f"train_{full_name(skill)}_args.txt",
        "engine": "vector",
        "rand_seed": seed,
    }
    if skill in PLAIN:
        return [load_model(deepmimic.train(output_path=folder, resume=True, **common).folder)]
    folder.mkdir(parents=True, exist_ok=True)
    models = [load_model(DATA / f"policies/{full_name(skill)}.npz")] if done else []
    for number, stage in list(enumerate(RECIPES[skill], 1))[done:]:
        usual = SCRATCH
        if number == 1 and skill in TAUGHT:
            models, usual = _teach(skill, folder, scale, **common | task_flags(stage)), STUDENT
        start = models[-1].path if models else None
        models.append(
            _recipe_stage(
                folder / f"stage{number}", stage, scale, usual, model_files=start, **common
            )
        )
    if skill in RECOVERIES:
        models += _learn_recovery(skill, models[-1], folder, scale, **common)
    return models


def publish(skill: str, stages: list[SavedModel], policy: Path) -> dict[str, float]:
    """Write the last stage with its scores, and without its optimizer or this machine's paths."""
    model = stages[-1]
    trials = {"episodes": 100, "pushes": False} if model.settings.get("goal") else {}
    record = {
        key: value
        for key, value in model.record.items()
        if key not in ("location", "fine_tuned_from")
    }
    record |= {key: sum(stage.record[key] for stage in stages) for key in ("samples", "seconds")}
    record["commands"] = [f"python -m scripts.train_skills {skill} --rand_seed {record['seed']}"]
    record["scores"] = deepmimic.evaluate(model_files=model.path, **trials)
    if skill in TAUGHT:
        first = stages[0].record
        record["general_samples"] = (
            first.get("general_samples") or first["fine_tuned_from"]["samples"]
        )
        record["credits"] = load_model(GENERAL_POLICY).record["credits"]
    settings = {key: value for key, value in model.settings.items() if key not in LOCAL_KEYS}
    save_model(replace(model, settings=settings, record=record, training={}), policy)
    return record["scores"]


def train(options: argparse.Namespace, skill: str) -> str:
    folder = options.output_path / f"{skill}_{options.rand_seed}"
    stages = train_stages(skill, folder, options.rand_seed, options.scale, options.done)
    return f"{skill}: {publish(skill, stages, options.policies / f'{full_name(skill)}.npz')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", nargs="*", default=[*RECIPES, *PLAIN])
    parser.add_argument("--jobs", type=int, default=usable_cores())
    parser.add_argument("--rand_seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="of the recipes' samples")
    parser.add_argument(
        "--done", type=int, default=0, help="stages that the shipped policy has had"
    )
    parser.add_argument("--output_path", type=Path, default=Path("output_skills"))
    parser.add_argument("--policies", type=Path, default=DATA / "policies")
    options = parser.parse_args()
    if unknown := set(options.skills) - {*RECIPES, *PLAIN}:
        parser.error(f"no recipe for {', '.join(sorted(unknown))}")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        for line in pool.imap_unordered(partial(train, options), options.skills):
            print(line, flush=True)
        pool.close()
        pool.join()


if __name__ == "__main__":
    main()
