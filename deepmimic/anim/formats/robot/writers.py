"""Writing a robot's clip for other programs, so that it also reads back here with no flags."""

import contextlib
import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.formats.robot.layout import table_poses
from deepmimic.anim.formats.robot.table import CSV_RATE, Table
from deepmimic.anim.robot_frames import joint_order, link_tracks, root_link
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import write_archive, write_text


def write_npz(
    character: Character, poses: Array, rate: float, layout: dict[str, str], path: Path
) -> None:
    order = joint_order(character, layout["joint_order"])
    tracks = link_tracks(character, poses, rate, order, [0, *np.take(character.driven, order)])
    # Runners in C++ take every array for row-major, whatever its header says.
    arrays = {name: values.astype(np.float32, order="C") for name, values in tracks.items()}
    write_archive(path, {"fps": np.array([rate]), **arrays})


def _speaks_for_itself(table: Table, character: Character, layout: dict[str, str]) -> bool:
    with contextlib.suppress(InputError):
        inferred = table_poses(table, character, Choice())[0]
        return np.array_equal(
            inferred, table_poses(replace(table, stated=layout), character, Choice())[0]
        )
    return False


def write_csv(
    character: Character, poses: Array, rate: float, layout: dict[str, str], path: Path
) -> None:
    """Bare numbers, as robots' runners need them. Only where they would be misread does a comment come first."""
    places, turns = root_link(character, poses)
    turns = turns.as_quat(scalar_first=layout["quaternion_order"] == "wxyz")
    rows = (
        np.c_[places, turns, poses[:, 7 + joint_order(character, layout["joint_order"])]].round(7)
        + 0.0
    )
    text, table = io.StringIO(), Table(path, rows[:, :3], rows[:, 3:7], rows[:, 7:])
    if rate != CSV_RATE or not _speaks_for_itself(table, character, layout):
        print(f"# fps={rate:.10g}", *(f"{key}={value}" for key, value in layout.items()), file=text)
    csv.writer(text, lineterminator="\n").writerows(rows.tolist())
    write_text(path, text.getvalue())
