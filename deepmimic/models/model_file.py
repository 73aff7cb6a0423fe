"""Policies and checkpoints on disk: a NumPy archive with a JSON header, and no pickle."""

import contextlib
import glob
import json
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.agents.policy import Policy
from deepmimic.anim.character import Character
from deepmimic.anim.motion import Motion
from deepmimic.models.migrations import NEWEST_VERSION, earliest_version, lift_clips, lift_header
from deepmimic.models.run_folder import LATEST_MODEL, PREVIOUS_MODEL, set_aside_folders
from deepmimic.physics.rates import STOCK_PHYSICS, Physics
from deepmimic.physics.terrain.terrain_files import TerrainFile, build_terrain
from deepmimic.runtime.stored_inputs import (
    character_content,
    clip_arrays,
    read_character,
    read_clips,
    read_physics,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import ARCHIVE_ERRORS, MEGABYTE, read_archive, write_archive
from deepmimic.util.json_file import Fields
from deepmimic.util.protection import protect
from deepmimic.util.resources import portable_name, search

FORMAT = "deepmimic-model"
MAX_SIZE = 2048 * MEGABYTE


@dataclass
class SavedModel:
    policy: Policy
    settings: dict[str, Any]  # The run's arguments, codings included.
    agent: dict[str, Any] | None = None  # The agent file's content. Stock checkpoints have none.
    record: dict[str, Any] = field(default_factory=dict)  # Command, samples, scores, what it fits.
    training: dict[str, Any] = field(default_factory=dict)  # Arrays that only resuming needs.
    path: Path | None = None
    clips: list[Motion] | None = None  # Unless they are packaged ones.
    character: Character | None = None
    physics: Physics = STOCK_PHYSICS
    clips_file: Path | None = None  # An archive of `clip_arrays`, which all models of a run share.
    terrain: TerrainFile | None = None  # Unless it is a packaged one.


def save_model(model: SavedModel, path: Path) -> None:
    policy = model.policy.to_arrays()
    header = {
        "format": FORMAT,
        "version": earliest_version(model.character, bool(model.terrain), "actor_keras" in policy),
        "settings": model.settings,
        "agent": model.agent,
        "record": model.record,
        "clip_names": [Path(clip.name).name for clip in model.clips or ()],
        "physics": model.physics._asdict(),
        "character": model.character and character_content(model.character),
        "clips_file": model.clips_file and portable_name(model.clips_file, path.parent),
        **({"terrain": model.terrain.fields.content} if model.terrain else {}),
    }
    arrays = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        **{f"policy/{name}": value for name, value in policy.items()},
        **{f"training/{name}": value for name, value in model.training.items()},
    }
    if model.clips and not model.clips_file:
        arrays |= {f"clip/{name}": values for name, values in clip_arrays(model.clips).items()}
    if model.terrain and model.terrain.pixels is not None:
        arrays["terrain/pixels"] = model.terrain.pixels
    write_archive(path, arrays)


def _check_record(record: Fields) -> None:
    """The parts that a resumed run calculates with."""
    for key, most in (("samples", 1e15), ("seconds", 1e15), ("difficulty", 1)):
        if record.number(key, 0, 0, most) != record.get(key, 0):
            raise record.error(key, "a number")
    record.child("fine_tuned_from", {})
    if not isinstance(record.get("commands", []), list):
        raise record.error("commands", "a list")
    record.child("rewards", {})
    scores = [record.get("best_score", 0), *record.child("tests", {}).content.values()]
    if not all(isinstance(score, int | float) for score in scores):
        raise InputError(f"{record.place}: its scores must be numbers")


def read_header(path: Path) -> Any:
    """A model's settings, agent and record, without building its networks. Raises ARCHIVE_ERRORS."""
    return json.loads(read_archive(path, MAX_SIZE, ["header"])["header"].tobytes())


def run_id(model: Path) -> str | None:
    """What all models of one run record. Raises ARCHIVE_ERRORS and OSError."""
    return read_header(model)["record"].get("run")


def find_run(folder: Path, wanted: str | None) -> Path | None:
    """Where the run with that id is now, which was in `folder` and may have been set aside."""
    for place in (folder, *set_aside_folders(folder.resolve())):
        with contextlib.suppress(*ARCHIVE_ERRORS, OSError):
            if run_id(place / LATEST_MODEL) == wanted:
                return place
    return None


def _named_clips(arrays: dict[str, Array], names: list[str], path: Path) -> list[Motion]:
    """Named as if the model were the folder of their files, or else after the model."""
    clips = read_clips(lift_clips(arrays), str(path))
    if len(names) != len(clips):
        return clips
    return [replace(clip, name=f"{path}/{name}") for clip, name in zip(clips, names, strict=True)]


def _read_archive(path: Path) -> SavedModel:
    arrays = read_archive(path, MAX_SIZE)
    header = json.loads(arrays["header"].tobytes())
    if header["format"] != FORMAT:
        raise ValueError("its header names another format")
    if header["version"] > NEWEST_VERSION:
        raise InputError(
            f"{path}: format version {header['version']} needs a newer deepmimic; this reads {NEWEST_VERSION}"
        )
    policy, training, clips = (
        {
            name.removeprefix(group): values
            for name, values in arrays.items()
            if name.startswith(group)
        }
        for group in ("policy/", "training/", "clip/")
    )
    fields = Fields(header, str(path))
    _check_record(fields.child("record"))
    if clips_file := header.get("clips_file") and search(
        fields.text("clips_file"), "motions", path
    ):
        clips = read_archive(clips_file, MAX_SIZE)
    lift_header(header, path, bool(clips))
    terrain = None
    if "terrain" in fields:
        terrain = TerrainFile(fields.child("terrain"), arrays.get("terrain/pixels"))
        build_terrain(terrain)  # So that damage is found here.
    return SavedModel(
        Policy.from_arrays(policy),
        header["settings"],
        header["agent"],
        header["record"],
        training,
        path,
        _named_clips(clips, header.get("clip_names", []), path) if clips else None,
        read_character(header["character"]) if header.get("character") else None,
        read_physics(fields.child("physics", {})),
        terrain=terrain,
    )


def _offer(damaged: Path) -> str:
    previous = damaged.with_name(PREVIOUS_MODEL)
    with contextlib.suppress(*ARCHIVE_ERRORS, OSError):
        if damaged.name == LATEST_MODEL:
            samples = _read_archive(previous).record["samples"]
            command = shlex.join(["cp", str(previous), str(damaged)])
            return f". The one before it, at {samples:,} samples, is whole. To go back to it: {command}"
    return ""


def load_model(path: Path) -> SavedModel:
    """Read our format, a run folder's latest model, or a TensorFlow 1 checkpoint."""
    if path.is_dir():
        path = path / LATEST_MODEL
    if path.suffix in (".index", ".data-00000-of-00001"):
        path = path.with_suffix("")
    if not path.exists() and Path(f"{path}.index").exists():
        from deepmimic.models.stock_checkpoint import read_stock_checkpoint

        protect(*path.parent.glob(f"{glob.escape(path.name)}.*"))
        codings = {"observation_coding": "classic-v1", "action_coding": "classic-v1"}
        return SavedModel(read_stock_checkpoint(path), codings, path=path)
    try:
        return _read_archive(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except ARCHIVE_ERRORS as error:
        raise InputError(
            f"{path}: not a deepmimic model, or a damaged one ({error}){_offer(path)}"
        ) from None
