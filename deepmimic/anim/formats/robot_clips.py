"""A robot's clips as its community keeps them: CSV and NPZ, with Z up and no names.

Quaternion order and joint order are worked out from the data. Where it does not decide, we ask.
"""

import csv
import io
import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.kinematics import CENTER, ROTATION, clearances, posed
from deepmimic.anim.motion import MAX_FILE_SIZE, MAX_FRAMES, Motion
from deepmimic.anim.robot import UPRIGHT
from deepmimic.anim.robot_frames import JOINT_ORDERS, joint_order, link_frames, link_tracks
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import (
    ARCHIVE_ERRORS,
    read_archive,
    read_text,
    write_archive,
    write_text,
)

QUATERNION_ORDERS = ("xyzw", "wxyz")
CSV_RATE = 30
ROBOT_RATES = {".csv": CSV_RATE, ".npz": 50}  # Frames a second that other programs assume.
_SEPARATOR, _NUMBER = re.compile(r" *[,;\t] *| +"), re.compile(r"[-+.\d]")
_NPZ_KEYS = ("fps", "joint_pos", "body_pos_w", "body_quat_w")
# An order is decided if its fault is this many times smaller than the other's, with the floor added to both.
MARGIN, LEAST_FAULT = 2.0, 0.01


def is_robot_clip(path: Path, character: Character) -> bool:
    """By its name. An NPZ that exists may also be a human's take."""
    suffix = path.suffix.lower()
    if suffix == ".npz" and character.robot:
        try:
            return bool(read_archive(path, MAX_FILE_SIZE, ["joint_pos"]))
        except ARCHIVE_ERRORS:
            return False
    return suffix == ".csv"


def _need_robot(path: Path, character: Character) -> None:
    if not character.robot:
        raise InputError(
            f"{path}: this format holds a robot's joint angles. Name the robot with --character_files."
        )


def _poses(character: Character, table: Array, quaternions: str, joints: str) -> Array:
    """From rows of position, quaternion and angles."""
    poses = np.empty_like(table)
    turns = Rotation.from_quat(table[:, 3:7], scalar_first=quaternions == "wxyz")
    poses[:, :3] = UPRIGHT.apply(table[:, :3])
    poses[:, 3:7] = (UPRIGHT * turns).as_quat(scalar_first=True)
    poses[:, 7 + joint_order(character, joints)] = table[:, 7:]
    return poses


def _decide(path: Path, flag: str, faults: dict[str, float], usual: str = "") -> str:
    """The `usual` one also wins a draw."""
    best, other = sorted(faults, key=faults.__getitem__)
    if faults[other] + LEAST_FAULT > MARGIN * (faults[best] + LEAST_FAULT):
        return best
    if usual:
        return usual
    raise InputError(
        f"{path}: the data does not tell its {flag.replace('_', ' ')}. Give --{flag} {' or '.join(faults)}."
    )


def _beyond_limits(character: Character, poses: Array) -> float:
    low, high = character.joint_limits
    return float(np.abs(poses[:, 7:] - poses[:, 7:].clip(low, high)).sum(axis=1).mean())


def _unlikeliness(character: Character, poses: Array) -> float:
    """A wrong order turns a robot over, takes its feet off the ground or into it, and makes them slide."""
    frames = np.arange(0, len(poses) - 1, len(poses) // 500 + 1)
    state, later, rows = (
        posed(character, poses[frames]),
        posed(character, poses[frames + 1]),
        np.arange(len(frames)),
    )
    heights = clearances(character.skeleton, state, rows)
    moves = (later.bodies - state.bodies)[rows, heights.argmin(axis=1), CENTER:ROTATION]
    up = Rotation.from_quat(state.pose[:, 3:7], scalar_first=True).apply([0, 0, 1])[:, 1]
    faults = np.abs(heights.min(axis=1)), 3 * np.linalg.norm(moves, axis=1), 0.1 * (1 - up)
    return float(np.median(faults, axis=1).sum())


def _checked(path: Path, table: Array) -> Array:
    if not 2 <= len(table) <= MAX_FRAMES:
        raise InputError(f"{path}: has {len(table)} frames; a clip needs 2 to {MAX_FRAMES}")
    for frame, column in np.argwhere(~(np.abs(table) <= 1e6)):
        raise InputError(f"{path}, frame {frame}, column {column + 1}: not a finite number")
    for (frame,) in np.argwhere(np.abs(np.linalg.norm(table[:, 3:7], axis=1) - 1) > 0.1):
        raise InputError(f"{path}, frame {frame}: the root's rotation is not a unit quaternion")
    return table


def _csv_table(path: Path, character: Character) -> Array:
    text = read_text(path, MAX_FILE_SIZE)
    # Where semicolons part the values, a comma is a decimal one.
    text, rows = text.replace(",", ".") if ";" in text else text, list[Array]()
    for line, content in enumerate(text.split("\n"), 1):
        cells = _SEPARATOR.split(content.replace('"', "").strip().rstrip(",; \t"))
        is_header = not rows and not any(map(_NUMBER.match, cells))
        if cells == [""] or is_header:
            continue
        if len(cells) != character.pose_size:
            raise InputError(
                f"{path}, line {line}: found {len(cells)} values, but {Path(character.name).name} needs "
                f"{character.pose_size}: position, quaternion and {len(character.driven)} angles"
            )
        try:
            rows.append(np.array(cells, float))
        except ValueError:
            raise InputError(f"{path}, line {line}: {brief(content)} is not all numbers") from None
    return _checked(path, np.reshape(rows, (-1, character.pose_size)))


def _read_csv(path: Path, character: Character, choice: Choice) -> tuple[Array, float, str]:
    table = _csv_table(path, character)
    faults = {
        order: _beyond_limits(character, _poses(character, table, "xyzw", order))
        for order in JOINT_ORDERS
    }
    joints = choice.joint_order or _decide(path, "joint_order", faults, JOINT_ORDERS[0])
    options = {order: _poses(character, table, order, joints) for order in QUATERNION_ORDERS}
    faults = {order: _unlikeliness(character, poses) for order, poses in options.items()}
    order, rate = (
        choice.quaternion_order or _decide(path, "quaternion_order", faults),
        choice.frame_rate,
    )
    said = (
        f"{rate:g} frames a second"
        if rate
        else f"{CSV_RATE} frames a second unless --frame_rate says otherwise"
    )
    return options[order], rate or CSV_RATE, f"quaternions {order}, joints {joints}, {said}"


def _read_npz(path: Path, character: Character, choice: Choice) -> tuple[Array, float, str]:
    try:
        arrays = read_archive(path, MAX_FILE_SIZE, _NPZ_KEYS)
        rate, angles, places, turns = (arrays[key].astype(float) for key in _NPZ_KEYS)
    except KeyError as error:
        raise InputError(f"{path}: the array {error} is missing") from None
    except ARCHIVE_ERRORS as error:
        raise InputError(f"{path}: not a readable NumPy archive of numbers ({error})") from None
    count, frames = len(character.driven), angles.shape[:1]
    bodies = places.shape[1:2] or (0,)
    shapes = (*frames, count), (*frames, *bodies, 3), (*frames, *bodies, 4)
    if (angles.shape, places.shape, turns.shape) != shapes or not bodies[0]:
        raise InputError(
            f"{path}: joint_pos is {angles.shape}, body_pos_w {places.shape} and body_quat_w {turns.shape}, "
            f"but {Path(character.name).name} needs {count} angles, and a place and a quaternion for each body"
        )
    if rate.size != 1 or not 1 <= rate.item() <= 1000:
        raise InputError(f"{path}: fps must be one number from 1 to 1000")
    table = _checked(path, np.c_[places[:, 0], turns[:, 0], angles])
    quaternions = choice.quaternion_order or "wxyz"
    options = {order: _poses(character, table, quaternions, order) for order in JOINT_ORDERS}

    def fault(order: str) -> float:
        """The stored bodies against those that the angles give."""
        if bodies[0] != count + 1:
            return _beyond_limits(character, options[order])
        links = [0, *np.take(character.driven, joint_order(character, order))]
        own = link_frames(character, posed(character, options[order]).bodies, links)[0]
        return float(np.linalg.norm(own - np.nan_to_num(places), axis=2).mean())

    alike = np.array_equal(options[JOINT_ORDERS[0]], options[JOINT_ORDERS[1]])
    joints = choice.joint_order or _decide(
        path, "joint_order", {order: fault(order) for order in options}, JOINT_ORDERS[0] * alike
    )
    return options[joints], rate.item(), f"joints {joints}, {rate.item():g} frames a second"


def read_robot_clip(path: Path, character: Character, choice: Choice) -> tuple[Motion, list[str]]:
    """The clip, and a line on how it was read."""
    _need_robot(path, character)
    read = _read_csv if path.suffix.lower() == ".csv" else _read_npz
    poses, rate, how = read(path, character, choice)
    return Motion(str(path), np.arange(len(poses)) / rate, poses, False), [f"read with {how}"]


def write_robot_clip(character: Character, motion: Motion, path: Path, choice: Choice) -> None:
    """A row for each of the clip's frames, which must be evenly spaced."""
    _need_robot(path, character)
    order, poses = joint_order(character, choice.joint_order or JOINT_ORDERS[0]), motion.poses
    if path.suffix.lower() == ".npz":
        rate, links = 1 / motion.times[1], [0, *np.take(character.driven, order)]
        tracks = link_tracks(character, poses, rate, order, links)
        arrays = {name: values.astype(np.float32) for name, values in tracks.items()}
        write_archive(path, {"fps": np.array([round(rate, 6)]), **arrays})
        return
    turns = UPRIGHT.inv() * Rotation.from_quat(poses[:, 3:7], scalar_first=True)
    turns = turns.as_quat(scalar_first=choice.quaternion_order == "wxyz")
    table = np.c_[UPRIGHT.inv().apply(poses[:, :3]), turns, poses[:, 7 + order]]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        (table.round(7) + 0.0).tolist()
    )
    write_text(path, text.getvalue())
