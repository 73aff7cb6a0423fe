"""One rank that the launcher started, with its job on rank 0's input."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import IO, Any

from deepmimic.assembly.problems import open_problem
from deepmimic.env.tasks.user_functions import KINDS
from deepmimic.models.model_file import load_model
from deepmimic.training.job import Job, config_from_json, prepare_job
from deepmimic.training.launcher import CALL, FUNCTIONS, POLICY
from deepmimic.training.logs import Row
from deepmimic.training.monitor import Monitor
from deepmimic.training.rank import ending_all_ranks, train_rank
from deepmimic.training.remote_functions import RemoteFunctions
from deepmimic.util.communicator import connect, on_every_rank
from deepmimic.util.errors import FAILURE, InputError, reporting_errors
from deepmimic.util.protection import protecting_inputs


def _call_launcher(*call: Any) -> None:
    sys.stdout.flush()
    os.write(1, CALL + json.dumps(call, default=float).encode() + b"\n")


class _LauncherMonitor(Monitor):
    """Rank 0's. It passes each call on to the launcher's own, and for a callback it `waits` for the answer."""

    def __init__(self, lines: IO[bytes], waits: bool) -> None:
        super().__init__()
        self._waits, self._answers = waits, threading.Semaphore(0)
        threading.Thread(target=self._listen, args=[lines], daemon=True).start()

    def _listen(self, lines: IO[bytes]) -> None:
        for line in lines:
            self.stop.set() if line.startswith(b"stop") else self._answers.release()
        # The launcher is gone. Ranks that lived on would fight a resumed run for the folder.
        os._exit(FAILURE)

    def begin(self, alone: bool = True) -> None:
        super().begin(False)
        _call_launcher("begin")
        self._answers.acquire()

    def report(self, row: Row, progress: float, seconds_left: float, last: bool) -> None:
        _call_launcher("report", row, progress, seconds_left, last)
        if self._waits:
            self._answers.acquire()

    def draw(self, folder: str) -> None:
        _call_launcher("draw", folder)

    def warn(self, message: str) -> None:
        _call_launcher("warn", message)

    def say(self, message: str, last: bool = False) -> None:
        _call_launcher("say", message, last)


def _job(content: dict[str, Any]) -> Job:
    config, shared = config_from_json(content["config"]), Path(content["shared"])
    own_network = content["network"] and not config.model
    names = {kind: content[kind] for kind in KINDS if any(map(content.get, KINDS))}
    if (names or own_network) and not shared.exists():
        raise InputError(
            "`rewards`, `observations`, `endings` and `network` reach only the workers of this machine. "
            "For several hosts, start your script with mpiexec itself, and leave num_workers out."
        )
    problem = open_problem(config, RemoteFunctions(shared / FUNCTIONS, names) if names else None)
    if own_network:
        return Job(
            problem, load_model(shared / POLICY).policy, content["command"], content["started"]
        )
    return prepare_job(problem, None, content["command"], content["started"])


def work() -> int:
    communicator = connect()
    first, lines = communicator.rank == 0, open(0, "rb", closefd=False)  # noqa: SIM115
    content = json.loads(communicator.broadcast(lines.readline() if first else b""))
    monitor = _LauncherMonitor(lines, content["waits"]) if first else Monitor()
    try:
        with ending_all_ranks(communicator):
            stopped = train_rank(
                on_every_rank(communicator, lambda: _job(content)), communicator, monitor
            )
    except InputError as error:
        if first:
            _call_launcher("refuse", str(error))
        return 0  # The launcher raises it, and `mpiexec` need add nothing.
    if first:
        _call_launcher("finish", stopped)
    return 0


def main() -> None:
    sys.exit(reporting_errors(protecting_inputs()(work)))
