"""`Config`, and the keys that belong to no part below it. The defaults are the stock ones."""

import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from deepmimic.agents.settings.common import AgentSettings
from deepmimic.anim.character import Character
from deepmimic.anim.characters.robot_names import find_character
from deepmimic.anim.formats.choice import Choice
from deepmimic.config.gait_settings import GaitSettings
from deepmimic.env.tasks.company import CompanySettings
from deepmimic.env.tasks.episodes import EpisodeSettings
from deepmimic.env.tasks.goals.settings import VELOCITY, GoalSettings
from deepmimic.env.tasks.mixture_settings import MixtureSettings
from deepmimic.env.tasks.pushes import PushSettings
from deepmimic.env.tasks.random_settings import RandomSettings
from deepmimic.env.tasks.settings import TaskSettings
from deepmimic.env.tasks.terrain import TerrainSettings
from deepmimic.models.model_file import SavedModel
from deepmimic.physics.engines.registry import ENGINES, JUDGE
from deepmimic.physics.rates import Physics
from deepmimic.util.arguments import Argument, Arguments
from deepmimic.util.options import (
    STORED,
    Group,
    Mark,
    boolean,
    choice,
    destination,
    existing,
    fields_of,
    is_stored,
    number,
    option,
    text,
)
from deepmimic.util.resources import search
from deepmimic.util.watchdog import DEFAULT_TIMEOUT

_ANY = Mark.ANY_ENV


def _motion(argument: Argument) -> Path | None:
    return STORED if is_stored(argument) else existing("motions")(argument)


def _character(argument: Argument) -> Path | None:
    if (name := text(argument)).lower() == "none":
        return None
    return STORED if is_stored(argument) else find_character(name, argument.file, argument.place)


def _controller(argument: Argument) -> Path | None:
    """The stock argument files name one that `pybullet_data` lacks. The humanoid has its gains."""
    name = text(argument)
    stock = re.search(r"humanoid3d\w*_ctrl\.txt$", name) and not search(
        name, "characters", argument.file
    )
    return None if stock else existing("characters")(argument)


@dataclass(frozen=True)
class SourceSettings(Group):
    """Where the other settings come from."""

    HEADING = "Where settings come from"

    arg_file: Path | None = option(
        None,
        existing("args"),
        "A text file of further flags. Those on the command line win.",
        _ANY,
        Mark.UNSAVED,
        Mark.REPLAY,
    )
    model_files: Path | None = option(
        None,
        existing("policies"),
        "A trained policy: a model file or a run's folder.",
        _ANY,
        Mark.REPLAY,
    )
    agent_files: Path | None = option(
        None,
        existing("agents"),
        "A file with the learning algorithm's settings (default: the fast recipe's, or ppo.txt with --env).",
        _ANY,
        Mark.UNSAVED,
    )
    recipe: str | None = option(
        None,
        choice(["fast", "general"]),
        "general fine-tunes the general policy, and fast learns from scratch with our settings.",
        Mark.UNSAVED,
    )
    resume: bool = option(
        False, boolean, "Go on with the run in the output folder.", _ANY, Mark.UNSAVED
    )
    train_agents: bool = option(
        True,
        boolean,
        "false marks an argument file as one to replay and not to train.",
        _ANY,
        Mark.REPLAY,
    )


@dataclass(frozen=True)
class InputSettings(Choice):
    HEADING = "The motion and the character"

    motion_file: Path | None = option(
        None,
        _motion,
        "The motion: a clip, an animation file, a list of clips or a folder of them.",
        Mark.TASK,
    )
    character_files: Path | None = option(
        None,
        _character,
        "The character: a rig, a character file or a robot's name (default: the stock humanoid).",
        Mark.TASK,
    )
    char_ctrl_files: Path | None = option(
        None,
        _controller,
        "A file with the gains of the character's motors (default: the character's own).",
        Mark.TASK,
    )
    env: str | None = option(
        None,
        text,
        "A Gymnasium environment to use in place of a motion, as ID or MODULE:ID.",
        _ANY,
        Mark.TASK,
        Mark.TRUSTED,
    )


@dataclass(frozen=True)
class RunSettings(Group):
    HEADING = "Workers and the run"

    engine: str = option(
        JUDGE,
        choice(ENGINES),
        "The physics: pybullet, mujoco, or vector, which trains much faster (default: pybullet).",
        Mark.REPLAY,
    )
    max_samples: int | None = option(
        None,
        number(1, 1e15, True),
        "Stop after this many samples. A sample is one action of one character.",
        _ANY,
        Mark.BUDGET,
    )
    max_time: float | None = option(
        None,
        number(0.001, 1e9),
        "Stop this many seconds after the command starts.",
        _ANY,
        Mark.BUDGET,
    )
    rand_seed: int = option(
        0, number(0, 2**53, True), "The seed of all random choices (default: 0).", _ANY, Mark.REPLAY
    )
    num_workers: int = option(
        1,
        number(1, 4096, True),
        "How many processes train together. Use one for each core (default: 1).",
        _ANY,
    )
    num_envs: int | None = option(
        None,
        number(1, 65536, True),
        "How many characters are simulated at once, over all workers.",
        _ANY,
    )
    device: str = option(
        "cpu",
        choice(["cpu", "gpu", "cuda"]),
        "Where the networks learn: cpu, or gpu, which may be written cuda (default: cpu).",
        _ANY,
    )
    mpi_args: str = option(
        "",
        text,
        'More arguments for mpiexec, as in --mpi_args="-f hosts".',
        _ANY,
        Mark.UNSAVED,
        Mark.TRUSTED,
    )
    rank_timeout: float = option(
        DEFAULT_TIMEOUT,
        number(1, 1e9),
        "Seconds that a worker waits for the others before the job fails (default: 900).",
        _ANY,
    )
    output_path: Path = option(
        Path("output"),
        destination,
        "The folder for the logs and models (default: output).",
        _ANY,
        Mark.UNSAVED,
        Mark.TRUSTED,
    )
    int_output_path: Path | None = option(
        None, destination, "A folder that gets a numbered model at each test.", _ANY, Mark.TRUSTED
    )


class Purpose(Enum):
    """It only chooses which sources of settings are present."""

    TRAIN = "training"
    RESUME = "resuming"
    REPLAY = "replaying"
    ENVIRONMENT = "making an environment"


GROUPS: dict[str, type[Group]] = {
    "sources": SourceSettings, "inputs": InputSettings, "run": RunSettings, "task": TaskSettings,
    "episodes": EpisodeSettings, "pushes": PushSettings, "goal": GoalSettings, "randomness": RandomSettings,
    "ground": TerrainSettings, "company": CompanySettings, "mixture": MixtureSettings,
    "gait": GaitSettings,
}  # fmt: skip
KEYS = fields_of(*GROUPS.values())
# Stock keys for what is fixed here.
IGNORED_KEYS = (
    "num_update_substeps", "num_sim_substeps", "world_scale", "gravity", "ball_radius",
    "terrain_file", "terrain_blend", "char_types", "char_ctrls", "kin_ctrl",
    "enable_char_soft_contact", "enable_fall_end", "enable_rand_char_placement", "enable_draw",
    "state_file", "state_files", "char_init_pos_xs", "cam_track_mode",
    "tar_fail_dist", "enable_test_time_warp", "enable_amp_obs_local_root",
)  # fmt: skip


def marked(*marks: Mark) -> list[str]:
    """The keys that carry any of the marks."""
    return [key for key, field in KEYS.items() if set(marks) & set(field.metadata["marks"])]


@dataclass(frozen=True)
class Config:
    """Made by `resolve`. A part is given its own group, never the whole."""

    purpose: Purpose
    arguments: Arguments  # The words that the groups were read from.
    remembered: dict[str, Path]  # Files that are named again on saving, but are not read.
    agent: AgentSettings | None
    model: SavedModel | None
    stored: SavedModel | None  # Whose copies stand in for files that are gone.
    character: Character | None  # None with --env.
    physics: Physics
    sources: SourceSettings
    inputs: InputSettings
    run: RunSettings
    task: TaskSettings
    episodes: EpisodeSettings
    pushes: PushSettings
    goal: GoalSettings
    randomness: RandomSettings
    company: CompanySettings
    ground: TerrainSettings
    mixture: MixtureSettings
    gait: GaitSettings

    @property
    def has_leads(self) -> bool:
        """A goal needs its clips to go on, and a partner needs them to keep their timing."""
        is_robot = self.character and self.character.has_only_hinges
        wanted = self.task.leads and self.task.follows_clip and is_robot
        return bool(wanted and not (self.goal.goal or self.company.partner))

    @property
    def has_velocity_goal(self) -> bool:
        return (self.goal.goal or "").lower() == VELOCITY

    def values(self) -> dict[str, Any]:
        """Of the keys that a run saves."""
        kept = set(marked(Mark.ANY_ENV) if self.inputs.env else KEYS) - set(marked(Mark.UNSAVED))
        values = {key: value for name in GROUPS for key, value in vars(getattr(self, name)).items()}
        values = {key: value for key, value in values.items() if key in kept} | self.remembered
        return {key: value for key, value in values.items() if value is not None}
