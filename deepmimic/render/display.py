"""Whether a window can be opened."""

import os
import subprocess
import sys

from deepmimic.util.errors import InputError


def has_display() -> bool:
    return sys.platform != "linux" or bool(
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )


def require_display(advice: str) -> None:
    """PyBullet ends the whole process if it cannot open its window, so try in another first."""
    trial = [
        sys.executable,
        "-c",
        "import pybullet; pybullet.connect(pybullet.GUI); print('opened', flush=True)",
    ]
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY")
        and b"opened" in subprocess.run(trial, capture_output=True, check=False).stdout
    ):
        raise InputError(f"There is no display to open a window on. {advice}")


USE_VIDEO, USE_ARRAYS = "Use --video out.mp4.", "Use render_mode='rgb_array'."
