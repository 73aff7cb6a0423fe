"""A run's settings on their way to disk and back. Names of files follow the run when it is moved."""

import contextlib
import math
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from deepmimic.anim.formats.registry import READERS
from deepmimic.config.schema import STORED, marked
from deepmimic.models.model_file import Model
from deepmimic.models.run_folder import AGENT, SETTINGS, is_run_settings, location
from deepmimic.util.arguments import (
    Argument,
    Arguments,
    from_values,
    only,
    read_argument_file,
    without,
)
from deepmimic.util.errors import InputError
from deepmimic.util.options import Mark
from deepmimic.util.protection import protect
from deepmimic.util.resources import HERE, expanded, portable_name, search

OUTPUT = "{output}"  # The run's folder, in `int_output_path`.
_FILE_KINDS = {
    "motion_file": "motions",
    "character_files": "characters",
    "char_ctrl_files": "characters",
}


def _inside(path: Path, run: Path) -> str | None:
    path, run = path.resolve(), run.resolve()
    return f"{OUTPUT}/{path.relative_to(run)}" if path.is_relative_to(run) else None


def to_json(values: Mapping[str, Any], run: Path, folder: Path) -> dict[str, Any]:
    """`Config.values` of the run in the folder `run`, for a file in `folder`."""

    def plain(key: str, value: Any) -> Any:
        if not isinstance(value, Path) or value == STORED:
            return "inf" if value == math.inf else STORED.name if value == STORED else value
        return (key == "int_output_path" and _inside(value, run)) or portable_name(value, folder)

    return {key: plain(key, value) for key, value in values.items()}


def _first_home(folder: Path) -> Path | None:
    """Where a run of version 0.3 or earlier was made. Its settings name its own files by absolute path."""
    if is_run_settings(folder / SETTINGS):
        with contextlib.suppress(InputError, LookupError):
            agent = Path(read_argument_file(folder / SETTINGS)["agent_files"].words[0])
            return agent.parent if agent.is_absolute() and agent.name == AGENT else None
    return None


def relocated(arguments: Arguments, folder: Path) -> Arguments:
    """Those of the run in `folder`, with absolute names of its own files made to follow it."""
    home, changed = _first_home(folder), {}
    for key, prefix in (("agent_files", HERE), ("int_output_path", OUTPUT)):
        if home and key in arguments and (path := Path(*arguments[key].words)).is_relative_to(home):
            changed[key] = replace(arguments[key], words=[f"{prefix}/{path.relative_to(home)}"])
    return arguments | changed


def has_moved(model: Model, folder: Path) -> bool:
    home = _first_home(folder)
    return model.record.get("location", location(home or folder)) != location(folder)


def saved_in(model: Model) -> Arguments:
    """Also protects the files that the model's run read."""
    saved = without(from_values(model.settings, str(model.path), model.path), marked(Mark.UNSAVED))
    if model.clips and "motion_file" not in saved:
        saved |= from_values({"motion_file": STORED}, str(model.path), model.path)
        with contextlib.suppress(ValueError):  # Only its commands name the capture.
            words = shlex.split(
                " ".join(map(str, model.record.get("commands", []))).replace("=", " ")
            )
            protect(*(Path(word) for word in words if Path(word).suffix.lower() in READERS))
    protect(*map(named_path, only(saved, [*_FILE_KINDS, "model_files"]).values()))
    return saved


def named_path(argument: Argument) -> Path:
    """Without looking for the file, unless it is a packaged one."""
    name = " ".join(argument.words)
    return search(name, "policies", argument.file) or Path(
        os.path.abspath(expanded(name, argument.file))
    )


def with_stored_inputs(arguments: Arguments, stored: Model) -> tuple[Arguments, dict[str, Path]]:
    """With `stored` in place of the files that its run names and that are gone; and those files."""
    assert stored.path
    own = {
        key: argument
        for key, argument in only(arguments, _FILE_KINDS).items()
        if argument.file in (stored.path, stored.path.with_name(SETTINGS))
        and argument.words != [STORED.name]
    }
    gone = {
        key
        for key, named in own.items()
        if not search(" ".join(named.words), _FILE_KINDS[key], named.file)
    }
    replaced = {"motion_file"} & gone if stored.clips else set()
    if stored.character and gone - {"motion_file"}:
        replaced |= (
            {"character_files"}
            if own.keys() >= only(arguments, ["character_files"]).keys()
            else set()
        )
    arguments = arguments | from_values(
        dict.fromkeys(replaced, STORED), str(stored.path), stored.path
    )
    if "character_files" in arguments and arguments["character_files"].words == [STORED.name]:
        replaced |= {"char_ctrl_files"} & own.keys()  # The stored character has its gains.
        arguments = without(arguments, replaced & {"char_ctrl_files"})
    return arguments, {key: named_path(own[key]) for key in replaced & own.keys()}
