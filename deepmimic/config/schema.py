"""Every key of an argument file. The defaults are the stock ones; agent files may bring others."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deepmimic.env.tasks.actions import ACTION_CODINGS
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.env.tasks.observations import OBSERVATION_CODINGS
from deepmimic.env.tasks.reward import REWARD_TERMS, REWARD_WEIGHTS
from deepmimic.util.arguments import Argument
from deepmimic.util.errors import InputError, brief
from deepmimic.util.options import (
    boolean,
    choice,
    destination,
    existing,
    keys_of,
    number,
    option,
    several,
    text,
)
from deepmimic.util.resources import portable_name, search
from deepmimic.util.watchdog import DEFAULT_TIMEOUT

_SECONDS = number(0.001)


# With the goal that each implies.
AMP_SCENES = {"imitate_amp": None, "heading_amp": "heading", "target_amp": "target"}
SCENES = ("imitate", *AMP_SCENES, "kin_char")


def _scene(argument: Argument) -> str:
    if (name := text(argument).lower()) not in SCENES:
        raise InputError(
            f"{argument.place}: --scene {brief(name)} is not a scene here. Choose from {', '.join(SCENES)}."
        )
    return name


def _controller(argument: Argument) -> Path | None:
    """The stock argument files name one that `pybullet_data` lacks. The humanoid has its gains."""
    name = text(argument)
    stock = re.search(r"humanoid3d\w*_ctrl\.txt$", name) and not search(
        name, "characters", argument.file
    )
    return None if stock else existing("characters")(argument)


@dataclass(frozen=True)
class Settings(GoalSettings):
    arg_file: Path | None = option(
        None, existing("args"), "file of further keys; the command line wins"
    )
    scene: str = option("imitate", _scene, f"{', '.join(SCENES)}; the last plays a clip alone")
    motion_file: Path | None = option(
        None, existing("motions"), "clip, BVH file, clip list or folder of clips"
    )
    character_files: Path | None = option(
        None, existing("characters"), "character (default: the humanoid)"
    )
    char_ctrl_files: Path | None = option(
        None, _controller, "its gains (default: the character's own)"
    )
    model_files: Path | None = option(None, existing("policies"), "policy to replay or fine-tune")
    env: str | None = option(None, text, "a Gymnasium id, or module:id, in place of a clip")

    agent_files: Path | None = option(
        None, existing("agents"), "agent file (default: the fast recipe, or ppo.txt with --env)"
    )
    engine: str = option(
        "pybullet", choice(["pybullet", "vector"]), "pybullet, or vector for much faster training"
    )
    recipe: str | None = option(
        None, choice(["fast"]), "fast: our agent, codings and episode limits"
    )
    train_agents: bool = option(True, boolean, "false marks a file as being for replay")
    max_samples: int | None = option(None, number(1, 1e15, True), "stop after this many samples")
    max_time: float | None = option(
        None, number(0.001, 1e9), "stop this many seconds after the command starts"
    )
    rand_seed: int = option(0, number(0, 2**53, True), "seed (0)")
    num_workers: int = option(1, number(1, 4096, True), "MPI processes (1)")
    num_envs: int | None = option(None, number(1, 65536, True), "environments over all workers")
    device: str = option(
        "cpu",
        choice(["cpu", "gpu", "cuda"]),
        "where the learner runs: cpu, or gpu (also written cuda)",
    )
    mpi_args: str = option("", text, 'more for mpiexec, as in --mpi_args="-f hosts"')
    rank_timeout: float = option(
        DEFAULT_TIMEOUT,
        number(1, 1e9),
        "seconds that a rank waits for the others before the job fails (900)",
    )
    output_path: Path = option(Path("output"), destination, "folder for logs and models (output)")
    int_output_path: Path | None = option(None, destination, "folder for numbered models")
    resume: bool = option(False, boolean, "continue the run in the output folder")

    observation_coding: str = option(
        "classic-v1", choice(OBSERVATION_CODINGS), ", ".join(OBSERVATION_CODINGS)
    )
    action_coding: str = option("classic-v1", choice(ACTION_CODINGS), ", ".join(ACTION_CODINGS))
    reward_weights: tuple[float, ...] = option(
        REWARD_WEIGHTS, several(number(0, 1e6)), "of " + ", ".join(REWARD_TERMS)
    )
    sync_char_root_pos: bool = option(
        True, boolean, "move the clip to the character at each cycle (true)"
    )
    sync_char_root_rot: bool = option(
        False, boolean, "turn the clip to the character at each cycle (false)"
    )

    fall_contact_bodies: tuple[int, ...] | None = option(
        None,
        several(number(whole=True)),
        "bodies that must not touch the ground (those that the clip keeps off it)",
    )
    enable_char_contact_fall: bool = option(True, boolean, "false permits all ground contact")
    enable_root_rot_fail: bool = option(
        False, boolean, "a root 90 degrees off the clip's is a fall (false)"
    )
    enable_rand_rot_reset: bool = option(
        False, boolean, "start episodes at a random heading (false)"
    )
    max_body_gap: float = option(
        math.inf, number(0.001), "metres from the clip that end a training episode"
    )
    retry_share: float = option(
        0.0, number(0, 0.99), "share of early falls that start again from the same place"
    )
    hold_end_frame: float = option(
        0.0, number(0, 1e6), "seconds to hold the end of a clip that does not loop"
    )
    time_lim_min: float | None = option(
        None, _SECONDS, "shortest episode limit at the start, in seconds"
    )
    time_lim_max: float | None = option(None, _SECONDS, "longest episode limit at the start")
    time_lim_exp: float | None = option(None, _SECONDS, "mean extra length under --timer_type exp")
    time_end_lim_min: float | None = option(None, _SECONDS, "the same three, after annealing")
    time_end_lim_max: float | None = option(None, _SECONDS, "also the length of a test episode")
    time_end_lim_exp: float | None = option(None, _SECONDS, "")
    anneal_samples: int = option(
        0, number(0, 1e15, True), "samples over which limits move (0: the budget)"
    )
    timer_type: str = option("uniform", choice(["uniform", "exp"]), "uniform or exp")

    enable_rand_perturbs: bool = option(
        False, boolean, "push the character at random in training (false)"
    )
    perturb_time_min: float = option(2.0, number(0, 1e6), "least seconds between pushes (2)")
    perturb_time_max: float = option(4.0, number(0, 1e6), "most seconds between pushes (4)")
    min_perturb: float = option(50.0, number(0, 1e6), "least force in newtons (50)")
    max_perturb: float = option(100.0, number(0, 1e6), "most force (100)")
    min_pertrub_duration: float = option(
        0.1, number(0, 1e6), "shortest push in seconds, as the original spells it (0.1)"
    )
    max_perturb_duration: float = option(0.5, number(0, 1e6), "longest push (0.5)")
    perturb_part_ids: tuple[int, ...] = option(
        (), several(number(whole=True)), "bodies that get pushed (all)"
    )

    def saved(self) -> dict[str, Any]:
        """JSON values that give these settings again, from any folder."""
        values = {
            key: getattr(self, key)
            for key in (RUN_KEYS if self.env else keys_of(Settings))
            if key not in UNSAVED_KEYS
        }
        return {key: _to_json(value) for key, value in values.items() if value is not None}


def _to_json(value: Any) -> Any:
    if isinstance(value, Path):
        return portable_name(value.absolute())
    return "inf" if value == math.inf else value


UNSAVED_KEYS = ("arg_file", "recipe", "mpi_args", "output_path", "resume", "agent_files", "device")
# The keys that mean something with --env. The rest describe the imitation task.
RUN_KEYS = (
    "arg_file", "env", "model_files", "agent_files", "train_agents", "max_samples", "max_time", "rand_seed",
    "num_workers", "num_envs", "device", "mpi_args", "rank_timeout",
    "output_path", "int_output_path", "resume",
)  # fmt: skip
BUDGET_KEYS = ("max_samples", "max_time")
CODING_KEYS = ("observation_coding", "action_coding")
TIME_LIMIT_KEYS = (*(key for key in keys_of(Settings) if key.startswith("time")), "anneal_samples")
# What a policy needs to be replayed in the task that it learned.
TASK_KEYS = (
    *keys_of(GoalSettings), "scene", "env",
    "motion_file", "character_files", "char_ctrl_files", "sync_char_root_pos", "sync_char_root_rot",
    "fall_contact_bodies", "enable_char_contact_fall", "enable_root_rot_fail",
)  # fmt: skip
# Stock keys that mean nothing here: the physics, the terrain and the controller type are fixed.
IGNORED_KEYS = (
    "num_update_substeps", "num_sim_substeps", "world_scale", "gravity", "ball_radius",
    "terrain_file", "terrain_blend", "char_types", "char_ctrls", "kin_ctrl",
    "enable_char_soft_contact", "enable_fall_end", "enable_rand_char_placement", "enable_draw",
    "state_file", "state_files", "char_init_pos_xs", "cam_track_mode",
    "tar_fail_dist", "enable_test_time_warp", "enable_amp_obs_local_root",
)  # fmt: skip
