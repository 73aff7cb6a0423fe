"""What each column of a robot's CSV file holds: as its header says, and otherwise by its place."""

import re
from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.formats.robot.csv_cells import Cells, read_cells
from deepmimic.anim.formats.robot.joint_names import find_joints, words_of
from deepmimic.anim.formats.robot.table import (
    ANGLE_UNITS,
    BY_NAME,
    LAYOUT,
    LENGTH_UNITS,
    Table,
    check_rate,
    times_at,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_UNITS = {*TIME_UNITS, *LENGTH_UNITS, *ANGLE_UNITS}
_TIME = re.compile(r"(sim|elapsed)?(t|time|times|timestamp|stamp)")
_COUNTER = re.compile(
    r"(frame|index|idx|step|timestep|row|id|unnamed)(s|id|idx|index|number|no|\d)?"
)
_RATE_UNIT = r"(?:fps|hz|frames? (?:a|per) second)"
_RATE_NAME = rf"(?:(?<![a-z])(?:{_RATE_UNIT}|(?:frame|sampl\w+)[ _]?rate|frequency)|^\W*rate)"
_VALUE, _IS = r"(\d+(?:[.,]\d+)?)", r"[\s\"]*[=:,;\s][\s\"]*"
# From the surest, so that "take 2 fps=50" and "50 fps, 150 frames" both give 50.
_RATES = (
    rf"{_RATE_NAME} *[=:] *{_VALUE}",
    rf"(?<![\d.]){_VALUE} ?{_RATE_UNIT}\b",
    rf"{_RATE_NAME}{_IS}{_VALUE}",
)
_INTERVAL = rf"\b(?:dt|frame[ _]?time){_IS}{_VALUE}"


def _header(path: Path, cells: Cells, character: Character) -> list[str]:
    """A name for each column, empty if it has none. Rows of names and of units are joined."""
    width, rows = cells.values.shape[1], []
    for heading in cells.headings:
        loose = re.findall(r"[^\s,;|]+", " ".join(heading))
        names_joints = np.sum(find_joints(loose, character) >= 0) > len(character.motors) / 2
        if len(heading) == width:
            rows.append(heading)
        elif names_joints:
            names = heading if len(heading) > width / 2 else loose
            # R writes no name over the rows' numbers.
            counted = len(names) == width - 1 and (np.diff(cells.values[:, 0]) == 1).all()
            if len(names) != width and not counted:
                raise InputError(
                    f"{path}: its header names {len(names)} columns, but line {cells.first_line} has {width}"
                )
            rows.append(["", *names] if counted else names)
    return [" ".join(row[column] for row in rows).strip() for column in range(width)]


def _plain(name: str) -> str:
    """Without separators, units, or the .1 that pandas adds to a repeated name."""
    words = [word for word in words_of(re.sub(r"\.\d+$", "", name)) if word not in _UNITS]
    return "".join(words[1:] + words[:1] if words[:1] in (["x"], ["y"], ["z"], ["w"]) else words)


def _vector(names: dict[int, str], axes: str, shunned: str) -> list[int]:
    """The columns whose names differ only by these axes, in their order. The root's come before others'."""
    # A quaternion follows the position, whose columns may have the same names.
    columns = {_plain(name): column for column, name in names.items()}
    stems = [
        name[:-1]
        for name in columns
        if all(name[:-1] + axis in columns for axis in axes) and not re.search(shunned, name[:-1])
    ]
    stems.sort(key=lambda stem: (not re.search("root|base|pelvis", stem), len(stem) > 4))
    return [columns[stems[0] + axis] for axis in axes] if stems else []


def _unit(names: list[str], units: dict[str, float]) -> str:
    return next((word for name in names for word in words_of(name) if word in units), "")


def _stated_layout(path: Path, remarks: str) -> dict[str, str]:
    stated = {}
    for key, values in LAYOUT.items():
        if found := re.search(rf"{key}{_IS}(\w+)", remarks):
            if found[1] not in values:
                raise InputError(
                    f"{path}: {key} must be {' or '.join(values)}, not {brief(found[1])}"
                )
            stated[key] = found[1]
    return stated


def _stated_rate(remarks: str) -> float | None:
    for pattern in (*_RATES, _INTERVAL):
        if found := re.search(pattern, remarks, re.MULTILINE):
            value = float(found[1].replace(",", "."))
            return 1 / value if pattern == _INTERVAL and value else value
    return None


def _clock(path: Path, stamps: Array, name: str) -> Array:
    """Seconds from 0. Without a unit, it is the first in which the frames are under a second apart."""
    stamps, steps = stamps - stamps[0], np.diff(stamps)
    for (frame,) in np.argwhere(steps <= 0):
        raise InputError(f"{path}, frame {frame + 1}: the time does not rise")
    usual = next((unit for unit, size in TIME_UNITS.items() if steps.mean() * size < 1), "s")
    times = stamps * TIME_UNITS[_unit([name], TIME_UNITS) or usual]
    check_rate(path, round(rate := (len(times) - 1) / times[-1], 3))
    # Times are often written to a few digits, which would make the speeds jitter.
    for even in (round(rate), rate):
        grid = np.arange(len(times)) / even
        if np.abs(times - grid).max() < min(0.2 / even, 0.0051):
            return grid
    return times


def _leading_clocks(values: Array, columns: list[int]) -> list[int]:
    """Unnamed columns of indices or times, which come before the root's seven."""
    options = []
    for count in range(min(3, len(columns) - 6)):
        if (np.diff(values[:, columns[:count]], axis=0) > 0).all():
            norms = np.linalg.norm(values[:, columns[count + 3 : count + 7]], axis=1)
            options.append((max(np.nan_to_num(np.abs(norms - 1).mean(), nan=1), 1e-3), count))
    error, count = min(options, default=(1, 0))
    return columns[:count] if error < 0.1 else []


def _numbered(names: dict[int, str]) -> list[int] | None:
    """The columns in order, if their names only count them, as in `q0`, `joint_12` or a sheet's letters."""
    parts = {column: re.fullmatch(r"(\D*)(\d*)", _plain(name)) for column, name in names.items()}
    matches = {column: match for column, match in parts.items() if match}
    stems = {match[1] for match in matches.values()}
    if len(matches) == len(names) and len(stems) <= 1:
        return sorted(matches, key=lambda column: int(matches[column][2][:9] or 0))
    return list(names) if all(re.fullmatch("[A-Z]{1,2}", name) for name in names.values()) else None


def read_csv(path: Path, character: Character) -> Table:
    cells = read_cells(path)
    values, header = cells.values, _header(path, cells, character)
    remarks = "\n".join(cells.remarks).lower()
    stated, rate = _stated_layout(path, remarks), _stated_rate(remarks)
    is_joint = find_joints(header, character) >= 0
    # Columns are taken out as they are understood. One without a number is a label or a margin.
    left = {
        column: name
        for column, name in enumerate(header)
        if not is_joint[column] and np.isfinite(values[:, column]).any()
    }

    def take(columns: list[int]) -> list[int]:
        for column in columns:
            del left[column]
        return columns

    def called(pattern: str | re.Pattern[str]) -> list[int]:
        return take([column for column in left if re.fullmatch(pattern, _plain(left[column]))])

    clocks, rates = called(_TIME), called("fps|framerate")
    called(_COUNTER)
    if turns := take(_vector(left, "xyzw", "vel")):
        stated["quaternion_order"] = BY_NAME
    places = take(_vector(left, "xyz", "vel|acc|ang|rot|euler|gyro|omega|grav|^[vwq]$"))
    if not (places or turns):
        clocks += take(_leading_clocks(values, list(left)))
    places = places or take(list(left)[:3])
    turns = turns or take(list(left)[:4])
    if is_joint.any() and len(turns) < 4:
        raise InputError(
            f"{path}: besides its joints, it needs three columns of the root's position and four of "
            "its quaternion. Euler angles are not read."
        )
    numbered = None if is_joint.any() else _numbered(left)
    angles = numbered or sorted([*left, *np.flatnonzero(is_joint).tolist()])
    if not is_joint.any() and len(angles) not in (len(character.driven), len(character.motors)):
        if cells.faults and len(angles) < len(character.driven):
            raise InputError(cells.faults[min(cells.faults)])
        raise InputError(
            f"{path}, line {cells.first_line}: found {values.shape[1]} values, but {Path(character.name).name} "
            f"needs {character.pose_size}: position, quaternion and {len(character.driven)} angles. "
            "For another robot's clip, `motion import` takes --source_character."
        )
    joints = np.flatnonzero(is_joint).tolist() or angles
    for column in filter(cells.faults.__contains__, [*places, *turns, *joints, *clocks, *rates]):
        raise InputError(cells.faults[column])
    for key, columns, units in (
        ("length_unit", places, LENGTH_UNITS),
        ("angle_unit", joints, ANGLE_UNITS),
    ):
        if unit := _unit([header[column] for column in columns], units):
            stated[key] = unit

    rate = values[0, rates[0]] if rates else rate
    times, doubt = None if rate is None else times_at(path, rate, len(values)), ""
    for column in clocks if rate is None else ():
        stamps, name = values[:, column], header[column]
        counts_rows = (np.diff(stamps) == 1).all() and not _unit([name], TIME_UNITS)
        if not counts_rows and (_TIME.fullmatch(_plain(name)) or (stamps % 1).any()):
            times = _clock(path, stamps, name)
            break
        if np.median(np.diff(stamps)) > 1:
            doubt = f"column {column + 1} may count frames or milliseconds"
    parts = values[:, places], values[:, turns], values[:, angles]
    names = None if numbered else [header[column] for column in angles]
    return Table(path, *parts, names, stated, times, rate_doubt=doubt)
