"""Starting workers through `mpiexec`, and standing in for the user's side of their run.

`mpiexec` kills its ranks soon after a signal, so it is kept out of the terminal's reach. Its standard
streams reach rank 0 on any host: the job and the request to stop go in, and calls of the `Monitor` come out.
"""

import contextlib
import json
import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from multiprocessing import connection
from pathlib import Path
from typing import Any

from deepmimic.assembly.problems import ClipSetup
from deepmimic.config.schema import RunSettings
from deepmimic.models.model_file import SavedModel, save_model
from deepmimic.training.job import Job, config_to_json
from deepmimic.training.monitor import Monitor
from deepmimic.training.remote_functions import FunctionServer
from deepmimic.util.errors import InputError, JobFailed, say
from deepmimic.util.watchdog import SILENCE

GRACE_SECONDS = 3
CALL = b"\x1edeepmimic "  # Starts a line of output that is for the launcher.
POLICY, FUNCTIONS = (
    "policy.npz",
    "functions",
)  # In the folder that the launcher shares with its workers.
_WORKER = "from deepmimic.util.imports import *; import_lasting('deepmimic.training.worker').main()"
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def find_mpiexec() -> str:
    """$DEEPMIMIC_MPIEXEC, else the one installed with this interpreter, else the one on PATH."""
    name = os.environ.get("DEEPMIMIC_MPIEXEC") or "mpiexec"
    found = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if found is None:
        raise InputError(
            f"cannot find {name}. Install an MPI (pip install mpich), or use --num_workers 1."
        )
    return found


def _environment() -> dict[str, str]:
    # Those of a one-task job around us, as under `srun`, would mislead the new ranks.
    outer = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_")
    environment = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(outer) or "_MCA_" in key
    }
    environment |= dict.fromkeys(THREAD_VARIABLES, "1")
    # Open MPI needs leave to run more ranks than cores; these are its names in versions 4 and 5.
    environment.setdefault("OMPI_MCA_rmaps_base_oversubscribe", "1")
    environment.setdefault("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
    root = Path(__file__).resolve().parents[2]
    if (root / "mpi_run.py").exists():  # A checkout, which may not be installed.
        environment["PYTHONPATH"] = os.pathsep.join(
            filter(None, [str(root), os.environ.get("PYTHONPATH")])
        )
    return environment


def _command(settings: RunSettings) -> list[str]:
    try:
        extra = shlex.split(settings.mpi_args)
    except ValueError as error:
        raise InputError(f"--mpi_args: {error}") from None
    ranks = ["-n", str(settings.num_workers)]
    return [find_mpiexec(), *ranks, *extra, sys.executable, "-c", _WORKER]


class _Workers:
    def __init__(
        self, settings: RunSettings, monitor: Monitor, server: FunctionServer | None
    ) -> None:
        self._monitor, self._server = monitor, server
        pipe = subprocess.PIPE
        self._process: Any = subprocess.Popen(
            _command(settings),
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=_environment(),
            start_new_session=True,
        )
        self._unread: dict[Any, bytes] = {self._process.stdout: b"", self._process.stderr: b""}
        self._deadline, self._told_to_stop = math.inf, False
        self.failure: Exception | None = None
        self.stopped = False

    def send(self, line: str) -> None:
        with contextlib.suppress(OSError):
            self._process.stdin.write(line.encode() + b"\n")

    def _pass_on_stop(self) -> None:
        if self._monitor.stop.is_set() and not self._told_to_stop:
            self._told_to_stop = True
            self.send("stop")

    def _obey(self, name: str, *arguments: Any) -> None:
        if name == "refuse":
            self.failure = self.failure or InputError(*arguments)
        elif name == "finish":
            (self.stopped,) = arguments
        elif name in ("begin", "report", "draw", "warn", "say") and not self.failure:
            try:
                getattr(self._monitor, name)(*arguments)
            except Exception as error:  # Of the callback. The run saves before it is raised.
                self.failure = error
                self._monitor.stop.set()
        self._pass_on_stop()
        if name == "begin" or (name == "report" and self._monitor.callback):
            self.send("go")

    def _read(self, stream: Any) -> None:
        if not (chunk := stream.read(65536)):
            lines = [rest] if (rest := self._unread.pop(stream)) else []
        else:
            *lines, self._unread[stream] = (self._unread[stream] + chunk).split(b"\n")
        for line in lines:
            text, called, call = line.partition(CALL)
            if text or not called:
                say(
                    text.decode(errors="replace").rstrip("\r"),
                    sys.stdout if stream is self._process.stdout else sys.stderr,
                )
            if called:
                self._obey(*json.loads(call))
            elif SILENCE.encode() in line:
                # Once a rank has given up, `mpiexec` may wait for ever on a host that it cannot reach.
                self._deadline = min(self._deadline, time.monotonic() + GRACE_SECONDS)

    def wait(self) -> int:
        """Returns the exit status."""
        while self._unread and time.monotonic() < self._deadline:
            for source in connection.wait(
                [*self._unread, *(self._server.sources if self._server else ())], 0.1
            ):
                if source in self._unread:
                    self._read(source)
                elif self._server:
                    self._server.serve(source)
            self._pass_on_stop()
            if self._process.poll() is not None:  # A rank's own child may hold the streams open.
                self._deadline = min(self._deadline, time.monotonic() + GRACE_SECONDS)
        if self._unread:
            self.close()
        status = self._process.wait()
        return status if status >= 0 else 128 - status

    def close(self) -> None:
        """Rank 0 ends the job when its input closes."""
        self._process.stdin.close()
        if self._process.poll() is None:
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process.stdout.close()
        self._process.stderr.close()


def launch_workers(job: Job, monitor: Monitor) -> bool:
    """Run the job, and say whether it was stopped early."""
    problem, server = job.problem, None
    if job.config.goal.is_local:
        raise job.config.goal.error(
            "goal",
            "is a class that the workers cannot import. Put it at the top of a module in the working "
            "directory, or start your script with mpiexec and leave num_workers out.",
        )
    content = {"config": config_to_json(job.config), "command": job.command, "started": job.started}
    content |= {**job.python_parts, "waits": bool(monitor.callback)}
    with contextlib.ExitStack() as cleanup:
        # Not under $TMPDIR, as a socket's path must be short.
        shared = content["shared"] = Path(
            cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        )
        if content["network"] and not job.config.model:
            save_model(SavedModel(job.policy, {}), shared / POLICY)
        if problem.functions and isinstance(problem, ClipSetup):
            server = FunctionServer(shared / FUNCTIONS, problem.functions, problem.task(1).layout)
            cleanup.callback(server.close)
        workers = cleanup.enter_context(
            contextlib.closing(_Workers(job.config.run, monitor, server))
        )
        workers.send(json.dumps(content, default=os.fspath))
        status = workers.wait()
    if failure := (server and server.failure) or workers.failure:
        raise failure
    if status:
        raise JobFailed(status)
    return workers.stopped
