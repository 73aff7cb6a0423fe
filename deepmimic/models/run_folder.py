"""The names of the files in a run's folder."""

import contextlib
import hashlib
from pathlib import Path

from deepmimic.util.files import MEGABYTE

LATEST_MODEL, PREVIOUS_MODEL = "agent0_model.ckpt", "agent0_previous_model.ckpt"
BEST_MODEL = "agent0_best_model.ckpt"
STOCK_LOG, PROGRESS, CURVE = "agent0_log.txt", "progress.csv", "learning_curve.png"
SETTINGS, AGENT = "settings.txt", "agent.txt"
EVENTS, HISTOGRAMS = "events.out.tfevents.deepmimic", "histograms"
REPLAY = "agent0_replay_*.npz"  # One per rank.
CLIPS = "agent0_clips.npz"  # Of a run with too many frames to keep in each model.
NUMBERED_MODELS = "agent0_models"
# No one else would choose the first kind of name. The second is a run's only if the folder is.
_DISTINCT = (
    LATEST_MODEL, f"{LATEST_MODEL}.index", f"{LATEST_MODEL}.meta", f"{LATEST_MODEL}.data-*", PREVIOUS_MODEL,
    BEST_MODEL, STOCK_LOG, REPLAY, CLIPS, f"{EVENTS}*", f"{HISTOGRAMS}/{EVENTS}*",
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
    return [path for name in _DISTINCT + COMMON_NAMES * is_run for path in folder.glob(name)]


def location(folder: Path) -> str:
    """Tells a folder from its copies, without saying where it is."""
    return hashlib.sha256(bytes(folder.resolve())).hexdigest()[:8]
