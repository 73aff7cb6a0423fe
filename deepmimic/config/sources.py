"""Each source of settings, as arguments. `resolve` puts them in order."""

from collections.abc import Collection
from typing import Any

from deepmimic.agents.registry import agent_settings, load_agent_settings
from deepmimic.agents.settings.common import AgentSettings
from deepmimic.config.schema import IGNORED_KEYS, KEYS, marked
from deepmimic.env.tasks.settings import AMP_SCENES
from deepmimic.models.migrations import lift_run_settings
from deepmimic.models.model_file import SavedModel, load_model
from deepmimic.models.run_folder import is_run_settings
from deepmimic.util.arguments import Arguments, from_values, read_argument_file, without
from deepmimic.util.errors import InputError
from deepmimic.util.options import Mark, check_keys, read_value
from deepmimic.util.resources import BULLET_DATA

STOCK_AGENT = "data/agents/ct_agent_humanoid_ppo.txt"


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
    arguments = lift_run_settings(arguments, path.parent)
    try:
        return arguments, load_model(path.parent)
    except InputError:  # Its settings are of use without it.
        return arguments, None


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


def agent_of(model: SavedModel) -> AgentSettings:
    if model.agent is None:
        return load_agent_settings(BULLET_DATA / STOCK_AGENT)
    return agent_settings(model.agent, str(model.path))


def from_agent(agent: AgentSettings) -> Arguments:
    return checked(from_values(agent.arguments, f"{agent.place}, Arguments"))


def same_codings(model: SavedModel, arguments: Arguments) -> bool:
    return all(
        value_of(arguments, key) == model.settings[key]
        for key in marked(Mark.CODING)
        if key in model.settings
    )
