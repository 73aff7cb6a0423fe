"""Showing a run's progress: a bar on a terminal, plain lines elsewhere."""

import math
import sys
import time

from tqdm import tqdm

from deepmimic.training.logs import Row

LINE_PERIOD = 10.0  # Seconds.


class ProgressDisplay:
    def __init__(self, columns: int) -> None:
        """`columns` is the terminal's width, or 0 where there is no terminal."""
        layout = "{percentage:3.0f}%|{bar}| {desc}"
        self._bar = (
            tqdm(total=1.0, ncols=columns, nrows=24, bar_format=layout, file=sys.stdout)
            if columns
            else None
        )
        self._shown_at = -math.inf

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
        if self._bar is not None:
            self._bar.set_description_str(", ".join(parts), refresh=False)
            self._bar.update(progress - self._bar.n)
        elif last or time.monotonic() - self._shown_at >= LINE_PERIOD:
            self._shown_at = time.monotonic()
            print(f"iteration {row['Iteration']:.0f}: " + ", ".join(parts), flush=True)

    def say(self, message: str) -> None:
        tqdm.write(message, file=sys.stdout)
        sys.stdout.flush()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
