"""The output folder: its file names, its lock, and making way for a new run."""

import fcntl
import itertools
import os
import time
from pathlib import Path

from deepmimic.models.model_file import LATEST_MODEL, PREVIOUS_MODEL
from deepmimic.util.errors import InputError, note

BEST_MODEL = "agent0_best_model.ckpt"
STOCK_LOG = "agent0_log.txt"
PROGRESS = "progress.csv"
EVENTS = "events.out.tfevents.deepmimic"
SETTINGS = "settings.txt"
AGENT = "agent.txt"
CURVE = "learning_curve.png"
REPLAY = "agent0_replay_*.npz"  # One per rank.
HISTOGRAMS = "histograms"
NUMBERED_MODELS = "agent0_models"


def numbered_model(folder: Path, iteration: int) -> Path:
    return folder / NUMBERED_MODELS / f"agent0_int_model_{iteration:010d}.ckpt"


def claim(folder: Path) -> int:
    """Make the folder and lock it until the returned descriptor is closed or the process ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(0, "Permission denied")
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"{folder}: cannot be the output folder ({error.strerror})") from None
    # The ranks of a killed job may take a moment to go.
    for _ in range(30):
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
            continue
        except OSError:
            pass  # Some cluster file systems have no locks.
        return lock
    os.close(lock)
    raise InputError(f"{folder}: another run is writing here. Choose another --output_path.")


def _free_sibling(folder: Path) -> Path:
    siblings = (folder.with_name(f"{folder.name}.{number}") for number in itertools.count(1))
    return next(sibling for sibling in siblings if not sibling.exists())


def set_aside(folder: Path, intermediate: Path | None) -> None:
    """Move an earlier run's files to a numbered folder. Other files stay where they are."""
    folder = folder.resolve()
    names = (
        BEST_MODEL,
        PREVIOUS_MODEL,
        STOCK_LOG,
        PROGRESS,
        EVENTS,
        SETTINGS,
        AGENT,
        CURVE,
        REPLAY,
        HISTOGRAMS,
        f"{LATEST_MODEL}*",
    )
    found = [path for name in names for path in folder.glob(name)]
    found += [*folder.glob(NUMBERED_MODELS), *folder.glob(f"intermediate/{NUMBERED_MODELS}")]
    if found:
        target = _free_sibling(folder)
        for path in found:
            moved = target / path.relative_to(folder)
            moved.parent.mkdir(parents=True, exist_ok=True)
            path.rename(moved)
        note(f"Moved the earlier run in {folder} to {target}. (--resume would have continued it.)")
    if intermediate and (models := intermediate / NUMBERED_MODELS).exists():
        note(f"Moved the earlier models in {models} to {models.rename(_free_sibling(models))}.")
