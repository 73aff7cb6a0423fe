"""Reading FBX files, binary or text."""

import base64
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.formats.bind_pose import Skin
from deepmimic.anim.formats.choice import Choice, check_extent, choose_take
from deepmimic.anim.formats.fbx_meshes import FbxLayout
from deepmimic.anim.formats.fbx_process import fbx_worker, matrix_of
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.formats.scene_graph import other_figures_note, resting_rig, rig_of_scene
from deepmimic.anim.formats.scene_nodes import (
    MAX_NODES,
    Node,
    Scene,
    Transform,
    find_figure,
    largest_figure,
)
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


def _transform(rows: Array) -> Transform:
    return Transform(*np.split(rows.reshape(-1, 10), [3, 7], axis=1))


def _skin(matrices: dict[str, Any]) -> Skin:
    return {int(node): matrix_of(columns) for node, columns in matrices.items()}


def _scene(path: Path, answer: dict[str, Any]) -> tuple[Scene, list[Skin]]:
    if len(listed := answer["nodes"]) > MAX_NODES:
        raise InputError(f"{path}: {len(listed)} nodes; the limit is {MAX_NODES}")
    nodes = [
        Node(
            node["name"],
            node["parent"],
            _transform(np.array(node["rest"], float)),
            node["is_bone"],
            node["has_mesh"],
            is_weighted=str(index) in answer["clusters"],
        )
        for index, node in enumerate(listed)
    ]
    return Scene(path, nodes), [_skin(answer[key]) for key in ("bind_pose", "clusters")]


def read_fbx(path: Path, choice: Choice) -> Rig:
    """In metres with Y up, whatever the file's own units and axes are."""
    with fbx_worker(path) as ask:
        answer = ask()
        (scene, skins), takes = _scene(path, answer), answer["takes"]
        moving = [bool(take["animated"]) and take["span"][1] > take["span"][0] for take in takes]
        number = choose_take(path, [take["name"] for take in takes], moving, choice.take)
        start, end = takes[number]["span"]
        rate = answer["rate"] if 1 <= answer["rate"] <= 1000 else 30
        check_extent(path, np.round((end - start) * rate) + 1, 1)
        frames = round((end - start) * rate) + 1

        def sample(node: int) -> Transform:
            return _transform(
                np.frombuffer(base64.b64decode(ask(number, node, start, 1 / rate, frames))).copy()
            )

        figure = find_figure(scene, animated := set(takes[number]["animated"]))
        rig = rig_of_scene(scene, figure, skins, animated, sample, frames, 1 / rate)
    notes = other_figures_note(scene, figure, figure.others)
    return replace(rig, take=takes[number]["name"], notes=tuple(notes), layout=FbxLayout(scene))


def read_fbx_figure(path: Path) -> Rig:
    with fbx_worker(path) as ask:
        scene, skins = _scene(path, ask())
    return replace(resting_rig(scene, largest_figure(scene), skins), layout=FbxLayout(scene))
