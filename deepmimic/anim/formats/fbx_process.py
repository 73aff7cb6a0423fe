"""Running `fbx_worker.py`, and talking to it."""

import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import check_size

MAX_SECONDS = 120  # That the library may take over one file.


@contextlib.contextmanager
def fbx_worker(path: Path, subject: str = "takes") -> Iterator[Callable[..., Any]]:
    """Yields a function that sends its arguments, if any, and returns the next answer."""
    check_size(path, MAX_CAPTURE_SIZE)
    command = [
        sys.executable,
        str(Path(__file__).with_name("fbx_worker.py")),
        str(path.absolute()),
        subject,
    ]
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


def matrix_of(columns: list[list[float]]) -> Array:
    """(4, 4). ufbx gives a matrix as its four columns of three."""
    return np.vstack([np.array(columns, float).T, [0, 0, 0, 1]])
