"""The names of the files in a run's folder."""

import contextlib
import glob
import os
from pathlib import Path

from deepmimic.util.files import MEGABYTE

LATEST_MODEL, PREVIOUS_MODEL = "agent0_model.ckpt", "agent0_previous_model.ckpt"
BEST_MODEL = "agent0_best_model.ckpt"
STOCK_LOG, PROGRESS, CURVE = "agent0_log.txt", "progress.csv", "learning_curve.png"
SETTINGS, AGENT = "settings.txt", "agent.txt"
EVENTS, HISTOGRAMS = "events.out.tfevents.deepmimic", "histograms"
REPLAY = "agent0_replay_*.npz"  # One per rank.
CLIPS = "agent0_clips.npz"  # Of a run with too many frames to keep in each model.
MAPPING = "agent0_mapping.json"  # A copy of the run's --mapping.
NUMBERED_MODELS = "agent0_models"
OUTPUT = "{output}"  # The run's folder, in `int_output_path`.
# No one else would choose the first kind of name. The second is a run's only if the folder is.
_DISTINCT = (
    LATEST_MODEL, f"{LATEST_MODEL}.index", f"{LATEST_MODEL}.meta", f"{LATEST_MODEL}.data-*", PREVIOUS_MODEL,
    BEST_MODEL, STOCK_LOG, REPLAY, CLIPS, MAPPING, f"{EVENTS}*", f"{HISTOGRAMS}/{EVENTS}*",
)  # fmt: skip
COMMON_NAMES = (SETTINGS, AGENT, PROGRESS, CURVE)


def numbered_model(folder: Path, iteration: int) -> Path:
    return folder / NUMBERED_MODELS / f"agent0_int_model_{iteration:010d}.ckpt"


def is_run_settings(path: Path) -> bool:
    """Every release has written these keys, which no one would type together."""
    with contextlib.suppress(OSError):
        if path.name == SETTINGS and path.stat().st_size < MEGABYTE:
            content = path.read_bytes()
            return all(
                key in content
                for key in (b"--train_agents ", b"--rank_timeout ", b"--agent_files ")
            )
    return False


def run_files(folder: Path) -> list[Path]:
    """Those that a run wrote there, apart from its numbered models."""
    settings = folder / SETTINGS
    is_run = is_run_settings(settings) if settings.exists() else (folder / LATEST_MODEL).exists()
    names = _DISTINCT + COMMON_NAMES if is_run else _DISTINCT
    return [path for name in names for path in folder.glob(name)]


def set_aside_name(folder: Path, number: int) -> Path:
    """Where an earlier run goes when a new one takes its folder."""
    return folder.with_name(f"{_stem(folder)}.{number}")


def set_aside_folders(folder: Path) -> list[Path]:
    """Those that exist, the highest number first."""
    found = folder.parent.glob(f"{glob.escape(_stem(folder))}.*")
    numbered = {int(path.suffix[1:]): path for path in found if path.suffix[1:].isdecimal()}
    return [numbered[number] for number in sorted(numbered, reverse=True)]


def _stem(folder: Path) -> str:
    return os.fsdecode(os.fsencode(folder.name)[:240])  # It leaves room for the number.
