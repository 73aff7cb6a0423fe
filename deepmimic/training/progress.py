"""Showing a run's progress: a bar on a terminal or in a notebook, plain lines elsewhere."""

import contextlib
import math
import shutil
import sys
import time
from typing import Any

from tqdm import tqdm

from deepmimic.training.logs import Row
from deepmimic.util.errors import say

LINE_PERIOD = 10.0  # Seconds.


class ProgressDisplay:
    def __init__(self) -> None:
        self._bar: Any = None
        self._shown_at = -math.inf
        self._has_bar = bool(sys.stdout and sys.stdout.isatty()) or "ipykernel" in sys.modules

    def show(self, row: Row, progress: float, seconds_left: float, last: bool) -> None:
        parts = [f"{row['Samples']:,.0f} samples", f"{row['Samples_Per_Second']:,.0f} samples/s"]
        named = {
            "reward": "Train_Reward",
            "return": "Test_Score",
            "success": "Test_Success",
            "in PyBullet": "PyBullet_Score",
        }
        parts += [
            f"{name} {row[key]:.3f}"
            for name, key in named.items()
            if math.isfinite(row.get(key, math.nan))
        ]
        if math.isfinite(seconds_left):
            parts.append(f"{tqdm.format_interval(seconds_left)} left")
        if self._has_bar:
            with contextlib.suppress(OSError):  # The terminal may have hung up.
                self._draw(progress, ", ".join(parts))
        elif last or time.monotonic() - self._shown_at >= LINE_PERIOD:
            self._shown_at = time.monotonic()
            say(f"iteration {row['Iteration']:.0f}: " + ", ".join(parts))

    def _draw(self, progress: float, text: str) -> None:
        if self._bar is None:
            layout, columns = (
                "{percentage:3.0f}%|{bar}| {desc}",
                shutil.get_terminal_size((110, 24)).columns,
            )
            self._bar = tqdm(total=1.0, ncols=columns, nrows=24, bar_format=layout, file=sys.stdout)
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(progress - self._bar.n)

    def say(self, message: str) -> None:
        with contextlib.suppress(OSError), tqdm.external_write_mode(sys.stdout):
            say(message)

    def close(self) -> None:
        if self._bar is not None:
            with contextlib.suppress(OSError):
                self._bar.close()
            self._bar = None
