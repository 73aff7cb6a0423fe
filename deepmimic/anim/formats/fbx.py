"""Reading FBX files, binary or text."""

import base64
import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.formats.bind_pose import Skin
from deepmimic.anim.formats.choice import Choice, check_extent, choose_take
from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE, Rig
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
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import check_size

MAX_SECONDS = 120  # That the library may take over one file.


@contextlib.contextmanager
def _worker(path: Path) -> Iterator[Callable[..., Any]]:
    """Yields a function that sends its arguments, if any, and returns the next answer."""
    check_size(path, MAX_CAPTURE_SIZE)
    command = [sys.executable, str(Path(__file__).with_name("fbx_worker.py")), str(path.absolute())]
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    )

    def ask(*request: float) -> Any:
        assert process.stdin and process.stdout
        if request:
            with contextlib.suppress(BrokenPipeError):
                print(json.dumps(request), file=process.stdin, flush=True)
        line = process.stdout.readline()
        answer = (
            json.loads(line) if line.endswith("\n") else {"error": "the reader crashed or hung"}
        )
        if isinstance(answer, dict) and "error" in answer:
            raise InputError(
                f"{path}: not an FBX file, or a damaged one ({brief(answer['error'])})"
            )
        return answer

    timer = threading.Timer(MAX_SECONDS, process.kill)
    timer.start()
    with contextlib.suppress(BrokenPipeError), process:
        try:
            yield ask
        finally:
            timer.cancel()
            process.kill()


def _transform(rows: Array) -> Transform:
    return Transform(*np.split(rows.reshape(-1, 10), [3, 7], axis=1))


def _skin(matrices: dict[str, Any]) -> Skin:
    """ufbx gives a matrix as its four columns of three."""
    return {
        int(node): np.vstack([np.array(columns, float).T, [0, 0, 0, 1]])
        for node, columns in matrices.items()
    }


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
    with _worker(path) as ask:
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
    return replace(rig, take=takes[number]["name"], notes=tuple(notes))


def read_fbx_figure(path: Path) -> Rig:
    with _worker(path) as ask:
        scene, skins = _scene(path, ask())
    return resting_rig(scene, largest_figure(scene), skins)
