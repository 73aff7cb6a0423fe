"""Working out what the user asked for, from the command line and the files that it names.

From weakest to strongest: defaults, the agent file's `Arguments`, the argument file, the recipe,
the command line. A resumed run's saved settings take the place of all but the command line.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deepmimic.agents.settings import (
    AMP_AGENT,
    FAST_AGENT,
    GYM_AGENT,
    STOCK_AGENT,
    AgentSettings,
    load_agent_settings,
)
from deepmimic.anim.capture.bvh import read_bvh
from deepmimic.anim.capture.retarget import Overrides, retarget
from deepmimic.anim.character import Character
from deepmimic.anim.character_file import HUMANOID, load_character
from deepmimic.anim.clip_files import is_capture
from deepmimic.anim.editing import frame_rate, resample
from deepmimic.anim.motion import Motion, fingerprint, load_motions
from deepmimic.env.goals.settings import GoalSettings
from deepmimic.model_file import LATEST_MODEL, Model, load_model
from deepmimic.records import ACTIONS_PER_SECOND
from deepmimic.settings import (
    AMP_SCENES,
    BUDGET_KEYS,
    CODING_KEYS,
    IGNORED_KEYS,
    RUN_KEYS,
    TASK_KEYS,
    TIME_LIMIT_KEYS,
    Settings,
)
from deepmimic.util.arguments import Arguments, from_values, read_argument_file
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields
from deepmimic.util.options import check_keys, keys_of, read_options
from deepmimic.util.resources import BULLET_DATA, DATA

KNOWN_KEYS = (*keys_of(Settings), *IGNORED_KEYS, "character_file")


@dataclass
class Request:
    settings: Settings
    arguments: Arguments  # Where each setting was written, for messages.
    model: Model | None = None

    def __post_init__(self) -> None:
        for key in self.arguments if self.settings.env else ():
            if key not in RUN_KEYS:
                raise self.error(key, "is for imitating a clip, and means nothing with --env")

    def error(self, key: str, problem: str) -> InputError:
        place = f"{self.arguments[key].place}: " if key in self.arguments else ""
        return InputError(f"{place}--{key} {problem}")

    @cached_property
    def character(self) -> Character:
        return load_character(
            self.settings.character_files or DATA / HUMANOID, self.settings.char_ctrl_files
        )

    @cached_property
    def motions(self) -> list[Motion]:
        path = self.settings.motion_file
        if self.settings.env:
            raise self.error("env", "cannot be used here, where a character and a clip are needed")
        if self.imported:
            return [self.imported[0]]
        if path is None:
            raise InputError(
                "Name a clip with --motion_file, an argument file with --arg_file, or an id with --env."
            )
        return load_motions(path, self.character)

    @cached_property
    def imported(self) -> tuple[Motion, list[str]] | None:
        """A clip that has no file, being from a BVH file or inside the model, and the importer's report."""
        path = self.settings.motion_file
        if path is None:
            clip = self.model.clip if self.model else None
            if clip and clip.poses.shape[1] != self.character.pose_size:
                raise InputError(f"{clip.name}: its clip is not for {self.character.name}")
            return (clip, []) if clip else None
        if not is_capture(path):
            return None
        motion, report = retarget(read_bvh(path), self.character, Overrides())
        return resample(self.character, motion, min(frame_rate(motion), ACTIONS_PER_SECOND)), report

    def identity(self) -> dict[str, Any]:
        """What a model records so that it is never replayed on something else."""
        if self.settings.env:
            return {"env": self.settings.env.rpartition(":")[2]}
        return {
            "bodies": [body.name for body in self.character.bodies],
            "clips": fingerprint(self.motions),
            "goal": self.settings.goal and self.settings.goal.rpartition(":")[2].lower(),
        }


@dataclass(kw_only=True)
class TrainingRequest(Request):
    agent: AgentSettings
    resuming: bool = False
    # Whether --max_time counts from this command's start, not from the run's.
    fresh_clock: bool = True

    def earlier_record(self) -> dict[str, Any]:
        return self.model.record if self.model and self.resuming else {}


def _only(arguments: Arguments, *keys: str) -> Arguments:
    return {key: argument for key, argument in arguments.items() if key in keys}


def _without(arguments: Arguments, *keys: str) -> Arguments:
    return {key: argument for key, argument in arguments.items() if key not in keys}


def _peek(arguments: Arguments, key: str) -> Any:
    return getattr(read_options(Settings, _only(arguments, key)), key)


def _checked(arguments: Arguments) -> Arguments:
    _peek(arguments, "scene")  # A scene that we lack explains unknown keys better than they do.
    check_keys(arguments, KNOWN_KEYS)
    alias = (
        {"character_files": arguments["character_file"]} if "character_file" in arguments else {}
    )
    return alias | arguments


def _stack(*layers: Arguments) -> Arguments:
    """Later layers win. A budget of either kind replaces any earlier budget."""
    stacked: Arguments = {}
    for layer in layers:
        stacked = (
            _without(stacked, *BUDGET_KEYS) if _only(layer, *BUDGET_KEYS) else stacked
        ) | layer
    return stacked


def _argument_file(command: Arguments) -> Arguments:
    path = _peek(_checked(command), "arg_file")
    return _checked(read_argument_file(path)) if path else {}


def _saved(model: Model) -> Arguments:
    return from_values(model.settings, str(model.path), model.path)


def _task_of(model: Model | None, written: Arguments) -> Arguments:
    """The model's own task, if the user named no other."""
    if not model or "env" in written:
        return {}
    # A policy needs its goal and its scene whatever the clip.
    keys = ("scene", *keys_of(GoalSettings)) if "motion_file" in written else TASK_KEYS
    saved = _without(_only(_saved(model), *keys), *written)
    for key in _only(saved, "env", "goal"):
        if ":" in (name := str(model.settings[key])):
            # A file from someone else must not choose what gets imported.
            raise InputError(
                f"{model.path}: its {key} is in a module. To import that, give --{key} {name}"
            )
    return saved


def _scene_defaults(arguments: Arguments) -> Arguments:
    """What an AMP scene brings: its goal, and the codings nearest to the original's."""
    if (scene := _peek(arguments, "scene")) not in AMP_SCENES:
        return {}
    values = {
        "goal": AMP_SCENES[scene],
        "observation_coding": "bodies-v1",
        "action_coding": "vector-v1",
    }
    return from_values(values, f"--scene {scene}")


def environment_request(command: Arguments, defaults: Arguments | None = None) -> Request:
    """A task with no agent and no policy."""
    written = _stack(_argument_file(command), _checked(command))
    arguments = _without(
        _stack(_scene_defaults(written), defaults or {}, written), "model_files", "agent_files"
    )
    return Request(read_options(Settings, arguments), arguments)


def replay_request(command: Arguments) -> Request:
    """A task and a policy for it, or a clip alone under `--scene kin_char`."""
    written = _without(_stack(_argument_file(command), _checked(command)), "agent_files")
    if _peek(written, "scene") == "kin_char":
        return environment_request(command)
    path = _peek(written, "model_files")
    if path is None:
        raise InputError(
            "Name a policy with --model_files, or a run_ argument file with --arg_file."
        )
    model = load_model(path)
    codings = {} if "env" in written else _only(_saved(model), *CODING_KEYS)
    arguments = _stack(_task_of(model, written), _scene_defaults(written), written, codings)
    return Request(read_options(Settings, arguments), arguments, model)


def _agent_of(model: Model) -> AgentSettings:
    if model.agent is None:
        return load_agent_settings(BULLET_DATA / STOCK_AGENT)
    return AgentSettings(Fields(model.agent, str(model.path)))


def _brought_by(agent: AgentSettings) -> Arguments:
    return _checked(from_values(agent.arguments, f"{agent.place}, Arguments"))


def _same_codings(model: Model, arguments: Arguments) -> bool:
    return all(
        _peek(arguments, key) == model.settings[key] for key in CODING_KEYS if key in model.settings
    )


def _resumed(model: Model, command: Arguments) -> TrainingRequest:
    if not model.training:
        raise InputError(
            f"{model.path}: holds a policy but no training state. Use --model_files to fine-tune it."
        )
    saved = _saved(model)
    if _peek(saved | command, "engine") != _peek(saved, "engine"):
        saved = _without(saved, "num_envs")  # What suits one engine would swamp the other.
    arguments = _without(_stack(saved, command), "model_files")
    settings = read_options(Settings, arguments)
    agent = load_agent_settings(settings.agent_files) if settings.agent_files else _agent_of(model)
    return TrainingRequest(
        settings, arguments, model, agent=agent, resuming=True, fresh_clock="max_time" in command
    )


def _fresh(file: Arguments, command: Arguments) -> TrainingRequest:
    fast = load_agent_settings(
        DATA / (AMP_AGENT if _scene_defaults(file | command) else FAST_AGENT)
    )
    if _peek(file | command, "recipe"):
        file = _without(
            file, "agent_files", *TIME_LIMIT_KEYS, *_without(_brought_by(fast), *BUDGET_KEYS)
        )
    written = _stack(file, command)
    model_path, agent_path = _peek(written, "model_files"), _peek(written, "agent_files")
    model = load_model(model_path) if model_path else None
    written = _stack(_task_of(model, written), _only(_scene_defaults(written), "goal"), written)
    if "env" in written:
        own = model and model.agent and not agent_path
        agent = (
            _agent_of(model)
            if model and own
            else load_agent_settings(agent_path or DATA / GYM_AGENT)
        )
        arguments = _stack(_only(_brought_by(agent), *RUN_KEYS), written)
        return TrainingRequest(read_options(Settings, arguments), arguments, model, agent=agent)
    agent = load_agent_settings(agent_path) if agent_path else fast
    brought = _brought_by(agent)
    suits = not model or (_same_codings(model, brought) and model.policy.output == "linear")
    if model and not agent_path and "recipe" not in written and not suits:
        # The recipe's noise and step sizes only suit its own codings and kind of policy.
        agent = _agent_of(model)
        brought = _brought_by(agent) | _only(_saved(model), *CODING_KEYS)
    if _only(written, *TIME_LIMIT_KEYS):
        brought = _without(brought, *TIME_LIMIT_KEYS)  # They only make sense as a set.
    arguments = _stack(_scene_defaults(written), brought, written)
    return TrainingRequest(read_options(Settings, arguments), arguments, model, agent=agent)


def training_request(command: Arguments) -> TrainingRequest:
    file, command = _argument_file(command), _checked(command)
    written = file | command
    checkpoint = _peek(written, "output_path") / LATEST_MODEL
    if _peek(written, "resume") and checkpoint.exists():
        request = _resumed(load_model(checkpoint), _only(file, "output_path", "mpi_args") | command)
    elif _peek(written, "resume") and not _only(written, "motion_file", "model_files", "env"):
        raise InputError(f"{checkpoint}: there is no run to resume")
    else:
        request = _fresh(file, command)

    if request.settings.scene == "kin_char":
        raise request.error("scene", "kin_char only plays a clip. Use `deepmimic play`.")
    if not request.settings.train_agents:
        raise request.error(
            "train_agents", "is false. Use `deepmimic play`, or add --train_agents true."
        )
    if request.agent.memory_size and not request.settings.env:
        raise InputError(
            f"{request.agent.place}: MemorySize needs --env. The imitation task hides nothing."
        )
    if (
        request.model
        and not request.settings.env
        and not _same_codings(request.model, request.arguments)
    ):
        theirs, ours = (
            " and ".join(values[key] for key in CODING_KEYS)
            for values in (request.model.settings, vars(request.settings))
        )
        remedy = (
            f"--agent_files {STOCK_AGENT}"
            if request.model.agent is None
            else "the agent file that trained it, or --recipe fast"
        )
        raise InputError(
            f"{request.model.path}: uses the codings {theirs}, but this run uses {ours}. Use {remedy}."
        )
    return request
