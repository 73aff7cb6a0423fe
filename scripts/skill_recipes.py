"""How each shipped policy but the general one is trained: budgets, pushes and agent settings."""

from typing import Any, NamedTuple

from deepmimic.env.tasks.fidelity import FIDELITY_TERMS
from deepmimic.env.tasks.reward import REWARD_WEIGHTS


class Recipe(NamedTuple):
    samples: int
    push: float = 100  # The largest in training, in newtons.
    # For fine-tuning the general policy on the clip, to teach the skill's network. 0 starts from scratch.
    teacher_samples: int = 0
    width: int = 256  # Of a taught actor's first layer.


DISTILLED_SAMPLES = 400_000
RECIPES = {
    "run": Recipe(6_000_000, 200),
    "spinkick": Recipe(6_000_000, 250),
    "getup_facedown": Recipe(2_000_000),
    # The benchmarks time the default recipe on this one, so it has that recipe's networks.
    "walk": Recipe(4_000_000, 330, 600_000, 128),
    "cartwheel": Recipe(2_000_000, 550, 1_200_000),
    "backflip": Recipe(9_000_000, 200),
    "getup_faceup": Recipe(2_000_000),
    "roll": Recipe(4_000_000),
    "crawl": Recipe(1_200_000),
    "dance_a": Recipe(3_000_000),
    "dance_b": Recipe(4_000_000),
    "jump": Recipe(7_000_000),
    "heading": Recipe(4_000_000),
}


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


def task_flags(recipe: Recipe) -> dict[str, Any]:
    """Pushes like those of the push test, and a last pose that must be held."""
    return {
        "enable_rand_perturbs": True, "perturb_part_ids": [0], "min_perturb": 0, "max_perturb": recipe.push,
        "perturb_time_min": 0.5, "perturb_time_max": 6, "min_pertrub_duration": 0.2, "max_perturb_duration": 0.2,
        "hold_end_frame": 2, "reward_clip_end": False,
    }  # fmt: skip
