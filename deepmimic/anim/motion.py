"""Clips in the original's JSON format."""

import contextlib
import hashlib
import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import MEGABYTE, write_text
from deepmimic.util.json_file import Fields, is_number, read_json

MAX_FILE_SIZE = 128 * MEGABYTE
MAX_FRAMES = 200_000
MEASURES = "Measures"  # The key under which a file states those of its body.
_ORIGINALS_KEYS = (
    "RightJoints", "LeftJoints", "VelFilterCutoff", "EnableCycleSync", "CycleSyncRootPos", "CycleSyncRootRot",
    "CycleSyncRootHeight",
)  # fmt: skip


@dataclass(frozen=True)
class Motion:
    name: str
    times: Array  # (frames,), rising from 0
    poses: Array  # (frames, pose size), with unit quaternions
    loops: bool
    weight: float = 1.0  # In a list, how often the clip is drawn.

    @property
    def length(self) -> float:
        return float(self.times[-1])


def fingerprint(motions: list[Motion]) -> str:
    """Identifies the clips' content, whatever their names and formatting."""
    digest = hashlib.sha256()
    for motion in motions:
        # Rounded at an odd offset, so that no typed decimal sits on an edge between two results.
        for values in (motion.times, motion.poses):
            digest.update(np.floor(values * 1e3 + 0.31830989).astype("<i8").tobytes())
    return digest.hexdigest()[:16]


def fits(motion: Motion, character: Character) -> bool:
    """Whether the poses have the character's size, and unit quaternions where it has them."""
    return motion.poses.shape[1] == character.pose_size and all(
        np.allclose(np.linalg.norm(motion.poses[:, start : start + 4], axis=1), 1, atol=1e-3)
        for start in character.quaternion_starts.values()
    )


def _frame_table(fields: Fields, character: Character) -> Array:
    rows = fields.get("Frames")
    if not isinstance(rows, list) or not 2 <= len(rows) <= MAX_FRAMES:
        raise InputError(f"{fields.place}: Frames must be a list of 2 to {MAX_FRAMES} rows")
    width = character.pose_size + 1
    # The loop below names the fault.
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if {*map(type, itertools.chain.from_iterable(rows))} <= {int, float}:
            table = np.array(rows, float)
            if table.shape[1:] == (width,) and (np.abs(table) <= 1e6).all():
                return table
    for frame, row in enumerate(rows):
        place = f"{fields.place}, frame {frame}"
        if not isinstance(row, list) or len(row) != width:
            found = f"{len(row)} values" if isinstance(row, list) else brief(row)
            raise InputError(
                f"{place}: found {found}, but {Path(character.name).name} needs rows of {width}"
            )
        for column, value in enumerate(row):
            if not is_number(value) or abs(value) > 1e6:
                owner = np.searchsorted(character.skeleton.pose_index, column - 1, "right") - 1
                name = character.bodies[owner].name if column else "duration"
                raise InputError(
                    f"{place}, column {column} ({name}): {brief(value)} is not a finite number within a million"
                )
    return np.array(rows, float)


def read_clip(path: Path, character: Character) -> Motion:
    return clip_of(read_json(path, MAX_FILE_SIZE), character)


def clip_of(fields: Fields, character: Character) -> Motion:
    fields.expect(["Loop", "Frames"], (*_ORIGINALS_KEYS, MEASURES))
    loops = fields.choice("Loop", ("wrap", "none"), "none") == "wrap"
    table = _frame_table(fields, character)
    durations, poses = table[:-1, 0], np.ascontiguousarray(table[:, 1:])
    if durations.min() < 1e-6:
        frame = durations.argmin()
        raise InputError(
            f"{fields.place}, frame {frame}: the duration {durations[frame]:g} must be above zero"
        )
    for body, start in character.quaternion_starts.items():
        norms = np.linalg.norm(poses[:, start : start + 4], axis=1, keepdims=True)
        if norms.min() < 1e-6:
            raise InputError(
                f"{fields.place}, frame {norms.argmin()}, joint {character.bodies[body].name}: "
                "the quaternion is zero. No rotation is written 1, 0, 0, 0."
            )
        poses[:, start : start + 4] /= norms
    return Motion(fields.place, np.r_[0, np.cumsum(durations)], poses, loops)


def save_motion(motion: Motion, path: Path, measures: dict[str, float] | None = None) -> None:
    durations = np.r_[np.diff(motion.times), 0]
    rows = (
        f"[{duration:.9f}, {', '.join(map(repr, (pose.round(7) + 0.0).tolist()))}]"
        for duration, pose in zip(durations, motion.poses, strict=True)
    )
    body = f'"{MEASURES}": {json.dumps(measures)},\n' if measures else ""
    head = f'{{\n"Loop": "{"wrap" if motion.loops else "none"}",\n{body}"Frames":\n[\n'
    write_text(path, head + ",\n".join(rows) + "\n]\n}\n")
