"""From the nodes of an FBX or glTF scene to a `Rig`, whose joints are unturned and unscaled at rest."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.choice import check_extent
from deepmimic.anim.formats.rig import Binding, Rig, to_quaternions, to_rotations
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

MAX_NODES, MAX_DEPTH = 20_000, 200
FIGURE_BONES = 13  # The fewest that a humanoid has.


class Transform(NamedTuple):
    """In the parent's axes. Each has a row per frame, or one. Quaternions are w, x, y, z."""

    translation: Array
    rotation: Array
    scale: Array


class Node(NamedTuple):
    name: str
    parent: int  # Or -1.
    is_bone: bool
    rest: Transform


def _ancestries(path: Path, nodes: Sequence[Node], wanted: Collection[int]) -> list[list[int]]:
    """For each, from the top of the scene down to it."""
    lines = [[node] for node in sorted(wanted)]
    for line in lines:
        while nodes[line[0]].parent >= 0:
            line.insert(0, nodes[line[0]].parent)
            if len(line) > MAX_DEPTH:
                raise InputError(f"{path}: its nodes form a circle, or hang over {MAX_DEPTH} deep")
    return lines


def _skeleton(
    path: Path, nodes: Sequence[Node], animated: Collection[int]
) -> tuple[list[int], list[int]]:
    """The still nodes above the figure that moves most, and that figure's nodes, parents first."""
    bones = {index for index, node in enumerate(nodes) if node.is_bone}
    if not bones & set(animated):  # Without a skin, whatever hangs from an animated node.
        lines = _ancestries(path, nodes, range(len(nodes)))
        bones = {line[-1] for line in lines if any(node in animated for node in line)}
    lines = _ancestries(path, nodes, bones)
    if not any(line[-1] in animated for line in lines):
        raise InputError(f"{path}: that take has no animation curves on any joint")
    depth = 0
    while True:
        top = Counter(line[depth] for line in lines if line[-1] in animated).most_common(1)[0][0]
        lines = [line for line in lines if line[depth] == top]
        below = Counter(line[depth + 1] for line in lines if len(line) > depth + 1)
        # A still node is no joint unless it joins parts, none of which is a figure by itself.
        if (
            top in bones
            or top in animated
            or (len(below) > 1 and max(below.values()) < FIGURE_BONES)
        ):
            break
        depth += 1
    return lines[0][:depth], list(
        dict.fromkeys(node for line in sorted(lines) for node in line[depth:])
    )


def _steady(rows: Array) -> Array:
    return rows[:1] if (rows == rows[0]).all() else rows


def _checked(path: Path, name: str, transform: Transform) -> Transform:
    place = f"{path}, node {brief(name)}"
    if not all((np.abs(rows) < 1e9).all() for rows in transform):
        raise InputError(f"{place}: holds a value that is not a finite number")
    if np.linalg.norm(transform.rotation, axis=1).min() < 1e-6:
        raise InputError(f"{place}: a rotation's quaternion is zero")
    return Transform(*map(_steady, transform))


def _split_scale(scale: Array) -> tuple[float, Rotation]:
    """A uniform scale, which is negative for a mirror, and the half turn that makes up the signs."""
    signs = np.where(scale < 0, -1.0, 1.0)
    return float(np.cbrt(scale.prod())), Rotation.from_matrix(np.diag(signs * signs.prod()))


def rig_of_scene(
    path: Path,
    nodes: Sequence[Node],
    animated: Collection[int],
    sample: Callable[[int], Transform],
    frames: int,
    frame_time: float,
) -> Rig:
    """In metres with Y up, as the scene must be. `sample` gives an animated node's frames."""
    above, members = _skeleton(path, nodes, animated)
    check_extent(path, frames, len(members))
    # Each node's rotation and scale in the world at rest. A scale counts as uniform and steady.
    rests = {-1: (Rotation.identity(), 1.0)}
    origin, offsets, translations, quaternions, flips = np.zeros(3), [], [], [], []
    for node in above + members:
        name, parent = nodes[node].name, nodes[node].parent
        rest = _checked(path, name, nodes[node].rest)
        moving = _checked(path, name, sample(node)) if node in animated else rest
        turn, scale = rests[parent]
        size, flip = _split_scale(np.median(moving.scale, axis=0))
        own = turn * to_rotations(rest.rotation)[0] * flip
        rests[node] = own, math.copysign(np.clip(abs(scale * size), 1e-9, 1e9), scale * size)
        if node in above:
            origin = origin + turn.apply(scale * rest.translation[0])
            continue
        shift = origin * (node == members[0])
        offsets.append(shift + turn.apply(scale * rest.translation[0]))
        translations.append(shift + turn.apply(scale * moving.translation))
        quaternions.append(to_quaternions(turn * to_rotations(moving.rotation) * flip * own.inv()))
        flips.append(flip)
    translations[0] = np.broadcast_to(translations[0], (frames, 3)).copy()
    turns, scales = zip(
        *(rests[node] for node in [*members, nodes[members[0]].parent]), strict=True
    )
    joints = {node: joint for joint, node in enumerate(members)}
    return Rig(
        str(path),
        [nodes[node].name or f"node{node}" for node in members],
        [joints.get(nodes[node].parent, -1) for node in members],
        frame_time,
        translations,
        quaternions,
        up="+y",
        metres=1.0,
        binding=Binding(
            members,
            np.array(offsets),
            Rotation.concatenate(turns),
            np.array(scales),
            origin,
            Rotation.concatenate(flips),
        ),
    )
