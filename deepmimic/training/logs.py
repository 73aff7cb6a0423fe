"""The run's tables: the stock log, `progress.csv` and TensorBoard events."""

import csv
import time
from pathlib import Path

import numpy as np

from deepmimic.models.run_folder import EVENTS, HISTOGRAMS, PROGRESS, STOCK_LOG
from deepmimic.training.tensorboard import EventWriter
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import MEGABYTE, read_text, write_text
from deepmimic.util.protection import release

Row = dict[str, float]
STOCK_COLUMNS = (
    "Iteration", "Wall_Time", "Samples", "Train_Return", "Test_Return", "State_Mean", "State_Std",
    "Goal_Mean", "Goal_Std", "Exp_Rate", "Exp_Noise", "Exp_Temp", "Critic_Loss", "Critic_Stepsize",
    "Actor_Loss", "Actor_Stepsize", "Clip_Frac", "Adv_Mean", "Adv_Std",
)  # fmt: skip
NAN = float("nan")


def read_rows(path: Path) -> list[Row]:
    """The whole rows of either table. A last line that a crash cut short is left out."""
    lines = read_text(path, 512 * MEGABYTE).split("\n")[:-1]
    table = (
        list(csv.reader(lines)) if lines and "," in lines[0] else [line.split() for line in lines]
    )
    rows = []
    for number, cells in enumerate(table[1:], 2):
        try:
            if cells:
                rows.append(
                    dict(zip(table[0], (float(cell or "nan") for cell in cells), strict=True))
                )
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected a number for each column of the first line"
            ) from None
    return rows


def read_columns(path: Path) -> dict[str, Array]:
    """(rows,) for each column."""
    rows = read_rows(path)
    return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}


def _cell(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else f"{value:.7g}"


def _stock_line(cells: list[str]) -> str:
    return "".join(f"{cell:<25}" for cell in cells) + "\n"


class Logs:
    """Rows are appended as they come. Opening drops those past the checkpoint."""

    def __init__(self, folder: Path, iterations: int) -> None:
        self._stock, self._progress = folder / STOCK_LOG, folder / PROGRESS
        rows = read_rows(self._progress) if iterations and self._progress.exists() else []
        release(self._progress)
        if not all(
            0 <= row.get(name, NAN) < 2**62 for row in rows for name in ("Iteration", "Samples")
        ):
            raise InputError(
                f"{self._progress}: every row needs its Iteration and Samples. Move it away to resume without it."
            )
        self._earlier = [row for row in rows if row["Iteration"] < iterations]
        self._columns = list(self._earlier[0]) if self._earlier else []
        # A TensorBoard that is watching reads only files that are new to it, in the order of their names.
        stamp, outdated = time.time_ns(), list(folder.glob(f"{EVENTS}*"))
        self._events = EventWriter(folder / f"{EVENTS}.{stamp}", restart=True)
        for row in self._earlier:
            self._events.write(int(row["Samples"]), row)
        for path in outdated:
            path.unlink()
        self._appending = False
        # A file for each start, since these cannot be written again from the tables.
        (folder / HISTOGRAMS).mkdir(exist_ok=True)
        self.histograms = EventWriter(
            folder / HISTOGRAMS / f"{EVENTS}.{stamp}", restart=not iterations
        )
        if self._earlier:
            self._rewrite()

    def _lines(self, row: Row) -> tuple[str, str]:
        stock = _stock_line([_cell(row.get(name, NAN)) for name in STOCK_COLUMNS])
        return stock, ",".join(_cell(row.get(name, NAN)) for name in self._columns) + "\n"

    def _rewrite(self) -> None:
        headers = _stock_line(list(STOCK_COLUMNS)), ",".join(self._columns) + "\n"
        tables = zip(headers, *map(self._lines, self._earlier), strict=True)
        for path, lines in zip((self._stock, self._progress), tables, strict=True):
            write_text(path, "".join(lines))

    def write(self, row: Row) -> None:
        if not self._appending:
            # A resumed run may log more than it did, as after a change of engine.
            self._columns = list(dict.fromkeys([*self._columns, *row]))
            self._rewrite()
            self._earlier, self._appending = [], True
        for path, line in zip((self._stock, self._progress), self._lines(row), strict=True):
            try:
                with path.open("a", encoding="utf-8") as file:
                    file.write(line)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
        self._events.write(int(row["Samples"]), row)
