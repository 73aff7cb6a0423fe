"""What earlier releases stored, lifted to what this one stores. No other module knows an old form."""

import contextlib
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.characters.changes import note_once
from deepmimic.anim.clip_sets import Sources
from deepmimic.anim.formats.registry import READERS, is_capture
from deepmimic.models.run_folder import AGENT, OUTPUT, SETTINGS, is_run_settings
from deepmimic.runtime.stored_inputs import same_bodies
from deepmimic.util.arguments import Arguments, read_argument_file
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.json_file import Fields
from deepmimic.util.options import STORED
from deepmimic.util.protection import protect
from deepmimic.util.resources import HERE, location

NEWEST_VERSION = 5


def earliest_version(character: Character | None, has_terrain: bool, has_keras: bool) -> int:
    """A model is saved as the first version that can hold it, so that earlier releases read it too."""
    # A robot's springs and passive hinges came with the same version as terrain.
    if has_terrain or (character and character.reader_version):
        return 5
    return 4 if character and character.robot else 3 if has_keras else 2


def _first_home(folder: Path) -> Path | None:
    """Where a run of release 0.3 or earlier was made. Its settings name its own files by absolute path."""
    if is_run_settings(folder / SETTINGS):
        with contextlib.suppress(InputError, LookupError):
            agent = Path(read_argument_file(folder / SETTINGS)["agent_files"].words[0])
            return agent.parent if agent.is_absolute() and agent.name == AGENT else None
    return None


def _from_run(name: str, home: Path | None, prefix: str) -> str:
    """A name that follows the run, for a file in its first `home`."""
    path = Path(name)
    return f"{prefix}/{path.relative_to(home)}" if home and path.is_relative_to(home) else name


def lift_run_settings(arguments: Arguments, folder: Path) -> Arguments:
    """Those in the settings file of the run in `folder`."""
    home = _first_home(folder)
    return arguments | {
        key: replace(given, words=[_from_run(word, home, prefix) for word in given.words])
        for key, prefix in (("agent_files", HERE), ("int_output_path", OUTPUT))
        if (given := arguments.get(key))
    }


def lift_header(header: dict[str, Any], path: Path, has_clips: bool) -> None:
    """Changes in place the header of the model at `path`."""
    fields = Fields(header, str(path))
    settings, record = fields.child("settings").content, fields.child("record").content
    if header["version"] == 1 and "character_files" not in settings:
        # Without a list, version 1 trained the humanoid to keep only its trunk off the ground.
        settings.setdefault("fall_contact_bodies", [0, 1, 2])
    if has_clips and "motion_file" not in settings:
        settings["motion_file"] = STORED.name
        with contextlib.suppress(ValueError):  # Only its commands name the capture.
            commands = " ".join(map(str, record.get("commands", []))).replace("=", " ")
            named = map(Path, shlex.split(commands))
            protect(*(file for file in named if file.suffix.lower() in READERS))
    if numbered := settings.get("int_output_path"):
        home = _first_home(path.parent)
        settings["int_output_path"] = _from_run(str(numbered), home, OUTPUT)
        record.setdefault("location", location(home or path.parent))


def lift_clips(arrays: dict[str, Array]) -> dict[str, Any]:
    """With only times and poses, it is one clip that ends."""
    return {"frames": len(arrays["times"]), "loops": 0, "weights": 1} | arrays


def sources_as_trained(
    sources: Sources, path: Path, settings: dict[str, Any], record: dict[str, Any]
) -> Sources:
    """Those at `path`, for the model with these settings. Release 0.3 took only a folder's .txt files."""
    if "clip_files" not in record and settings.get("motion_file") == str(path) and path.is_dir():
        return [source for source in sources if source[0].suffix == ".txt"]
    return sources


def has_read(record: dict[str, Any], first_file: Path, digest: Any) -> bool:
    """Whether a model's clips came from files with that digest. Before digests, only its commands told."""
    if "clip_files" in record:
        return record["clip_files"] == digest
    return is_capture(first_file) and first_file.name in str(record.get("commands"))


def reads_plain_urdf(stored: Character | None) -> bool:
    """For a model that holds this, a URDF stays the plain character that it was trained on."""
    return not (stored and stored.robot)


def character_as_trained(
    character: Character, stored: Character | None, model: Path | None
) -> Character:
    """The model's own copy of a robot, if an earlier version read the same file as another one."""
    if not (stored and stored.robot and character.robot):
        return character
    is_earlier = stored.reader_version < character.reader_version
    if not is_earlier or stored.name != Path(character.name).name or same_bodies(stored, character):
        return character
    note_once(
        f"{model}: keeps its own copy of {stored.name}, which an earlier version read otherwise. "
        "Fine-tune with --model_files to take up the file as it is read now."
    )
    frames = [robot.column("axes") for robot in (stored.robot, character.robot)]
    fits = len(frames[0]) == len(frames[1]) and np.allclose(frames[0], frames[1], atol=1e-6)
    return replace(stored, name=character.name, visuals=character.visuals if fits else ())
