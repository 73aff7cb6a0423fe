"""Reading motion from NumPy files: SMPL's parameters, joint positions, and generators' features."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.choice import Choice, assumed_rate, check_extent, numbered_take
from deepmimic.anim.formats.joint_positions import world_rotations
from deepmimic.anim.formats.motion_features import (
    FEATURE_RATES,
    HUMAN_ML,
    MOTION_X,
    parameters_of_motion_x,
    positions_of_human_ml,
    positions_of_motion_streamer,
)
from deepmimic.anim.formats.pickles import pickle_refusal
from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE, Rig
from deepmimic.anim.formats.skeletons import BY_COUNT, SMPL
from deepmimic.anim.formats.smpl import rig_of_smpl
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import ARCHIVE_ERRORS, check_size, read_archive
from deepmimic.util.quaternions import to_quaternions

# What different programs call each array. A tracker's values in the world come before its camera's.
_KEYS = {
    "rate": ("mocap_framerate", "mocap_frame_rate", "fps", "frame_rate", "framerate"),
    "poses": ("pose_world", "poses", "fullpose", "smpl_poses", "pose"),
    "root": ("root_orient", "global_orient"),
    "body": ("pose_body", "body_pose"),
    "travel": ("trans_world", "trans", "transl", "smpl_trans"),
    "scaling": ("smpl_scaling",),
    "positions": ("posed_joints", "joints", "positions", "motion"),
    "rotations": ("global_rot_mats",),
    "lengths": ("lengths",),
}
_NAMES_KEY = "joint_names"
TEXT_RATE, USUAL_RATE, AIST_RATE = 20, 30, 60
# Counts of joints whose first 22 are SMPL's: with landmarks, SMPL+H's and SMPL-X's.
LONGER_SMPL = (45, 52, 55, 73, 127, 144)
# The usual bone's change of length, beyond which the joints are not the ones assumed.
MAX_STRETCH = 0.25


@contextlib.contextmanager
def _readable(path: Path) -> Iterator[None]:
    check_size(path, MAX_CAPTURE_SIZE)
    try:
        yield
    except (*ARCHIVE_ERRORS, OSError) as error:
        if "pickle" in str(error).lower() or "Python objects" in str(error):
            raise pickle_refusal(path) from None
        raise InputError(
            f"{path}: not a NumPy file, or a damaged one ({brief(str(error))})"
        ) from None


def _floats(path: Path, name: str, values: Array) -> Array:
    if values.dtype.kind not in "fiu" or not (np.abs(values) < 1e6).all():
        raise InputError(f"{path}: {name} must hold finite numbers")
    return np.array(values, float)


def _is_features(values: Array) -> bool:
    """(frames, features), or a batch of those. MDM's (joints, 3, frames) may have as many frames."""
    return values.ndim in (2, 3) and values.shape[-1] in FEATURE_RATES and values.shape[-2] != 3


def _positions(path: Path, values: Array, names: Array | None) -> Array:
    """(frames, joints, 3) of a skeleton that we know, from one take in any layout."""
    shape, counts = values.shape, (*BY_COUNT, *LONGER_SMPL)
    if values.ndim == 2 and shape[1] / 3 in counts:
        values = values.reshape(len(values), shape[1] // 3, 3)
    if values.ndim == 3 and shape[1] == 3 != shape[-1]:  # Time comes last, as MDM has it.
        values = values.transpose(2, 0, 1)
    is_table = values.ndim == 3 and values.shape[2] == 3
    if is_table and names is not None and names.shape == values.shape[1:2]:
        plain = [_plain(name) for name in names.astype(str)]
        for skeleton in (BY_COUNT[30], BY_COUNT[24], SMPL):
            if {*(wanted := [*map(_plain, skeleton.names)])} <= {*plain}:
                return values[:, [*map(plain.index, wanted)]]
    if not is_table or values.shape[1] not in counts:
        raise InputError(
            f"{path}: an array of the shape {shape} has no joint names to go by. It must be "
            "(frames, joints, 3) with the joints of SMPL, SMPL+H, SMPL-X or Kimodo's SOMA, or "
            "(frames, features) with 263, 272 or 322 features."
        )
    return values[:, :22] if values.shape[1] in LONGER_SMPL else values


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _rig_of_positions(
    path: Path, positions: Array, matrices: Array | None, rate: float, notes: list[str]
) -> Rig:
    check_extent(path, *positions.shape[:2])
    skeleton = BY_COUNT[positions.shape[1]]
    bones = (positions - positions[:, skeleton.parents])[:, 1:]
    lengths = np.linalg.norm(bones, axis=2)
    if not lengths.all() or np.median(lengths.std(axis=0) / lengths.mean(axis=0)) > MAX_STRETCH:
        raise InputError(
            f"{path}: its bones do not keep their lengths, so its joints are not in the order of "
            f"{skeleton.title}, or its values are still normalized"
        )
    if (
        matrices is None
        or matrices.shape != (*positions.shape, 3)
        or np.linalg.det(matrices).min() < 0.5
    ):
        turns = world_rotations(skeleton, positions)
        notes = [
            *notes,
            "rotations: worked out from the positions, so the twist of the hands and the head is a guess",
        ]
    else:
        turns = [Rotation.from_matrix(matrices[:, joint]) for joint in range(len(skeleton.names))]
    unturns = [turns[parent].inv() for parent in skeleton.parents[1:]]
    return Rig(
        str(path),
        skeleton.names,
        skeleton.parents,
        1 / rate,
        [
            positions[:, 0],
            *(
                np.median(unturn.apply(bones[:, at]), axis=0)[None]
                for at, unturn in enumerate(unturns)
            ),
        ],
        [
            to_quaternions(turn)
            for turn in [turns[0], *(a * b for a, b in zip(unturns, turns[1:], strict=True))]
        ],
        notes=(
            f"joints: the file names none, so they are taken to be those of {skeleton.title}",
            *notes,
        ),
    )


def _rate(
    path: Path, arrays: dict[str, Array], choice: Choice, usual: float
) -> tuple[float, list[str]]:
    if "rate" not in arrays or choice.frame_rate:
        return assumed_rate(choice, usual)
    rate = float(arrays["rate"].flat[0]) if arrays["rate"].size else 0
    if not 1 <= rate <= 1000:
        raise InputError(
            f"{path}: its frame rate is {rate:g}. Give the true one with --frame_rate."
        )
    return rate, []


def _rig_of_array(
    path: Path, arrays: dict[str, Array], names: Array | None, choice: Choice, from_text: bool
) -> Rig:
    """Of the positions or features. `from_text`: 22 joints are HumanML3D's, at its rate."""
    values, matrices = arrays["positions"], arrays.get("rotations")
    is_features = _is_features(values)
    if values.ndim > (2 if is_features else 3):
        take = numbered_take(path, len(values), choice)
        matrices = (
            matrices[take]
            if matrices is not None and matrices.shape[:1] == values.shape[:1]
            else None
        )
        # A generator pads its takes to the longest.
        lengths = arrays.get("lengths", np.zeros(0))
        frames = slice(int(lengths[take]) if lengths.shape == values.shape[:1] else None)
        values = values[take]
    else:
        frames = slice(None)
    if is_features:
        values, width = values[frames], values.shape[1]
        check_extent(path, len(values), 22)
        timing = _rate(path, arrays, choice, FEATURE_RATES[width])
        if width == MOTION_X:
            poses, travel = parameters_of_motion_x(values)
            return rig_of_smpl(path, [poses], travel, Choice(), *timing)
        convert = positions_of_human_ml if width == HUMAN_ML else positions_of_motion_streamer
        return _rig_of_positions(path, convert(values), None, *timing)
    positions = _positions(path, values, names)[frames]
    is_text = from_text and 22 in values.shape[:2] and positions.shape[1] == 22
    timing = _rate(path, arrays, choice, TEXT_RATE if is_text else USUAL_RATE)
    # Rotations are in the file's order of joints, which the positions may have left.
    in_order = names is None or np.array_equal(positions, values)
    return _rig_of_positions(path, positions, matrices if in_order else None, *timing)


def read_npy(path: Path, choice: Choice) -> Rig:
    with _readable(path):
        # Mapped, so that a header cannot ask for more memory than the file has bytes.
        values = np.lib.format.open_memmap(path, "r")
    return _rig_of_array(
        path, {"positions": _floats(path, "its array", values)}, None, choice, True
    )


def read_npz(path: Path, choice: Choice) -> Rig:
    with _readable(path):
        stored = read_archive(
            path, MAX_CAPTURE_SIZE, [key for keys in _KEYS.values() for key in keys]
        )
        if not stored:  # A pickled dictionary is then refused as that.
            read_archive(path, MAX_CAPTURE_SIZE)
    keys = {kind: key for kind, keys in _KEYS.items() for key in keys[::-1] if key in stored}
    if keys.get("poses") == "pose_world" and keys.get("travel") != "trans_world":
        keys.pop("travel", None)  # It is in the camera's axes.
    arrays = {kind: _floats(path, key, stored[key]) for kind, key in keys.items()}
    if "poses" in arrays or {"root", "body"} <= set(arrays):
        parts = [arrays["poses"]] if "poses" in arrays else [arrays["root"], arrays["body"]]
        travel, usual = arrays.get("travel"), USUAL_RATE
        if travel is not None and (scaling := arrays.get("scaling")) is not None:  # As in AIST++.
            if scaling.size != 1 or scaling.item() < 1e-6:
                raise InputError(f"{path}: smpl_scaling must be one number above zero")
            travel, usual = travel / scaling.item(), AIST_RATE
        up = "+z" if keys.get("rate", "").startswith("mocap") else "+y"  # AMASS has Z up.
        return rig_of_smpl(path, parts, travel, choice, *_rate(path, arrays, choice, usual), up)
    if "positions" not in arrays:
        raise InputError(
            f"{path}: has no array of motion: poses, root_orient with pose_body, posed_joints or joints. "
            "For a robot's clip, name the robot with --character_files."
        )
    names = None
    with contextlib.suppress(*ARCHIVE_ERRORS):  # Names that are pickled are done without.
        names = read_archive(path, MAX_CAPTURE_SIZE, [_NAMES_KEY]).get(_NAMES_KEY)
    return _rig_of_array(path, arrays, names, choice, keys["positions"] == "motion")
