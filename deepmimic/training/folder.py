"""The output folder: its lock, and making way for a new run."""

import fcntl
import itertools
import os
import shutil
import time
from pathlib import Path

from deepmimic.models.run_folder import COMMON_NAMES, NUMBERED_MODELS, run_files, set_aside_name
from deepmimic.util.errors import InputError, note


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
    siblings = (set_aside_name(folder, number) for number in itertools.count(1))
    return next(sibling for sibling in siblings if not sibling.exists())


def check_names_are_free(folder: Path) -> None:
    """A file that has one of a run's names but is not a run's is the user's."""
    own = run_files(folder)
    for path in (folder / name for name in COMMON_NAMES):
        if os.path.lexists(path) and path not in own:
            raise InputError(
                f"{path}: is not from a run, and a run would replace it. Choose another --output_path."
            )


def set_aside(folder: Path, intermediate: Path | None) -> dict[Path, Path]:
    """Move an earlier run's files to a numbered folder, and say what went where. Other files stay."""
    folder, moves = folder.resolve(), {}
    found = run_files(folder)
    inner = {folder, folder / "intermediate", *([intermediate.resolve()] if intermediate else [])}
    for place in (place for place in inner if place.is_relative_to(folder)):
        found += place.glob(f"{NUMBERED_MODELS}/agent0_int_model_*")
    if found:
        target = _free_sibling(folder)
        moves = {path: target / path.relative_to(folder) for path in found}
        for path, moved in moves.items():
            moved.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, moved)
        note(f"Moved the earlier run in {folder} to {target}. (--resume would have continued it.)")
    if intermediate and (
        found := list(intermediate.resolve().glob(f"{NUMBERED_MODELS}/agent0_int_model_*"))
    ):
        (target := _free_sibling(found[0].parent)).mkdir()
        moves |= {path: path.rename(target / path.name) for path in found}
        note(f"Moved the earlier models in {found[0].parent} to {target}.")
    return moves
