"""A robot's clips as its community keeps them: CSV and NPZ."""

from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.robot.csv_columns import read_csv
from deepmimic.anim.formats.robot.layout import table_poses
from deepmimic.anim.formats.robot.npz_arrays import holds_robot_clip, read_npz
from deepmimic.anim.formats.robot.table import (
    CSV_RATE,
    USUAL_LAYOUT,
    Table,
    check_frames,
    check_rate,
)
from deepmimic.anim.formats.robot.transfer import transfer
from deepmimic.anim.formats.robot.writers import write_csv, write_npz
from deepmimic.anim.motion import Motion
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

ROBOT_RATES = {".csv": CSV_RATE, ".npz": 50}  # Frames a second that other programs assume.


def is_robot_clip(path: Path, character: Character) -> bool:
    """By its name. An NPZ may also be a human's take."""
    suffix = path.suffix.lower()
    return suffix == ".csv" or (suffix == ".npz" and holds_robot_clip(path, character))


def _need_robot(path: Path, character: Character) -> None:
    if not character.robot:
        raise InputError(
            f"{path}: this format holds a robot's joint angles. Name the robot with --character_files."
        )


def _times(table: Table, choice: Choice) -> tuple[Array, str]:
    """And words on where they come from."""
    if table.times is not None:
        rate = (len(table.times) - 1) / table.times[-1]
        overruled = choice.frame_rate and not np.isclose(choice.frame_rate, rate)
        remark = " as the file states, so --frame_rate is ignored" if overruled else ""
        return table.times, f"{rate:g} frames a second{remark}"
    if table.rate_doubt and not choice.frame_rate:
        raise InputError(f"{table.path}: {table.rate_doubt}. Give --frame_rate.")
    rate = choice.frame_rate or CSV_RATE
    remark = "" if choice.frame_rate else " unless --frame_rate says otherwise"
    return np.arange(len(table.places)) / rate, f"{rate:g} frames a second{remark}"


def read_robot_clip(
    path: Path, character: Character, choice: Choice, source: Character | None = None
) -> tuple[Motion, list[str]]:
    """The clip, and lines on how it was read. `source`, if it is a robot, is the one that the file is for."""
    _need_robot(path, character)
    owner = source if source and source.robot else character
    table = (read_csv if path.suffix.lower() == ".csv" else read_npz)(path, owner)
    poses, layout, lines = table_poses(table, owner, choice)
    if owner is not character:
        poses, more = transfer(path, poses, owner, character)
        lines += more
    times, rate = _times(table, choice)
    facts = [f"quaternions {layout['quaternion_order']}", f"joints {layout['joint_order']}"]
    for kind in ("length", "angle"):
        if (unit := layout[f"{kind}_unit"]) != USUAL_LAYOUT[f"{kind}_unit"]:
            facts.append(f"{kind}s in {unit}")
    return Motion(str(path), times, poses, False), [f"read with {', '.join(facts)}, {rate}", *lines]


def write_robot_clip(character: Character, motion: Motion, path: Path, choice: Choice) -> None:
    """A row for each of the clip's frames, which must be evenly spaced."""
    _need_robot(path, character)
    chosen = {"quaternion_order": choice.quaternion_order, "joint_order": choice.joint_order}
    layout = {key: chosen.get(key) or usual for key, usual in USUAL_LAYOUT.items()}
    write = write_npz if path.suffix.lower() == ".npz" else write_csv
    check_frames(path, len(motion.times))
    check_rate(path, rate := round(1 / motion.times[1], 6))
    write(character, motion.poses, rate, layout, path)
