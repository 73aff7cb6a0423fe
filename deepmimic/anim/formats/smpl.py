"""A rig from SMPL's parameters, however a program lays them out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.choice import Choice, check_extent, numbered_take
from deepmimic.anim.formats.rig import AXES, Rig
from deepmimic.anim.formats.skeletons import SMPL
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_quaternions

JOINT_COUNTS = (22, 24, 52, 55)  # The body alone, SMPL, SMPL+H and SMPL-X. All begin alike.


def _are_rotations(matrices: Array) -> bool:
    """Of (n, 3, 3), as near as a network gives them."""
    square = np.abs(matrices @ matrices.mT - np.eye(3)).max(initial=0) < 0.1
    return bool(square and (np.linalg.det(matrices) > 0).all())


def _joint_turns(values: Array, counts: Sequence[int]) -> Array | None:
    """(people, frames, joints, 3) rotation vectors, from those or from matrices. None if it holds neither."""
    for leading in (1, 2):
        rest = values.shape[leading:]
        outer = (1, *values.shape[:leading])[-2:]
        for count in counts:
            alone = [(3, 3)] if count == 1 else []
            if rest in ((count, 3, 3), (count, 9), (9 * count,), *alone):
                if values.size and _are_rotations(matrices := values.reshape(-1, 3, 3)):
                    return Rotation.from_matrix(matrices).as_rotvec().reshape(*outer, count, 3)
            elif rest in ((count, 3), (3 * count,)):
                return values.reshape(*outer, count, 3)
    return None


def _one_person(
    path: Path, parts: Sequence[Array], travel: Array | None, choice: Choice
) -> tuple[Array, Array]:
    """(frames, 22, 3) rotation vectors and (frames, 3) travel."""
    counts = [JOINT_COUNTS] if len(parts) == 1 else [[1], [count - 1 for count in JOINT_COUNTS]]
    turns = [own for own in map(_joint_turns, parts, counts) if own is not None]
    outers = {own.shape[:2] for own in turns}
    if travel is not None and turns and travel.shape[-1:] == (3,):
        outers.add(min(outers) if travel.size == 3 * np.prod(min(outers)) else (0, 0))
    if (
        len(turns) < len(parts)
        or len(outers) != 1
        or (travel is not None and travel.shape[-1:] != (3,))
    ):
        shapes = " and ".join(str(part.shape) for part in (*parts, travel) if part is not None)
        raise InputError(
            f"{path}: its poses and travel have the shapes {shapes}. In each frame SMPL has 22, 24, 52 "
            "or 55 rotation vectors or matrices, and 3 numbers of travel."
        )
    people, frames = outers.pop()
    check_extent(path, frames, len(SMPL.names))
    person = numbered_take(path, people, choice)
    moves = np.zeros((frames, 3)) if travel is None else travel.reshape(people, frames, 3)[person]
    return np.concatenate([own[person] for own in turns], axis=1)[:, :22], moves


def rig_of_smpl(
    path: Path,
    parts: Sequence[Array],
    travel: Array | None,
    choice: Choice,
    rate: float,
    notes: Sequence[str],
    usual_up: str = "+y",
) -> Rig:
    """`parts` is all the joints' rotations, or the root's and then the others'. People go by `--take`."""
    vectors, moves = _one_person(path, parts, travel, choice)
    notes = [*notes, "body: an ordinary adult's, as the true bone lengths need the licensed model"]
    if travel is None:
        notes.append("travel: the file has no trans, so the figure stays in place")
    # A figure whose spine is along the usual axis stands. Along any other, it may as well lie.
    spine = Rotation.from_rotvec(vectors[:, 0]).apply([0, 1, 0]).mean(axis=0)
    return Rig(
        str(path),
        SMPL.names,
        SMPL.parents,
        1 / rate,
        [moves, *SMPL.offsets[1:, None]],
        [to_quaternions(Rotation.from_rotvec(vectors[:, joint])) for joint in range(22)],
        likely_up=usual_up if spine @ AXES[usual_up] > 0.8 else None,
        metres=1.0,
        notes=tuple(notes),
    )
