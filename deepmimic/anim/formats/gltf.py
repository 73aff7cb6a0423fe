"""Reading the takes of glTF, GLB and VRM files."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.bind_pose import Skin
from deepmimic.anim.formats.choice import Choice, check_extent, choose_take
from deepmimic.anim.formats.gltf_copies import find_copies
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.gltf_take import RESTS, Take
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.formats.scene_graph import other_figures_note, resting_rig, rig_of_scene
from deepmimic.anim.formats.scene_nodes import (
    MAX_NODES,
    Figure,
    Node,
    Scene,
    Transform,
    find_figure,
    largest_figure,
)
from deepmimic.anim.formats.vrm import vrm_bones
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.quaternions import to_quaternions

USUAL_RATE, RATES = 30.0, (9.9, 240.1)  # Keys are frames if they lie on a grid of such a rate.
LEAST_WEIGHT = 0.01
_MALFORMED = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RuntimeError
COPIED_JOINTS = 10  # A figure with so many on the joints of another is a copy of it.


class GltfLayout(NamedTuple):
    """Where a rig came from, and the rig as it was read."""

    file: GltfFile
    scene: Scene
    take: int | None  # None for the figure at rest.
    start: float  # Seconds.
    copies: dict[int, int]  # The figure's node that each node of a copied skeleton stays on.
    rig: Rig


@contextlib.contextmanager
def well_formed(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _MALFORMED as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else brief(str(error))
        raise InputError(f"{path}: not a glTF file, or a damaged one ({cause})") from None


def _rest(node: dict[str, Any]) -> Transform:
    translation, rotation, scale = (
        np.array(node.get(part, usual), float).reshape(1, len(usual))
        for part, usual in RESTS.items()
    )
    if "matrix" not in node:
        return Transform(translation, np.roll(rotation, 1), scale)
    columns = np.array(node["matrix"], float).reshape(4, 4)[:, :3]
    scale = np.linalg.norm(columns[:3], axis=1) * np.sign(np.linalg.det(columns[:3]))
    turn = Rotation.from_matrix(columns[:3].T / scale) if scale.all() else Rotation.identity()
    return Transform(columns[3:], to_quaternions(turn)[None], scale[None])


def _weighted(file: GltfFile) -> set[int]:
    """The nodes that some vertex of a skin follows."""
    found = set()
    pairs = {
        (node["skin"], node["mesh"])
        for node in file.content["nodes"]
        if {"skin", "mesh"} <= {*node}
    }
    for skin, mesh in pairs:
        joints = file.entry("skins", skin)["joints"]
        for primitive in file.entry("meshes", mesh)["primitives"]:
            if {"JOINTS_0", "WEIGHTS_0"} <= {*(attributes := primitive["attributes"])}:
                slots, weights = (file.array(attributes[key]) for key in ("JOINTS_0", "WEIGHTS_0"))
                used = np.unique(slots[weights > LEAST_WEIGHT]).astype(int)
                found |= {joints[slot] for slot in used if slot < len(joints)}
    return found


def _scene(file: GltfFile) -> Scene:
    listed = file.content.setdefault("nodes", [])
    if len(listed) > MAX_NODES:
        raise InputError(f"{file.path}: {len(listed)} nodes; the limit is {MAX_NODES}")
    parents = {
        child: index for index, node in enumerate(listed) for child in node.get("children", [])
    }
    bones = {joint for skin in file.content.get("skins", []) for joint in skin["joints"]}
    bones, weighted = bones | {*vrm_bones(file).values()}, _weighted(file)
    nodes = [
        Node(
            str(node.get("name", "")),
            parents.get(index, -1),
            _rest(node),
            is_bone=index in bones,
            has_mesh="mesh" in node,
            is_weighted=index in weighted,
        )
        for index, node in enumerate(listed)
    ]
    return Scene(file.path, nodes)


def inverse_binds(file: GltfFile, skin: dict[str, Any]) -> Array:
    """(joints, 4, 4), from a mesh's space to each joint's."""
    if "inverseBindMatrices" not in skin:
        return np.tile(np.eye(4), (len(skin["joints"]), 1, 1))
    return file.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)


def _skins(file: GltfFile) -> list[Skin]:
    return [
        dict(zip(skin["joints"], np.linalg.pinv(inverse_binds(file, skin)), strict=False))
        for skin in file.content.get("skins", [])
        if "inverseBindMatrices" in skin
    ]


def _frame_times(take: Take, figure: Figure, choice: Choice) -> tuple[Array, list[str]]:
    """Over the whole take. glTF has no frames, but a figure's keys that were baked lie on their grid."""
    members = set(figure.members)
    every = np.concatenate([take.keys(channel)[[0, -1]] for channel in take.channels.values()])
    start, length = every.min(), np.ptp(every)
    keys = {
        take.sampler(channel)["input"]: take.keys(channel)
        for (node, part), channel in take.channels.items()
        if node in members and part in ("translation", "rotation")
    }.values() or [every[:1]]
    # Exporters leave keys out, and single precision blurs the steps of a long take.
    steps = np.concatenate([np.diff(times) for times in keys])
    step = steps[steps < 1.25 * steps.min()].mean() if len(steps) else 1.0
    count = max(np.round(length / step), 1)
    places = (np.concatenate([*keys]) - start) * count / (length or 1)
    on_grid = np.abs(places - places.round()).max() < 0.1 and RATES[0] < 1 / step < RATES[1]
    notes = []
    if choice.frame_rate or not on_grid:
        rate = choice.frame_rate or USUAL_RATE
        count = max(np.round(length * rate), 1)
        length = count / rate
        if not choice.frame_rate:
            notes.append(
                f"rate: its keys are not frames, so it is sampled at {rate:g} a second. "
                "--frame_rate sets another"
            )
    check_extent(take.file.path, count + 1, 1)
    return np.linspace(start, start + length, int(count) + 1), notes


class _Library(NamedTuple):
    """What all the takes of a file share."""

    file: GltfFile
    scene: Scene
    skins: list[Skin]
    takes: list[Take]
    moving: list[bool]


# The file that was read last. Parsing a library takes several times as long as sampling one take.
_LATEST: list[_Library] = []


def _library(path: Path) -> _Library:
    for library in _LATEST:
        if library.file.path == path and library.file.is_current():
            return library
    _LATEST.clear()
    file = GltfFile.read(path)
    scene = _scene(file)
    takes = [Take(file, number) for number in range(len(file.content.get("animations", [])))]
    library = _Library(file, scene, _skins(file), takes, [take.moves() for take in takes])
    _LATEST.append(library)
    return library


def _with_layout(rig: Rig, scene: Scene, figure: Figure, take: Take, times: Array) -> Rig:
    copies = find_copies(scene, figure, take, times)
    # Figures that only share a root, or stand on one spot for a moment, are not copies.
    apart = [top for top in figure.others if _is_apart(scene.below(top), copies)]
    copies = {node: twin for node, twin in copies.items() if not {*apart} & {*scene.ancestry(node)}}
    joints = {node: joint for joint, node in enumerate(figure.members)}
    return replace(
        rig,
        humanoid={
            name: joints[node] for name, node in vrm_bones(take.file).items() if node in joints
        },
        notes=(*rig.notes, *other_figures_note(scene, figure, apart)),
        layout=GltfLayout(take.file, scene, take.number, float(times[0]), copies, rig),
    )


def read_gltf(path: Path, choice: Choice) -> Rig:
    """In metres with Y up."""
    with well_formed(path):
        _, scene, skins, takes, moving = _library(path)
        take = takes[choose_take(path, [take.name for take in takes], moving, choice.take)]
        figure = find_figure(scene, take.animated)
        times, notes = _frame_times(take, figure, choice)
        rig = rig_of_scene(
            scene,
            figure,
            skins,
            take.animated,
            lambda node: take.local(scene, node, times),
            len(times),
            float(np.ptp(times) / (len(times) - 1)),
        )
        rig = replace(rig, take=take.name, notes=tuple(notes))
        return _with_layout(rig, scene, figure, take, times)


def read_gltf_figure(path: Path) -> Rig:
    with well_formed(path):
        file, scene, skins, *_ = _library(path)
        rig = resting_rig(scene, figure := largest_figure(scene), skins)
        rig = _with_layout(rig, scene, figure, Take(file, None), np.zeros(1))
    return replace(rig, notes=())  # They are about a take.


def _is_apart(nodes: list[int], copies: dict[int, int]) -> bool:
    return sum(node in copies for node in nodes) < COPIED_JOINTS
