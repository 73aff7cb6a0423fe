"""Learning-curve pictures."""

import itertools
import os
import re
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from deepmimic.models.run_folder import CURVE, PROGRESS, STOCK_LOG, run_files
from deepmimic.models.run_groups import find_runs, group_runs
from deepmimic.training.logs import read_columns
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import File
from deepmimic.util.pictures import save_figure
from deepmimic.util.protection import protect, protecting_inputs

# The first that every run has is drawn. A stock log has no scores, and a run may have had no tests.
_MEASURES = {
    "Test_Score": "test score, by the standard reward",
    "Test_Return": "test return",
    "Train_Return": "training return, by each run's own reward",
}
_SCALES = {"Samples": (1e-6, "million samples"), "Wall_Time": (60, "minutes")}
SUBJECT = "learning curves"  # What the picture says that it shows.
LEGEND_COLUMNS, LINE_INCHES = 120, 0.14
Table = dict[str, Array]


def _table(run: Path) -> Table:
    if run.is_dir():
        protect(*(path for path in run_files(run) if path.name != CURVE))
        run /= PROGRESS if (run / PROGRESS).exists() else STOCK_LOG
    table, names = read_columns(run), [*_SCALES, "Train_Return", "Test_Return"]
    if not table.keys() >= set(names):
        raise InputError(f"{run}: expected rows with the columns {', '.join(names)}")
    return table


def mean_curve(tables: Sequence[Table], across: str, measure: str) -> tuple[Array, Array, Array]:
    """(points,) places, and there the mean and deviation over the runs, as far as all of them reach."""
    curves = []
    for table in tables:
        values = table[measure]
        # A test's figure is repeated until the next test.
        fresh = np.r_[True, values[1:-1] != values[:-2], True][: len(values)] & np.isfinite(values)
        if fresh.any():
            curves.append((table[across][fresh], values[fresh]))
    if not curves:
        return np.zeros(0), np.zeros(0), np.zeros(0)
    end = min(places[-1] for places, _ in curves)
    grid = np.r_[curves[0][0][curves[0][0] < end], end]
    heights = [np.interp(grid, *curve) for curve in curves]
    return grid, np.mean(heights, axis=0), np.std(heights, axis=0, ddof=len(curves) > 1)


def _legend_text(label: str, runs: Sequence[Path]) -> str:
    """A lone run that is labelled by its settings also gets its folder's name, which the user chose."""
    if len(runs) > 1:
        label += f" ({len(runs)} seeds)"
    elif (name := Path(os.path.abspath(runs[0])).name) not in re.split(r"[/(]", label.rstrip(")")):
        label = f"{name}: {label}"
    return textwrap.fill(os.fsencode(label).decode(errors="replace"), LEGEND_COLUMNS)


@protecting_inputs()
def plot(*runs: File, output: File | None = None) -> Figure:
    """Draw learning curves against samples and time, and write them to `output` if that is given.

    Each of `runs` is a run, a folder of runs or a log file. Runs that differ only by seed become one
    mean, with a band of one deviation.
    """
    if output and Path(output).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{output}: the picture's name must end in .png, .svg or .pdf")
    groups = group_runs(run for path in runs or ["output"] for run in find_runs(Path(path)))
    tables = {label: list(map(_table, members)) for label, members in groups.items()}
    every = list(itertools.chain(*tables.values()))
    measure = next(
        (
            name
            for name in _MEASURES
            if all(np.isfinite(table.get(name, np.nan)).any() for table in every)
        ),
        "Train_Return",
    )
    labels = [_legend_text(label, members) for label, members in groups.items()]
    # The legend goes under the panels, and the picture grows with a long one.
    lines = sum(label.count("\n") + 1.5 for label in labels)
    figure = Figure(figsize=(10, 4 + LINE_INCHES * max(lines - 3, 0)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (across, (scale, title)) in zip(panels, _SCALES.items(), strict=True):
        for members in tables.values():
            places, mean, deviation = mean_curve(members, across, measure)
            (line,) = axes.plot(scale * places, mean, "o-", markersize=3)
            axes.fill_between(
                scale * places,
                mean - deviation,
                mean + deviation,
                color=line.get_color(),
                alpha=0.2,
                lw=0,
            )
        axes.set(xlabel=title)
        axes.grid(alpha=0.3)
    panels[0].set(ylabel=_MEASURES[measure])
    legend = figure.legend(panels[1].lines, labels, fontsize="small", loc="outside lower left")
    for text in legend.get_texts():
        text.set_parse_math(False)
    if output:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # A folder's name may be in any script.
            save_figure(figure, Path(output), SUBJECT)
    return figure
