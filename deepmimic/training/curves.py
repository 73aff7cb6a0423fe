"""Learning-curve pictures."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from deepmimic.training.folder import PROGRESS, STOCK_LOG
from deepmimic.training.logs import read_rows
from deepmimic.util.errors import InputError
from deepmimic.util.files import replacing


def plot_runs(runs: list[Path], picture: Path) -> None:
    """Draw returns against samples and against time. A run is a folder or a log file."""
    figure = Figure(figsize=(10, 4))
    figure.subplots_adjust(0.07, 0.13, 0.98, 0.96, wspace=0.08)
    by_samples, by_time = figure.subplots(1, 2, sharey=True)
    lines: list[Any] = []
    for run in runs:
        path = run / (PROGRESS if (run / PROGRESS).exists() else STOCK_LOG) if run.is_dir() else run
        rows = read_rows(path)
        names = "Samples", "Wall_Time", "Train_Return", "Test_Return"
        if not rows or not all(name in rows[0] for name in names):
            raise InputError(f"{path}: expected rows with the columns {', '.join(names)}")
        samples, hours, train, test = np.array([[row[name] for name in names] for row in rows]).T
        # A test's return is repeated until the next test.
        tested = np.r_[True, test[1:] != test[:-1]] & np.isfinite(test)
        for axes, across in ((by_samples, samples / 1e6), (by_time, hours * 60)):
            colour = f"C{len(lines) % 10}"
            axes.plot(across, train, color=colour, alpha=0.3, linewidth=0.8)
            (line,) = axes.plot(across[tested], test[tested], "o-", color=colour, markersize=3)
            axes.grid(alpha=0.3)
        lines.append(line)
    by_samples.set(xlabel="million samples", ylabel="episode return (test; training is faint)")
    by_time.set(xlabel="minutes")
    for label in by_time.legend(lines, [str(run) for run in runs], loc="lower right").get_texts():
        label.set_parse_math(False)
    with replacing(picture) as scratch:
        figure.savefig(scratch)
