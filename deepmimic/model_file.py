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
    return Motion(str(path), times, poses, loops=False)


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
    if header["version"] == 1 and "character_files" not in header["settings"]:
        # Without a list, version 1 trained the humanoid to keep only its trunk off the ground.
        header["settings"] = {"fall_contact_bodies": [0, 1, 2], **header["settings"]}
    return Model(
        Policy.from_arrays(policy),
        dict(header["settings"]),
        header["agent"],
        dict(header["record"]),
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
        from deepmimic.agents.stock_checkpoint import read_stock_checkpoint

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
