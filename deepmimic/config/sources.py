"""Each source of settings, as arguments. `resolve` puts them in order."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from deepmimic.agents.registry import agent_settings, load_agent_settings
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.agents.settings.files import (
    AMP_AGENT,
    FAST_AGENT,
    FINE_TUNING_AGENT,
    GYM_AGENT,
    ROBOT_AGENT,
    STOCK_AGENT,
    TERRAIN_AGENT,
)
from deepmimic.anim.formats.choice import Choice
from deepmimic.config.saving import OUTPUT, has_moved, relocated, saved_in, was_trained_on
from deepmimic.config.schema import IGNORED_KEYS, KEYS, marked
from deepmimic.env.tasks.settings import AMP_SCENES
from deepmimic.models.model_file import SavedModel, load_model
from deepmimic.models.run_folder import is_run_settings
from deepmimic.runtime.inputs.observations import GENERAL_CODING
from deepmimic.util.arguments import Arguments, from_values, only, read_argument_file, without
from deepmimic.util.errors import InputError
from deepmimic.util.options import STORED, Mark, check_keys, read_value
from deepmimic.util.resources import BULLET_DATA, DATA


def value_of(arguments: Arguments, key: str) -> Any:
    """One of the keys that choose what the other sources are."""
    field = KEYS[key]
    return (
        read_value(key, arguments[key], field.metadata["reader"])
        if key in arguments
        else field.default
    )


def checked(arguments: Arguments, own: Collection[str] = ()) -> Arguments:
    """Refuses unknown keys. `own` are those of a command, which are left out."""
    value_of(arguments, "scene")  # A scene that we lack explains unknown keys better than they do.
    check_keys(arguments, [*own, *KEYS], [*IGNORED_KEYS, "character_file"])
    alias = (
        {"character_files": arguments["character_file"]} if "character_file" in arguments else {}
    )
    return without(alias | arguments, [*own, "character_file"])


def from_file(command: Arguments) -> tuple[Arguments, SavedModel | None]:
    """The argument file's and, if that is a run's own, the run's model."""
    if not (path := value_of(command, "arg_file")):
        return {}, None
    arguments = checked(read_argument_file(path))
    if not is_run_settings(path):
        return arguments, None
    try:
        return relocated(arguments, path.parent), load_model(path.parent)
    except InputError:  # Its settings are of use without it.
        return relocated(arguments, path.parent), None


def from_scene(arguments: Arguments) -> Arguments:
    """What an AMP scene brings: its goal, and the codings nearest to the original's."""
    if (scene := value_of(arguments, "scene")) not in AMP_SCENES:
        return {}
    values = {
        "goal": AMP_SCENES[scene],
        "observation_coding": "bodies-v1",
        "action_coding": "vector-v1",
    }
    return from_values(values, f"--scene {scene}")


def from_model(model: SavedModel, written: Arguments, new_clip: bool) -> Arguments:
    """The model's own task, as far as the user has written no other."""
    if "env" in written:
        return {}
    keys = marked(Mark.TASK) if new_clip else marked(Mark.TASK, Mark.CLIP)
    saved = without(only(saved_in(model), keys), written)
    if "motion_file" in written:
        named, saved = value_of(written, "motion_file"), without(saved, ["env"])
        if only(saved, Choice._fields) and not (
            named == STORED or (named and was_trained_on(model, named))
        ):
            saved = without(saved, Choice._fields)  # They describe another file.
    for key in only(saved, marked(Mark.TRUSTED)):
        if ":" in (name := str(model.settings[key])):
            raise InputError(
                f"{model.path}: its {key} is in a module. To import that, give --{key} {name}"
            )
    return saved


def from_checkpoint(model: SavedModel, command: Arguments, notices: list[str]) -> Arguments:
    """All the settings of a run that goes on."""
    assert model.path
    if not model.training:
        raise InputError(
            f"{model.path}: holds a policy but no training state. Use --model_files to fine-tune it."
        )
    folder = model.path.parent
    saved = relocated(saved_in(model), folder)
    if value_of(saved | command, "engine") != value_of(saved, "engine"):
        saved = without(saved, ["num_envs"])  # What suits one engine would swamp the other.
    numbered = without(saved, command).get("int_output_path")
    if numbered and not "".join(numbered.words).startswith(OUTPUT) and has_moved(model, folder):
        saved["int_output_path"] = replace(numbered, words=[f"{OUTPUT}/intermediate"])
        notices.append(
            f"The run has been moved or copied, so its numbered models now go to {folder / 'intermediate'}."
        )
    return saved


def agent_of(model: SavedModel) -> AgentSettings:
    if model.agent is None:
        return load_agent_settings(BULLET_DATA / STOCK_AGENT)
    return agent_settings(model.agent, str(model.path))


def from_agent(agent: AgentSettings) -> Arguments:
    return checked(from_values(agent.arguments, f"{agent.place}, Arguments"))


def recipe_for(arguments: Arguments, robot: bool, course: bool) -> AgentSettings:
    if value_of(arguments, "recipe") == "general":
        return load_agent_settings(DATA / FINE_TUNING_AGENT)
    usual = TERRAIN_AGENT if course else FAST_AGENT
    usual = ROBOT_AGENT if robot else usual
    return load_agent_settings(DATA / (AMP_AGENT if from_scene(arguments) else usual))


def same_codings(model: SavedModel, arguments: Arguments) -> bool:
    return all(
        value_of(arguments, key) == model.settings[key]
        for key in marked(Mark.CODING)
        if key in model.settings
    )


def choose_agent(
    written: Arguments, saved: Arguments, model: SavedModel | None, robot: bool, course: bool
) -> tuple[AgentSettings, Arguments]:
    """The agent of a new run, and the settings that it brings."""
    path, in_gym = value_of(written, "agent_files"), "env" in saved | written
    if path or in_gym:
        agent = load_agent_settings(path or DATA / GYM_AGENT)
    else:
        agent = recipe_for(saved | written if "recipe" in written else written, robot, course)
    brought = from_agent(agent)
    if model and not path and "recipe" not in written:
        # The recipe's noise and step sizes only suit its own codings and kind of policy.
        suits = (
            not model.agent
            if in_gym
            else same_codings(model, brought) and model.policy.output == "linear"
        )
        if model.settings.get("observation_coding") == GENERAL_CODING:
            agent = load_agent_settings(DATA / FINE_TUNING_AGENT)
            brought = from_agent(agent) | only(saved_in(model), marked(Mark.CODING))
        elif not suits:
            agent = agent_of(model)
            brought = without(from_agent(agent), marked(Mark.TRUSTED)) | only(
                saved_in(model), marked(Mark.CODING)
            )
    return agent, only(brought, marked(Mark.ANY_ENV)) if in_gym else brought
