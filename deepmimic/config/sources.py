"""The layers of arguments that a request is made of, and how they are put together.

From weakest to strongest: defaults, the agent file's `Arguments`, the argument file, the recipe,
the command line. A resumed run's saved settings take the place of all but the command line.
"""

from typing import Any

from deepmimic.config.schema import (
    AMP_SCENES,
    BUDGET_KEYS,
    IGNORED_KEYS,
    TASK_KEYS,
    UNSAVED_KEYS,
    Settings,
)
from deepmimic.env.tasks.goals.settings import GoalSettings
from deepmimic.models.model_file import Model
from deepmimic.util.arguments import Arguments, from_values, read_argument_file
from deepmimic.util.errors import InputError
from deepmimic.util.options import check_keys, keys_of, read_options

KNOWN_KEYS = (*keys_of(Settings), *IGNORED_KEYS, "character_file")


def only(arguments: Arguments, *keys: str) -> Arguments:
    return {key: argument for key, argument in arguments.items() if key in keys}


def without(arguments: Arguments, *keys: str) -> Arguments:
    return {key: argument for key, argument in arguments.items() if key not in keys}


def peek(arguments: Arguments, key: str) -> Any:
    return getattr(read_options(Settings, only(arguments, key)), key)


def checked(arguments: Arguments) -> Arguments:
    peek(arguments, "scene")  # A scene that we lack explains unknown keys better than they do.
    check_keys(arguments, KNOWN_KEYS)
    alias = (
        {"character_files": arguments["character_file"]} if "character_file" in arguments else {}
    )
    return alias | arguments


def stack(*layers: Arguments) -> Arguments:
    """Later layers win. A budget of either kind replaces any earlier budget."""
    stacked: Arguments = {}
    for layer in layers:
        stacked = (without(stacked, *BUDGET_KEYS) if only(layer, *BUDGET_KEYS) else stacked) | layer
    return stacked


def argument_file(command: Arguments) -> Arguments:
    path = peek(checked(command), "arg_file")
    return checked(read_argument_file(path)) if path else {}


def saved_in(model: Model) -> Arguments:
    return without(from_values(model.settings, str(model.path), model.path), *UNSAVED_KEYS)


def task_of(model: Model | None, written: Arguments) -> Arguments:
    """The model's own task, if the user named no other."""
    if not model or "env" in written:
        return {}
    # A policy needs its goal and its scene whatever the clip.
    keys = ("scene", *keys_of(GoalSettings)) if "motion_file" in written else TASK_KEYS
    saved = without(only(saved_in(model), *keys), *written)
    for key in only(saved, "env", "goal"):
        if ":" in (name := str(model.settings[key])):
            # A file from someone else must not choose what gets imported.
            raise InputError(
                f"{model.path}: its {key} is in a module. To import that, give --{key} {name}"
            )
    return saved


def scene_defaults(arguments: Arguments) -> Arguments:
    """What an AMP scene brings: its goal, and the codings nearest to the original's."""
    if (scene := peek(arguments, "scene")) not in AMP_SCENES:
        return {}
    values = {
        "goal": AMP_SCENES[scene],
        "observation_coding": "bodies-v1",
        "action_coding": "vector-v1",
    }
    return from_values(values, f"--scene {scene}")
