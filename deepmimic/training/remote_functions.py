"""Users' functions for launched workers.

No code is sent. The functions stay in the process that called `train`, where lambdas, closures and a
notebook's variables have their meaning, and each worker sends its steps there over a local socket.
"""

import contextlib
import socket
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

import numpy as np

from deepmimic.env.tasks.step_record import StepLayout, StepRecord
from deepmimic.env.tasks.user_functions import KINDS, UserFunctions
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError


class FunctionServer:
    """The caller's end. `serve` runs in the caller's own thread."""

    def __init__(self, address: Path, functions: UserFunctions, layout: StepLayout) -> None:
        self._functions, self._layout = functions, layout
        self._socket = socket.create_server(str(address), family=socket.AF_UNIX, backlog=4096)
        self.sources: list[Any] = [self._socket]  # To wait on.
        self.failure: Exception | None = None

    def serve(self, source: Any) -> None:
        """Deal with one of `sources` that is ready."""
        if source is self._socket:
            self.sources.append(Connection(source.accept()[0].detach()))
            return
        try:
            content = np.frombuffer(source.recv_bytes())
        except (EOFError, OSError):
            self.sources.remove(source)
            source.close()
            return
        answer = b""  # Tells the worker to save and stop.
        try:
            if not self.failure:
                step = StepRecord(self._layout, content[2:].reshape(int(content[1]), -1))
                answer = self._functions(KINDS[int(content[0])], step).tobytes()
        except Exception as error:
            self.failure = error
        with contextlib.suppress(OSError):
            source.send_bytes(answer)

    def close(self) -> None:
        for source in self.sources:
            source.close()


class RemoteFunctions:
    """Implements `UserFunctions` on a worker."""

    def __init__(self, address: Path, names: dict[str, Any]) -> None:
        self.names, self._connection = names, Client(str(address), "AF_UNIX")

    def __call__(self, kind: str, step: StepRecord) -> Array:
        heading = np.array([KINDS.index(kind), step.count], float)
        self._connection.send_bytes(heading.tobytes() + step.table.tobytes())
        if not (answer := self._connection.recv_bytes()):
            raise InputError(f"a function of `{kind}` failed")
        return np.frombuffer(answer).reshape(step.count, -1)
