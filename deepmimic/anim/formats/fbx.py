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
from deepmimic.anim.formats.scene_graph import other_figures_note, rig_of_scene
from deepmimic.anim.formats.scene_nodes import MAX_NODES, Node, Scene, Transform, find_figure
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import check_size

MAX_SECONDS = 120  # That the library may take over one file.


@contextlib.contextmanager
def _worker(path: Path) -> Iterator[Callable[..., Any]]:
    """Yields a function that sends its arguments, if any, and returns the next answer."""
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


def read_fbx(path: Path, choice: Choice) -> Rig:
    """In metres with Y up, whatever the file's own units and axes are."""
    check_size(path, MAX_CAPTURE_SIZE)
    with _worker(path) as ask:
        answer = ask()
        listed, takes = answer["nodes"], answer["takes"]
        if len(listed) > MAX_NODES:
            raise InputError(f"{path}: {len(listed)} nodes; the limit is {MAX_NODES}")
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
        scene, animated = Scene(path, nodes), set(takes[number]["animated"])
        figure = find_figure(scene, animated)
        skins = [_skin(answer[key]) for key in ("bind_pose", "clusters")]
        rig = rig_of_scene(scene, figure, skins, animated, sample, frames, 1 / rate)
    notes = other_figures_note(scene, figure, figure.others)
    return replace(rig, take=takes[number]["name"], notes=tuple(notes))
