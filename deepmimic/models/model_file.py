"""Policies and checkpoints on disk: a NumPy archive with a JSON header, and no pickle."""

import contextlib
import json
import shlex
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.agents.policy import Policy
from deepmimic.anim.motion import Motion
from deepmimic.util.errors import InputError
from deepmimic.util.files import ARCHIVE_ERRORS, MEGABYTE, replacing
from deepmimic.util.json_file import Fields

FORMAT, VERSION = "deepmimic-model", 2
LATEST_MODEL, PREVIOUS_MODEL = "agent0_model.ckpt", "agent0_previous_model.ckpt"
MAX_SIZE = 2048 * MEGABYTE


@dataclass
class Model:
    policy: Policy
    settings: dict[str, Any]  # The run's arguments, codings included.
    agent: dict[str, Any] | None = None  # The agent file's content. Stock checkpoints have none.
    record: dict[str, Any] = field(default_factory=dict)  # Command, samples, scores, what it fits.
    training: dict[str, Any] = field(default_factory=dict)  # Arrays that only resuming needs.
    path: Path | None = None
    clip: Motion | None = None  # One imported for the run. A later importer might not repeat it.


def save_model(model: Model, path: Path) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "settings": model.settings,
        "agent": model.agent,
        "record": model.record,
    }
    arrays = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        **{f"policy/{name}": value for name, value in model.policy.to_arrays().items()},
        **{f"training/{name}": value for name, value in model.training.items()},
    }
    if model.clip:
        arrays |= {"clip/times": model.clip.times, "clip/poses": model.clip.poses}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def _clip(arrays: dict[str, Any], path: Path) -> Motion:
    times, poses = arrays["times"].astype(float), arrays["poses"].astype(float)
    if poses.ndim != 2 or times.shape != poses.shape[:1] or not np.diff(times).min() > 0:
        raise ValueError("its clip is not usable")
    if not (np.abs(np.r_[times, poses.ravel()]) < 1e9).all():
        raise ValueError("its clip is not finite")
    return Motion(str(path), times, poses, loops=False)


def _check_record(record: Fields) -> None:
    """The parts that a resumed run calculates with."""
    for key in ("samples", "seconds"):
        record.number(key, 0, 0)
    if not isinstance(record.get("commands", []), list):
        raise record.error("commands", "a list")
    scores = [record.get("best_score", 0), *record.child("tests", {}).content.values()]
    if not all(isinstance(score, int | float) for score in scores):
        raise InputError(f"{record.place}: its scores must be numbers")


def _read_archive(path: Path) -> Model:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_SIZE:
            raise ValueError(f"it unpacks to over {MAX_SIZE // MEGABYTE} MB")
    with np.load(path, allow_pickle=False) as arrays:
        header = json.loads(arrays["header"].tobytes())
        if header["format"] != FORMAT:
            raise ValueError("its header names another format")
        if header["version"] > VERSION:
            raise InputError(
                f"{path}: format version {header['version']} needs a newer deepmimic; this reads {VERSION}"
            )
        policy, training, clip = (
            {name.removeprefix(group): arrays[name] for name in arrays if name.startswith(group)}
            for group in ("policy/", "training/", "clip/")
        )
    fields = Fields(header, str(path))
    settings, record = fields.child("settings").content, fields.child("record")
    _check_record(record)
    if header["version"] == 1 and "character_files" not in settings:
        # Without a list, version 1 trained the humanoid to keep only its trunk off the ground.
        settings = {"fall_contact_bodies": [0, 1, 2], **settings}
    return Model(
        Policy.from_arrays(policy),
        settings,
        header["agent"],
        record.content,
        training,
        path,
        _clip(clip, path) if clip else None,
    )


def _offer(damaged: Path) -> str:
    previous = damaged.with_name(PREVIOUS_MODEL)
    with contextlib.suppress(*ARCHIVE_ERRORS, OSError):
        if damaged.name == LATEST_MODEL:
            samples = _read_archive(previous).record["samples"]
            command = shlex.join(["cp", str(previous), str(damaged)])
            return f". The one before it, at {samples:,} samples, is whole. To go back to it: {command}"
    return ""


def load_model(path: Path) -> Model:
    """Read our format, a run folder's latest model, or a TensorFlow 1 checkpoint."""
    if path.is_dir():
        path = path / LATEST_MODEL
    if path.suffix in (".index", ".data-00000-of-00001"):
        path = path.with_suffix("")
    if not path.exists() and Path(f"{path}.index").exists():
        from deepmimic.models.stock_checkpoint import read_stock_checkpoint

        codings = {"observation_coding": "classic-v1", "action_coding": "classic-v1"}
        return Model(read_stock_checkpoint(path), codings, path=path)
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
