"""Starting workers through `mpiexec`."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

from deepmimic.config.schema import Settings
from deepmimic.util.errors import InputError, note
from deepmimic.util.watchdog import SILENCE

GRACE_SECONDS = 3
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
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
    # Open MPI needs leave to run more ranks than cores; these are its names in versions 4 and 5.
    environment.setdefault("OMPI_MCA_rmaps_base_oversubscribe", "1")
    environment.setdefault("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
    root = Path(__file__).resolve().parents[2]
    if (root / "mpi_run.py").exists():  # A checkout, which may not be installed.
        environment["PYTHONPATH"] = os.pathsep.join(
            filter(None, [str(root), os.environ.get("PYTHONPATH")])
        )
    return environment


def _relay_errors(job: "subprocess.Popen[bytes]") -> None:
    """Once a rank has given up on the others, `mpiexec` may wait for ever on a host that it cannot reach."""
    assert job.stderr is not None
    for line in job.stderr:
        with contextlib.suppress(OSError):
            os.write(2, line)
        if SILENCE.encode() in line:
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(GRACE_SECONDS)
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)


def launch_workers(settings: Settings, worker_words: list[str]) -> int:
    """Run the job and return its exit status.

    `mpiexec` kills its ranks soon after a signal, so it is kept out of the terminal's reach. Its
    standard input, which reaches rank 0 on any host, carries the request to save and stop.
    """
    try:
        extra = shlex.split(settings.mpi_args)
    except ValueError as error:
        raise InputError(f"--mpi_args: {error}") from None
    command = [
        find_mpiexec(),
        "-n",
        str(settings.num_workers),
        *extra,
        sys.executable,
        "-m",
        "deepmimic.training.worker",
    ]
    job = subprocess.Popen(
        [*command, *worker_words],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        env=_environment(),
        start_new_session=True,
    )
    interrupts = 0

    def interrupt(number: int, _: object) -> None:
        nonlocal interrupts
        interrupts += number == signal.SIGINT
        assert job.stdin is not None
        if interrupts > 1:
            job.stdin.close()
        else:
            with contextlib.suppress(OSError):
                job.stdin.write(b"stop\n")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    relay = threading.Thread(target=_relay_errors, args=[job], daemon=True)
    relay.start()
    status = job.wait()
    relay.join(GRACE_SECONDS)
    if status not in (0, 2):
        note("The job failed. --resume continues from its last checkpoint.")
    return status if status >= 0 else 128 - status
