"""Reading motion from NumPy files: SMPL's parameters, joint positions, and HumanML3D's features."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.choice import Choice, assumed_rate, check_extent, choose_take
from deepmimic.anim.formats.joint_positions import world_rotations
from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE, Rig, to_quaternions
from deepmimic.anim.formats.skeletons import BY_COUNT, SMPL
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import ARCHIVE_ERRORS, check_size, read_archive

# What different programs call each array.
_KEYS = {
    "rate": ("mocap_framerate", "mocap_frame_rate", "fps", "frame_rate", "framerate"),
    "poses": ("poses", "fullpose", "smpl_poses"),
    "root": ("root_orient", "global_orient"),
    "body": ("pose_body", "body_pose"),
    "travel": ("trans", "transl", "smpl_trans"),
    "positions": ("posed_joints", "joints", "positions", "motion"),
    "rotations": ("global_rot_mats",),
}
FEATURES, TEXT_RATE, USUAL_RATE = 263, 20, 30
MAX_STRETCH = (
    0.25  # The usual bone's change of length, beyond which the joints are not the ones assumed.
)


@contextlib.contextmanager
def _readable(path: Path) -> Iterator[None]:
    check_size(path, MAX_CAPTURE_SIZE)
    try:
        yield
    except (*ARCHIVE_ERRORS, OSError) as error:
        if "pickle" in str(error).lower() or "Python objects" in str(error):
            raise InputError(
                f"{path}: is not a plain array. If it is pickled, as MDM's results.npy is, loading it could run "
                "code: save its motion alone with numpy.save."
            ) from None
        raise InputError(
            f"{path}: not a NumPy file, or a damaged one ({brief(str(error))})"
        ) from None


def _floats(path: Path, name: str, values: Array) -> Array:
    if values.dtype.kind not in "fiu" or not (np.abs(values) < 1e6).all():
        raise InputError(f"{path}: {name} must hold finite numbers")
    return np.array(values, float)


def _one_take(path: Path, values: Array, dimensions: int, choice: Choice) -> Array:
    """A batch's takes go by their numbers."""
    if values.ndim <= dimensions:
        return values
    names = list(map(str, range(min(len(values), 10_000))))
    return values[choose_take(path, names, [True] * len(names), choice.take)]


def _positions_of_features(features: Array) -> Array:
    """(frames, 22, 3). The columns are half the turn, the ground step, the height, and 21 joints from there."""
    unturn = Rotation.from_rotvec(np.outer(np.r_[0, np.cumsum(features[:-1, 0])], [0, -2, 0]))
    steps = np.vstack([np.zeros(3), np.insert(features[:-1, 1:3], 1, 0, axis=1)])
    local = np.hstack([np.outer(features[:, 3], [0, 1, 0]), features[:, 4:67]]).reshape(-1, 22, 3)
    return np.cumsum(unturn.apply(steps), axis=0)[:, None] + np.einsum(
        "fij,fkj->fki", unturn.as_matrix(), local
    )


def _positions(path: Path, values: Array, choice: Choice) -> Array:
    """(frames, joints, 3), from any layout that is known."""
    shape, has_features = values.shape, values.shape[-1:] == (FEATURES,) and values.ndim in (2, 3)
    values = _one_take(path, values, 2 if has_features and shape[-2] != 3 else 3, choice)
    if values.ndim == 2 and has_features:
        check_extent(path, len(values), 22)
        return _positions_of_features(values)
    if (
        values.ndim == 3 and values.shape[1] == 3 != values.shape[2]
    ):  # Time comes last, as MDM has it.
        values = values.transpose(2, 0, 1)
    if values.ndim != 3 or values.shape[2] != 3 or values.shape[1] not in BY_COUNT:
        raise InputError(
            f"{path}: an array of the shape {shape} has no joint names to go by. It must be "
            f"(frames, {FEATURES}), or (frames, joints, 3) with SMPL's first 22 or 24 joints "
            "or the 30 of Kimodo's SOMA."
        )
    check_extent(path, *values.shape[:2])
    return values


def _rig_of_positions(
    path: Path, positions: Array, matrices: Array | None, rate: float, notes: list[str]
) -> Rig:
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


def _rig_of_smpl(path: Path, arrays: dict[str, Array], rate: float, notes: list[str]) -> Rig:
    parts = [arrays["poses"]] if "poses" in arrays else [arrays["root"], arrays["body"]]
    frames = len(parts[0]) if parts[0].ndim > 1 else 1
    check_extent(path, frames, len(SMPL.names))
    travel = arrays.get("travel", np.zeros((frames, 3)))
    widths = [part.size / frames * (part.shape[:1] == (frames,)) for part in parts]
    if sum(widths) not in (66, 72, 156, 165) or not all(widths) or travel.shape != (frames, 3):
        shapes = " and ".join(str(part.shape) for part in (*parts, travel))
        raise InputError(
            f"{path}: its poses and travel have the shapes {shapes}. "
            "SMPL has 66, 72, 156 or 165 values a frame, and 3."
        )
    vectors = np.hstack([part.reshape(frames, -1) for part in parts])[:, :66].reshape(frames, 22, 3)
    upright = Rotation.from_rotvec(vectors[:, 0]).apply([0, 1, 0]).mean(axis=0) > 0.8
    # AMASS, which states its rate, has Z up: a figure along its Y may be lying.
    up = "+z" if upright[2] else "+y" if upright[1] and "rate" not in arrays else None
    notes = [*notes, "body: an ordinary adult's, as the true bone lengths need the licensed model"]
    return Rig(
        str(path),
        SMPL.names,
        SMPL.parents,
        1 / rate,
        [travel, *SMPL.offsets[1:, None]],
        [to_quaternions(Rotation.from_rotvec(vectors[:, joint])) for joint in range(22)],
        up=up,
        metres=1.0,
        notes=(
            *notes,
            *["travel: the file has no trans, so the figure stays in place"]
            * ("travel" not in arrays),
        ),
    )


def read_npy(path: Path, choice: Choice) -> Rig:
    with _readable(path):
        # Mapped, so that a header cannot ask for more memory than the file has bytes.
        values = np.lib.format.open_memmap(path, "r")
    positions = _positions(path, _floats(path, "its array", values), choice)
    usual = TEXT_RATE if positions.shape[1] == 22 else USUAL_RATE
    return _rig_of_positions(path, positions, None, *assumed_rate(choice, usual))


def read_npz(path: Path, choice: Choice) -> Rig:
    with _readable(path):
        stored = read_archive(
            path, MAX_CAPTURE_SIZE, [key for keys in _KEYS.values() for key in keys]
        )
    arrays = {
        kind: _floats(path, key, stored[key])
        for kind, keys in _KEYS.items()
        for key in keys[::-1]
        if key in stored
    }
    rate, notes = assumed_rate(choice, USUAL_RATE)
    if "rate" in arrays and not choice.frame_rate:
        rate, notes = float(arrays["rate"].flat[0]) if arrays["rate"].size else 0, []
        if not 1 <= rate <= 1000:
            raise InputError(
                f"{path}: its frame rate is {rate:g}. Give the true one with --frame_rate."
            )
    if "poses" in arrays or {"root", "body"} <= set(arrays):
        return _rig_of_smpl(path, arrays, rate, notes)
    if "positions" not in arrays:
        raise InputError(
            f"{path}: has no array of motion: poses, root_orient with pose_body, posed_joints or joints"
        )
    positions = _positions(path, arrays["positions"], choice)
    return _rig_of_positions(path, positions, arrays.get("rotations"), rate, notes)
