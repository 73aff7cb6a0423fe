"""Reading the takes of glTF, GLB and VRM files."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.spatial.transform import Rotation, Slerp

from deepmimic.anim.formats.choice import Choice, check_extent, choose_take
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.rig import Rig, to_quaternions
from deepmimic.anim.formats.scene_graph import MAX_NODES, Node, Transform, rig_of_scene
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

_RESTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
USUAL_RATE, RATES = 30.0, (9.9, 240.1)  # Keys are frames if they lie on a grid of such a rate.
_VRM_PARTS = {
    "UpperLeg": "hip", "LowerLeg": "knee", "Foot": "ankle", "UpperArm": "shoulder", "LowerArm": "elbow",
    "Hand": "wrist",
}  # fmt: skip
_VRM_ROLES = {"head": "head"} | {
    f"{side}{bone}": f"{side}_{part}"
    for side in ("left", "right")
    for bone, part in _VRM_PARTS.items()
}


class GltfLayout(NamedTuple):
    """Where a rig came from, and the rig as it was read."""

    file: GltfFile
    take: int
    start: float  # Seconds.
    rig: Rig


@contextlib.contextmanager
def well_formed(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else brief(str(error))
        raise InputError(f"{path}: not a glTF file, or a damaged one ({cause})") from None


def _rest(node: dict[str, Any]) -> Transform:
    translation, rotation, scale = (
        np.array(node.get(part, usual), float).reshape(1, len(usual))
        for part, usual in _RESTS.items()
    )
    if "matrix" not in node:
        return Transform(translation, np.roll(rotation, 1), scale)
    columns = np.array(node["matrix"], float).reshape(4, 4)[:, :3]
    scale = np.linalg.norm(columns[:3], axis=1) * np.sign(np.linalg.det(columns[:3]))
    turn = Rotation.from_matrix(columns[:3].T / scale) if scale.all() else Rotation.identity()
    return Transform(columns[3:], to_quaternions(turn)[None], scale[None])


def _vrm_bones(file: GltfFile) -> dict[str, int]:
    """The nodes of a VRM's bone map, by name. Version 0 has a list where later ones have an object."""
    for name in ("VRMC_vrm", "VRMC_vrm_animation", "VRM"):
        bones = (
            file.content.get("extensions", {}).get(name, {}).get("humanoid", {}).get("humanBones")
        )
        if isinstance(bones, list):
            return {bone["bone"]: bone["node"] for bone in bones}
        if bones:
            return {key: bone["node"] for key, bone in bones.items()}
    return {}


def _nodes(file: GltfFile) -> list[Node]:
    listed = file.content.get("nodes", [])
    if len(listed) > MAX_NODES:
        raise InputError(f"{file.path}: {len(listed)} nodes; the limit is {MAX_NODES}")
    parents = {
        child: index for index, node in enumerate(listed) for child in node.get("children", [])
    }
    bones = {joint for skin in file.content.get("skins", []) for joint in skin["joints"]}
    return [
        Node(str(node.get("name", "")), parents.get(index, -1), index in bones, _rest(node))
        for index, node in enumerate(listed)
    ]


def _samplers(file: GltfFile, take: dict[str, Any]) -> dict[tuple[int, str], dict[str, Any]]:
    """By node and part."""
    return {
        (target["node"], target["path"]): take["samplers"][channel["sampler"]]
        for channel in take["channels"]
        if (target := channel["target"])["path"] in _RESTS
        and file.entry("nodes", target.get("node")) is not None
    }


def _moves(file: GltfFile, take: dict[str, Any]) -> bool:
    outputs = (file.array(sampler["output"]) for sampler in _samplers(file, take).values())
    return any(np.ptp(values, axis=0).max() > 1e-4 for values in outputs)


def _frame_times(path: Path, keys: list[Array], choice: Choice) -> tuple[Array, list[str]]:
    """glTF has no frames, but keys that were baked lie on their grid."""
    if not keys or any((np.diff(times) <= 0).any() for times in keys):
        raise InputError(f"{path}: that take has no keys, or their times do not rise")
    every = np.unique(np.concatenate(keys))
    start, length = every[0], every[-1] - every[0]
    # Exporters leave keys out, and single precision blurs the steps of a long take.
    steps = np.concatenate([np.diff(times) for times in keys])
    step = steps[steps < 1.25 * steps.min()].mean() if len(steps) else 1.0
    count = max(np.round(length / step), 1)
    places = (every - start) * count / (length or 1)
    notes, on_grid = (
        [],
        np.abs(places - places.round()).max() < 0.1 and RATES[0] < 1 / step < RATES[1],
    )
    if choice.frame_rate or not on_grid:
        rate = choice.frame_rate or USUAL_RATE
        count, length = max(np.round(length * rate), 1), max(np.round(length * rate), 1) / rate
        notes = [
            f"rate: its keys are not frames, so it is sampled at {rate:g} a second. --frame_rate sets another"
        ]
    check_extent(path, count + 1, 1)
    return np.linspace(start, start + length, int(count) + 1), notes * (not choice.frame_rate)


def _interpolated(keys: Array, values: Array, method: str, times: Array) -> Array:
    if method == "CUBICSPLINE":
        arriving, values, leaving = values.reshape(len(keys), 3, -1).transpose(1, 0, 2)
    values, times = values.reshape(len(keys), -1), times.clip(keys[0], keys[-1])
    if ((values == values[0]).all() and method != "CUBICSPLINE") or len(keys) == 1:
        return values[:1]
    if method == "STEP":
        return values[np.searchsorted(keys, times + 1e-4, "right") - 1]
    if method == "CUBICSPLINE":
        third = np.diff(keys)[:, None] / 3
        controls = [
            values[:-1],
            values[:-1] + third * leaving[:-1],
            values[1:] - third * arriving[1:],
            values[1:],
        ]
        return scipy.interpolate.BPoly(np.array(controls), keys)(times)
    if values.shape[1] == 4:
        return Slerp(keys, Rotation.from_quat(values))(times).as_quat()
    return np.transpose([np.interp(times, keys, column) for column in values.T])


def read_gltf(path: Path, choice: Choice) -> Rig:
    """In metres with Y up."""
    with well_formed(path):
        file = GltfFile.read(path)
        takes, nodes = file.content.get("animations", []), _nodes(file)
        names = [str(take.get("name", index)) for index, take in enumerate(takes)]
        number = choose_take(path, names, [_moves(file, take) for take in takes], choice.take)
        samplers, keys = (
            _samplers(file, takes[number]),
            functools.cache(lambda index: file.array(index)[:, 0]),
        )
        inputs = {sampler["input"] for sampler in samplers.values()}
        times, notes = _frame_times(path, list(map(keys, inputs)), choice)

        def sample(node: int) -> Transform:
            parts = nodes[node].rest._asdict()
            for part, usual in _RESTS.items():
                if sampler := samplers.get((node, part)):
                    method, values = (
                        sampler.get("interpolation", "LINEAR"),
                        file.array(sampler["output"]),
                    )
                    rows = _interpolated(keys(sampler["input"]), values, method, times)
                    parts[part] = np.roll(
                        rows.reshape(len(rows), len(usual)), part == "rotation", axis=1
                    )
            return Transform(**parts)

        animated, frame_time = (
            {node for node, _ in samplers},
            float(np.ptp(times) / (len(times) - 1)),
        )
        rig = rig_of_scene(path, nodes, animated, sample, len(times), frame_time)
        assert rig.binding
        roles = {
            _VRM_ROLES[name]: rig.binding.nodes.index(node)
            for name, node in _vrm_bones(file).items()
            if name in _VRM_ROLES and node in rig.binding.nodes
        }
    layout = GltfLayout(file, number, float(times[0]), rig)
    return replace(rig, take=names[number], roles=roles, notes=tuple(notes), layout=layout)
