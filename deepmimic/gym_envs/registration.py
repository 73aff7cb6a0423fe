"""The environment ids, for both Gym and Gymnasium."""

import contextlib
import io
from typing import Any

import gymnasium

# Gym prints a notice about its own age when it is imported.
with contextlib.redirect_stderr(io.StringIO()):
    import gym

SKILLS = (
    "walk", "run", "jump", "crawl", "roll", "kick", "punch", "spin", "spinkick", "cartwheel",
    "backflip", "dance_a", "dance_b", "getup_faceup", "getup_facedown",
)  # fmt: skip
COURSES = ("obstacles", "gaps", "beam", "stairs")


def _register(name: str, maker: str, steps: int | None = None, **arguments: str) -> None:
    shared: dict[str, Any] = {
        "max_episode_steps": steps,
        "reward_threshold": steps,
        "kwargs": arguments,
    }
    batch = "deepmimic.gym_envs.vector_env:DeepMimicVectorEnv" if maker == "DeepMimicEnv" else None
    gymnasium.register(
        name, f"deepmimic.gym_envs.gymnasium_env:{maker}", vector_entry_point=batch, **shared
    )
    # Gym's passive checker uses np.bool8, which NumPy 2 lacks.
    gym.register(name, f"deepmimic.gym_envs.gym_env:{maker}", disable_env_checker=True, **shared)


def register_environments() -> None:
    _register("DeepMimic-v0", "DeepMimicEnv")
    gymnasium.register(
        "DeepMimicReach-v0", "deepmimic.gym_envs.reach:ReachEnv", max_episode_steps=50
    )
    for skill in (*SKILLS, "heading", "target", "strike", *COURSES, "throw"):
        name = skill.title().replace("_", "")
        _register(
            f"DeepMimic{name}-v0", "DeepMimicEnv", arg_file=f"train_humanoid3d_{skill}_args.txt"
        )
    for skill in ("walk", "backflip"):
        name = f"HumanoidDeepMimic{skill.title()}BulletEnv-v1"
        _register(name, "ClassicEnv", 2000, arg_file=f"run_humanoid3d_{skill}_args.txt")
