"""A robot's clip from the arrays of an NPZ file, under the names that trainers and retargeters give them."""

from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.formats.robot.table import Table, check_frames, times_at
from deepmimic.anim.motion import MAX_FILE_SIZE
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import ARCHIVE_ERRORS, read_archive

_NAMES = {
    "angles": ("joint_pos", "dof_positions", "dof_pos", "joint_positions", "qpos"),
    "joint_names": ("joint_names", "dof_names"),
    "body_places": ("body_pos_w", "body_positions"),
    "body_turns": ("body_quat_w", "body_rotations"),
    "body_names": ("body_names",),
    "places": ("root_pos", "root_pos_w", "base_pos_w", "base_pos", "root_trans"),
    "turns": ("root_rot", "root_quat", "root_quat_w", "base_quat_w", "base_quat"),
    "rate": ("fps", "frequency"),
    "interval": ("dt",),
}


def holds_robot_clip(path: Path, character: Character) -> bool:
    """A human's take has no table of angles, or has SMPL's `poses` beside those of a robot."""
    try:
        arrays = read_archive(path, MAX_FILE_SIZE, [*_NAMES["angles"], "poses"])
    except ARCHIVE_ERRORS:
        return False
    has_angles = any(arrays[name].ndim == 2 for name in arrays.keys() - {"poses"})
    return has_angles and bool(character.robot or "poses" not in arrays)


def _arrays(path: Path) -> dict[str, Array]:
    """By the keys of `_NAMES`."""
    arrays = {}
    for role, names in _NAMES.items():
        is_text = role.endswith("names")
        content = "text" if is_text else "numbers"
        try:
            found = read_archive(path, MAX_FILE_SIZE, names)
            if name := next(filter(found.__contains__, names), None):
                arrays[role] = found[name].astype(str if is_text else float)
        except ARCHIVE_ERRORS as error:
            raise InputError(
                f"{path}: {' or '.join(names)} must be a plain array of {content} ({error})"
            ) from None
        if name and not is_text and not (np.abs(arrays[role]) <= 1e6).all():
            raise InputError(f"{path}: {name} holds a value that is not a finite number")
    return arrays


def _root_first(arrays: dict[str, Array], character: Character) -> list[int]:
    """The robot's stored bodies. MuJoCo lists the world before them."""
    places, names = arrays["body_places"], np.ravel(arrays.get("body_names", [])).tolist()
    bodies, root = list(range(places.shape[1])), character.bodies[0].name
    names = [name.rpartition("/")[2] for name in names]
    if len(names) == len(bodies) and (root := root.rpartition("/")[2]) in names:
        return [names.index(root), *(body for body in bodies if names[body] not in (root, "world"))]
    turns = arrays["body_turns"][:, 0]
    at_origin = not places[:, 0].any() and not np.ptp(turns, axis=0).any()
    has_world = at_origin and len(bodies) not in (1, len(character.driven) + 1)
    return bodies[1:] if has_world else bodies


def _times(path: Path, arrays: dict[str, Array]) -> Array | None:
    for role in {"rate", "interval"} & arrays.keys():
        if arrays[role].size != 1 or arrays[role].item() <= 0:
            raise InputError(f"{path}: {_NAMES[role][0]} must be one number above zero")
    if "rate" in arrays:
        return times_at(path, arrays["rate"].item(), len(arrays["angles"]))
    if "interval" in arrays:
        return times_at(path, 1 / arrays["interval"].item(), len(arrays["angles"]))
    return None


def read_npz(path: Path, character: Character) -> Table:
    arrays, robot = _arrays(path), Path(character.name).name
    angles = arrays.get("angles", np.empty(0))
    if angles.ndim != 2:
        raise InputError(f"{path}: needs joint_pos, with a row of angles for each frame")
    check_frames(path, frames := len(angles))
    names = arrays["joint_names"].ravel().tolist() if "joint_names" in arrays else None
    counts = {len(character.driven), len(character.motors)}
    root: list[Array] = []
    bodies, usual, stated = None, "", {}
    # MuJoCo's qpos starts with the root, whose free joint may be among the names.
    columns = angles.shape[1] - 7
    if (
        columns in ({len(names), len(names) - 1} if names else counts)
        and angles.shape[1] not in counts
    ):
        root, usual = [angles[:, :3], angles[:, 3:7]], "wxyz"
        angles, names = angles[:, 7:], names and names[-columns:]
    if angles.shape[1] not in ({len(names)} if names else counts):
        wanted = (
            f"it names {len(names)} joints" if names else f"{robot} needs {len(character.driven)}"
        )
        raise InputError(
            f"{path}: has {angles.shape[1]} angles a frame, but {wanted}. "
            "For another robot's clip, `motion import` takes --source_character."
        )
    if {"body_places", "body_turns"} <= arrays.keys():
        places, turns = arrays["body_places"], arrays["body_turns"]
        count = max(places.shape[1:2], default=0) or 1
        if (places.shape, turns.shape) != ((frames, count, 3), (frames, count, 4)):
            raise InputError(
                f"{path}: its bodies' places are {places.shape} and their quaternions {turns.shape}, "
                f"but each of its {frames} frames needs 3 and 4 numbers for each body"
            )
        order = _root_first(arrays, character)
        bodies, usual = places[:, order], "wxyz"
        root = [places[:, order[0]], turns[:, order[0]]]
        stated = {"length_unit": "m", "angle_unit": "rad", "up_axis": "z"}
    elif {"places", "turns"} <= arrays.keys():
        root = [arrays["places"], arrays["turns"]]
    if [part.shape for part in root] != [(frames, 3), (frames, 4)]:
        raise InputError(
            f"{path}: beside joint_pos, a robot's clip needs body_pos_w and body_quat_w, or root_pos "
            f"of ({frames}, 3) and root_rot of ({frames}, 4)"
        )
    times, doubt = _times(path, arrays), "the array 'fps' is missing"
    return Table(path, root[0], root[1], angles, names, stated, times, bodies, usual, doubt)
