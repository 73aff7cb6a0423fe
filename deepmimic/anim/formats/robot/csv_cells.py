"""A table of numbers as programs and spreadsheets save it: with titles, comments and any separator."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepmimic.anim.formats.robot.table import check_frames
from deepmimic.anim.motion import MAX_FILE_SIZE
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import read_text

SEPARATORS = ",;\t| "
LEAST_NUMBERS = 7  # In a row of data: the root's.
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# A spreadsheet's errors, such as #N/A and #DIV/0!, are cells.
_COMMENT = re.compile(r'^\s*("?)(?:#(?!N/A|[A-Z/0]+[!?])|//|%) *')


class Cells(NamedTuple):
    remarks: list[str]  # Comments, and all lines before and after the numbers.
    headings: list[list[str]]  # The cells of those that come before.
    values: Array  # (rows, columns)
    first_line: int  # Of the values.
    faults: dict[int, str]  # For each column that is not all finite numbers, a message.


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _separator(lines: list[str]) -> str:
    """The one that gives the most numbers. Others leave a decimal comma's number in pieces."""
    sample = lines[:: len(lines) // 20 + 1]
    return max(
        SEPARATORS, key=lambda mark: sum(_count_numbers(_split(line, mark)) for line in sample)
    )


def _is_values(cells: list[str]) -> bool:
    """A header may number the columns, from 0 or from 1, as pandas does."""
    filled, count = [cell for cell in cells if cell], _count_numbers(cells)
    if any(filled == [str(at + start) for at in range(len(filled))] for start in (0, 1)):
        return 1 < count < LEAST_NUMBERS
    return count >= LEAST_NUMBERS or count == len(cells) > 1


def _number(cell: str) -> float:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else np.nan


def _numbers(cells: list[str]) -> Array:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([_number(cell) for cell in cells])


def _cells(path: Path, lines: dict[int, str]) -> Cells:
    comments = {at for at, line in lines.items() if _COMMENT.match(line)}
    plain = [at for at in lines if at not in comments]
    separator = _separator([lines[at] for at in plain])
    first, last = (
        next((at for at in order if _is_values(_split(lines[at], separator))), 0)
        for order in (plain, reversed(plain))
    )
    above = [line for at, line in lines.items() if at < first]
    # Files that were joined repeat their header.
    rows = [at for at in plain if first <= at <= last and lines[at] not in above[-2:]]
    check_frames(path, len(rows))
    width, faults = len(_split(lines[first], separator)), dict[int, str]()
    values = np.empty((len(rows), width))
    for row, at in zip(values, rows, strict=True):
        if len(cells := _split(lines[at], separator)) != width:
            raise InputError(
                f"{path}, line {at}: found {len(cells)} values, but line {first} has {width}"
            )
        row[:] = _numbers(cells)
        for column in np.flatnonzero(~(np.abs(row) < 1e19)).tolist():
            row[column] = np.nan
            cause = f"{brief(cells[column])} is not a finite number"
            faults.setdefault(column, f"{path}, line {at}, column {column + 1}: {cause}")
    remarks = [line for at, line in lines.items() if at in comments or not first <= at <= last]
    headings = [_split(_COMMENT.sub(r"\1", line), separator) for line in above]
    return Cells(remarks, headings, values, first, faults)


def read_cells(path: Path) -> Cells:
    # A title may be in any encoding.
    text = read_text(path, MAX_FILE_SIZE, "replace").replace("\N{MINUS SIGN}", "-")
    lines = {
        at: line for at, line in enumerate(text.split("\n"), 1) if line.strip(f'{SEPARATORS}"')
    }
    try:
        return _cells(path, lines)
    except csv.Error as error:
        raise InputError(f"{path}: not a table of numbers ({error})") from None
