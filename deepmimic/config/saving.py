"""A run's settings on their way to disk and back. Names of files follow the run when it is moved."""

import contextlib
import math
import os
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from deepmimic.anim.clip_sets import Sources, clip_sources
from deepmimic.anim.rig_bodies import read_character_file
from deepmimic.config.schema import marked
from deepmimic.models.model_file import SavedModel
from deepmimic.models.run_folder import OUTPUT, SETTINGS
from deepmimic.physics.terrain.terrain_files import read_terrain
from deepmimic.util.arguments import Argument, Arguments, from_values, only, without
from deepmimic.util.errors import InputError
from deepmimic.util.options import STORED, Mark
from deepmimic.util.protection import protect
from deepmimic.util.resources import MissingFile, expanded, is_packaged, portable_name, search

_FILE_KINDS = {
    "motion_file": "motions",
    "character_files": "characters",
    "char_ctrl_files": "characters",
    "mapping": "motions",
    "terrain": "terrains",
}
# Of the files that may name others.
_READERS: dict[str, Callable[[Path], object]] = {
    "motion_file": clip_sources,
    "character_files": read_character_file,
    "terrain": read_terrain,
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


def shareable_command(command: str) -> str:
    """A recorded command without the folders of its files, and without the hosts of a cluster."""
    try:
        words = shlex.split(command)
    except ValueError:
        return ""
    return shlex.join(
        "…" if previous == "--mpi_args" else _without_folder(word)
        for previous, word in zip(["", *words], words, strict=False)
    )


def _without_folder(word: str) -> str:
    """A name within the working directory stays."""
    path = PureWindowsPath(word)  # It knows both separators.
    return path.name if path.anchor or ".." in path.parts or word.startswith("~") else word


def shareable_agent(content: Mapping[str, Any]) -> dict[str, Any]:
    """An agent file's, less the `Arguments` that name files or hosts. The settings hold those that count."""
    private = (*_FILE_KINDS, "output_path", "int_output_path", "mpi_args", "model_files")
    return {
        key: {name: value for name, value in values.items() if name.lower() not in private}
        if key.lower() == "arguments"
        else values
        for key, values in content.items()
    }


def saved_in(model: SavedModel) -> Arguments:
    """Also protects the files that the model's run read."""
    saved = without(from_values(model.settings, str(model.path), model.path), marked(Mark.UNSAVED))
    protect(*map(named_path, only(saved, [*_FILE_KINDS, "model_files"]).values()))
    return saved


def named_path(argument: Argument) -> Path:
    """Without looking for the file, unless it is a packaged one."""
    name = " ".join(argument.words)
    return search(name, "policies", argument.file) or Path(
        os.path.abspath(expanded(name, argument.file))
    )


def saved_file(model: SavedModel, key: str) -> Path | None:
    """The file that the model's run read for that key, if it is still there."""
    name = model.settings.get(key)
    return search(name, _FILE_KINDS[key], model.path) if isinstance(name, str) else None


def trained_sources(model: SavedModel) -> Sources:
    """The files of the model's clips, if they can still be told."""
    with contextlib.suppress(InputError):
        if path := saved_file(model, "motion_file"):
            return clip_sources(path)
    return []


def was_trained_on(model: SavedModel, path: Path) -> bool:
    """Whether that is its `motion_file`, or one of the files in it. If that is gone, the name decides."""
    if not (trained := saved_file(model, "motion_file")):
        return path.name == Path(str(model.settings.get("motion_file"))).name
    return path.exists() and (
        path.samefile(trained) or any(path.samefile(file) for file, _ in trained_sources(model))
    )


def _is_gone(key: str, named: Argument) -> bool:
    """Whether the file is, or one that it names."""
    if not (path := search(" ".join(named.words), _FILE_KINDS[key], named.file)):
        return True
    if key in _READERS and path.suffix.lower() in (".txt", ".json") and not is_packaged(path):
        try:
            _READERS[key](path)
        except InputError as error:
            return isinstance(error, MissingFile)
    return False


def with_stored_inputs(
    arguments: Arguments, stored: SavedModel
) -> tuple[Arguments, dict[str, Path]]:
    """With `stored` in place of the files that its run names and that are gone; and those files."""
    assert stored.path
    own = {
        key: argument
        for key, argument in only(arguments, _FILE_KINDS).items()
        if argument.file in (stored.path, stored.path.with_name(SETTINGS))
        and argument.words != [STORED.name]
    }
    gone, replaced = {key for key, named in own.items() if _is_gone(key, named)}, set()
    if stored.clips and "motion_file" in own and gone & {"motion_file", "mapping"}:
        replaced.add("motion_file")
    if stored.terrain and "terrain" in gone:
        replaced.add("terrain")
    names_another = "character_files" in arguments.keys() - own.keys()
    if stored.character and gone & {"character_files", "char_ctrl_files"} and not names_another:
        replaced.add("character_files")
    arguments = arguments | from_values(
        dict.fromkeys(replaced, STORED), str(stored.path), stored.path
    )
    # The stored character has its gains, and the stored clips are mapped.
    for key, detail in (("character_files", "char_ctrl_files"), ("motion_file", "mapping")):
        is_replaced = key in arguments and arguments[key].words == [STORED.name]
        if is_replaced and detail in own and (detail in gone or key == "character_files"):
            replaced.add(detail)
            arguments = without(arguments, [detail])
    return arguments, {key: named_path(own[key]) for key in replaced & own.keys()}
