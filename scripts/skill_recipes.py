"""How each shipped policy but the general one is trained: budgets, pushes and agent settings."""

from typing import Any, NamedTuple

from deepmimic.env.tasks.fidelity import FIDELITY_TERMS
from deepmimic.env.tasks.reward import REWARD_WEIGHTS


class Stage(NamedTuple):
    samples: int
    push: float = 100  # The largest in training, in newtons.
    noise: tuple[float, float] | None = None  # This and the next two are laid over the usual ones.
    agent: dict[str, Any] | None = None
    flags: dict[str, Any] | None = None


class Teaching(NamedTuple):
    """The general policy is fine-tuned on the clip, and teaches the skill's network."""

    samples: int
    width: int  # Of the taught actor's first layer.


DISTILLED_SAMPLES = 400_000
# The benchmarks time the default recipe on the walk, so it has that recipe's networks.
TAUGHT = {"walk": Teaching(600_000, 128), "cartwheel": Teaching(1_200_000, 256)}

WIDE = {"ActorNet": [192, 128], "CriticNet": [192, 128]}
FAR_SIGHTED = {"Discount": 0.97, "TDLambda": 0.85}
LARGE_BATCH = {"BatchSize": 8192, "MiniBatchSize": 1024, "MaxBatchGrowth": 1}
SECOND_TRY = LARGE_BATCH | {"Discount": 0.96, "TDLambda": 0.85, "TargetKL": 0.14}
# Little is learned from pushes that are rare or mild, or while straying from the clip ends the episode.
HARD_PUSHES = {
    "perturb_time_min": 0.3, "perturb_time_max": 2, "max_body_gap": 1.5, "retry_share": 0, "time_lim_min": 3,
}  # fmt: skip
# Late in a run, pairs of siblings give a steadier gradient.
PAIRED = LARGE_BATCH | {
    "Siblings": 2, "SiblingSteps": 64, "TDLambda": 0.9, "Epochs": 1, "BatchSize": 16384, "TargetKL": 0.05,
    "ActorStepsize": 0.0001,
}  # fmt: skip
# Short episodes and early pushes keep the held pose from taking all the practice.
ONCE = {"hold_end_frame": 1.5, "perturb_time_min": 0}

# With `time_lim_min` alone, every episode has that length.
# A later stage raises the noise again, which gets a policy out of its first habits.
RECIPES = {
    "run": [
        Stage(6_000_000, 200),
        Stage(8_000_000, 750, (0.45, 0.12), LARGE_BATCH | FAR_SIGHTED, HARD_PUSHES | {"min_perturb": 250}),
        Stage(
            4_000_000, 900, (0.2, 0.07), LARGE_BATCH | {"TargetKL": 0.1},
            HARD_PUSHES | {"perturb_time_min": 0.5, "perturb_time_max": 15},
        ),
        Stage(
            9_000_000, 800, (0.2, 0.08), PAIRED,
            HARD_PUSHES | {"perturb_time_min": 0.5, "perturb_time_max": 12, "num_envs": 256},
        ),
    ],
    "backflip": [
        Stage(9_000_000, 200),
        Stage(
            5_000_000, 500, (0.3, 0.1), LARGE_BATCH | {"TargetKL": 0.12},
            {"perturb_time_min": 0.3, "perturb_time_max": 5, "max_body_gap": 1, "retry_share": 0.6},
        ),
        Stage(
            8_000_000, 400, (0.45, 0.1), LARGE_BATCH | FAR_SIGHTED | {"TargetKL": 0.15},
            {"min_perturb": 50, "perturb_time_min": 0.3, "perturb_time_max": 4, "max_body_gap": 1.2,
             "retry_share": 0.6},
        ),
        Stage(
            7_000_000, 400, (0.25, 0.1), PAIRED | {"Discount": 0.975},
            {"min_perturb": 50, "perturb_time_min": 0.3, "perturb_time_max": 6, "max_body_gap": 1.2,
             "retry_share": 0.8, "time_lim_min": 4, "num_envs": 256},
        ),
    ],
    "spin": [
        Stage(16_000_000, 50, (0.55, 0.12), WIDE | FAR_SIGHTED | {"TargetKL": 0.12}),
        Stage(
            7_000_000, 100, (0.35, 0.1), PAIRED | {"Discount": 0.975, "TargetKL": 0.08},
            {"time_lim_min": 1.5, "max_body_gap": 1.5, "retry_share": 0.9, "num_envs": 256},
        ),
    ],
    "kick": [
        Stage(8_000_000, 50, (0.5, 0.1), WIDE | FAR_SIGHTED | {"TargetKL": 0.1}, {"hold_end_frame": 1}),
        Stage(8_000_000, 120, (0.4, 0.08), WIDE | SECOND_TRY, ONCE | {"time_lim_min": 0.6, "perturb_time_max": 4}),
        # This costs some return, but without it a walking character can seldom switch to the kick.
        Stage(
            5_000_000, 450, (0.3, 0.08), WIDE | SECOND_TRY,
            ONCE | {"time_lim_min": 0.8, "perturb_time_max": 2, "max_body_gap": 1.2, "retry_share": 0.3},
        ),
        Stage(
            7_000_000, 450, (0.22, 0.08), PAIRED | {"Discount": 0.96},
            ONCE | {"time_lim_min": 0.8, "perturb_time_max": 8, "max_body_gap": 1.2, "retry_share": 0.3,
                    "num_envs": 256},
        ),
    ],
    "cartwheel": [
        Stage(2_000_000, 550),
        Stage(9_000_000, 650, (0.5, 0.12), LARGE_BATCH | FAR_SIGHTED, HARD_PUSHES | {"min_perturb": 200}),
    ],
    "jump": [
        Stage(7_000_000),
        Stage(8_000_000, 50, (0.45, 0.07), SECOND_TRY, {"time_lim_min": 2, "max_body_gap": 1}),
    ],
    "roll": [
        Stage(4_000_000),
        Stage(5_000_000, 100, (0.4, 0.1), LARGE_BATCH, {"time_lim_min": 1, "max_body_gap": 1, "retry_share": 0.9}),
    ],
    "punch": [
        Stage(4_000_000, 200, (0.5, 0.1), {"Discount": 0.96}, ONCE | {"time_lim_min": 1, "perturb_time_max": 3}),
    ],
    "spinkick": [Stage(6_000_000, 250)],
    "walk": [Stage(4_000_000, 330)],
    "getup_facedown": [Stage(2_000_000)],
    "getup_faceup": [Stage(2_000_000)],
    "crawl": [Stage(1_200_000)],
    "dance_a": [Stage(3_000_000)],
    "dance_b": [Stage(4_000_000)],
    "heading": [Stage(4_000_000)],
    "target": [Stage(3_000_000)],
    "strike": [Stage(5_000_000)],
}  # fmt: skip

# After those stages, a wider copy of the skill learns to recover from hard pushes, and gets less exact.
# The shipped network then learns to act as the skill while all is well, and as the copy when it is not.
RECOVERY_LAYERS = [256, 128]
RECOVERY = Stage(
    14_000_000, 1100, (0.4, 0.1),
    LARGE_BATCH | FAR_SIGHTED | {"ActorNet": RECOVERY_LAYERS, "CriticNet": RECOVERY_LAYERS, "TargetKL": 0.12},
    {"start_perturb_share": 0.85, "min_perturb": 100, "max_body_gap": 1.5, "retry_share": 0, "time_lim_min": 2.5},
)  # fmt: skip
RECOVERIES = {
    "run": RECOVERY,
    "backflip": RECOVERY,
    "spinkick": RECOVERY._replace(samples=28_000_000),
}
# As the copy takes care of pushes, the exact skill may first train on with mild ones.
POLISHES = {
    "run": Stage(5_000_000, 200, (0.15, 0.06), PAIRED, {"time_lim_min": 2, "retry_share": 0.8, "num_envs": 256}),
}  # fmt: skip
MERGED_SAMPLES = 2_000_000
MERGING = {
    "start_perturb_share": 0, "min_perturb": 300, "perturb_time_min": 0.7, "perturb_time_max": 4,
    "time_lim_min": 5, "time_lim_max": 5, "retry_share": 0.5,
}  # fmt: skip


def _noise(first: float, last: float) -> dict[str, Any]:
    return {"ExpParamsBeg": {"Rate": 1, "Noise": first}, "ExpParamsEnd": {"Rate": 1, "Noise": last}}


SCRATCH = {"Base": "ppo_fast.txt", "MaxBatchGrowth": 4, "TestEpisodes": 0, **_noise(0.55, 0.1)}
TEACHER = {
    "Base": "fine_tuning.txt", "BatchSize": 4096, "TestEpisodes": 0, **_noise(0.3, 0.15),
    "Arguments": {
        "reward_weights": REWARD_WEIGHTS, "fidelity_weights": [0] * len(FIDELITY_TERMS),
        "enable_char_contact_fall": True, "retry_share": 0.8, "max_body_gap": 0.9,
    },
}  # fmt: skip
# Its discount is the teacher's, whose values its critic learns.
STUDENT = {
    "Base": "ppo_fast.txt", "Discount": 0.96, "TDLambda": 0.85,
    "ActorStepsize": 0.0001, "CriticStepsize": 0.0007, "TargetKL": 0.08,
    "BatchSize": 4096, "MiniBatchSize": 512, "MaxBatchGrowth": 2, "TestEpisodes": 0, **_noise(0.22, 0.07),
    "Arguments": {"max_body_gap": 1.5},
}  # fmt: skip


def stage_agent(stage: Stage, usual: dict[str, Any]) -> dict[str, Any]:
    return usual | (_noise(*stage.noise) if stage.noise else {}) | (stage.agent or {})


def task_flags(stage: Stage) -> dict[str, Any]:
    """Pushes like those of the push test, and a last pose that must be held."""
    flags = {
        "enable_rand_perturbs": True, "perturb_part_ids": [0], "min_perturb": 0, "max_perturb": stage.push,
        "perturb_time_min": 0.5, "perturb_time_max": 6, "min_pertrub_duration": 0.2, "max_perturb_duration": 0.2,
        "hold_end_frame": 2, "reward_clip_end": False, **(stage.flags or {}),
    }  # fmt: skip
    if "time_lim_min" in flags:  # All its episodes have that length.
        flags |= {"time_lim_max": flags["time_lim_min"], "timer_type": "uniform"}
    return flags
