"""`deepmimic.train`, which the command also calls."""

import contextlib
import shlex
import signal
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deepmimic.agents.networks.network import NetworkBuilder
from deepmimic.assembly.problems import open_problem
from deepmimic.config.resolve import resolve
from deepmimic.config.schema import Purpose
from deepmimic.env.tasks.user_functions import (
    StepFunction,
    StepFunctions,
    UserFunctions,
    local_functions,
)
from deepmimic.models.model_file import find_run, run_id
from deepmimic.models.run_folder import LATEST_MODEL, PROGRESS
from deepmimic.training.job import Job, prepare_job
from deepmimic.training.launcher import launch_workers
from deepmimic.training.logs import read_columns
from deepmimic.training.monitor import Callback, Monitor
from deepmimic.training.rank import ending_all_ranks, train_rank
from deepmimic.util.arguments import Arguments, from_values
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import connect, on_every_rank
from deepmimic.util.errors import InputError, brief, note
from deepmimic.util.files import ARCHIVE_ERRORS, File
from deepmimic.util.protection import protecting_inputs


@dataclass(frozen=True, repr=False)
class Run:
    """A run that has ended. It can be given wherever its folder can."""

    _first_folder: Path
    _id: str | None
    stopped: bool  # By the callback, before its budget was spent.
    history: dict[str, Array]  # The columns of `progress.csv`, a row per iteration.

    @property
    def folder(self) -> Path:
        """Where it is now. A later run in the same folder moves it aside."""
        first = self._first_folder
        if found := find_run(first, self._id):
            return found
        try:
            run_id(first / LATEST_MODEL)
        except (*ARCHIVE_ERRORS, OSError):
            return first  # Whoever reads it says what is missing or damaged.
        raise InputError(f"{first}: now holds another run, and this one was moved or deleted")

    @property
    def model_file(self) -> Path:
        return self.folder / LATEST_MODEL

    def __repr__(self) -> str:
        folder = find_run(self._first_folder, self._id) or self._first_folder
        return f"Run(folder={folder!r}, stopped={self.stopped})"

    def __fspath__(self) -> str:
        return str(self.folder)


@protecting_inputs()
def run_training(
    arguments: Arguments,
    started: float,
    monitor: Monitor,
    functions: UserFunctions | None = None,
    network: NetworkBuilder | None = None,
    may_launch: bool = True,
) -> Run:
    """Train here, as a rank of the job that this process is in, or on workers of its own."""
    communicator = connect()
    words = [word for key, given in arguments.items() for word in (f"--{key}", *given.words)]

    def prepare() -> Job:
        problem = open_problem(resolve(Purpose.TRAIN, arguments), functions)
        return prepare_job(problem, network, shlex.join(["deepmimic", "train", *words]), started)

    with contextlib.closing(monitor), ending_all_ranks(communicator):
        job = on_every_rank(communicator, prepare)
        settings, ranks = job.config.run, communicator.size
        if may_launch and ranks == 1 and (settings.num_workers > 1 or settings.mpi_args):
            stopped = launch_workers(job, monitor)
        else:
            if settings.num_workers not in (1, ranks) and communicator.rank == 0:
                note(
                    f"--num_workers {settings.num_workers} is ignored: this job was started with {ranks}."
                )
            stopped = train_rank(job, communicator, monitor)
        folder = settings.output_path
        on_every_rank(communicator, lambda: None)  # Rank 0 may still be writing.
        history = read_columns(folder / PROGRESS) if (folder / PROGRESS).exists() else {}
        return Run(folder, run_id(folder / LATEST_MODEL), stopped, history)


def train(
    arg_file: File | None = None,
    *,
    rewards: Mapping[str, tuple[float, StepFunction]] | None = None,
    observations: StepFunctions | None = None,
    endings: StepFunctions | None = None,
    network: NetworkBuilder | None = None,
    callback: Callback | None = None,
    **flags: Any,
) -> Run:
    """Train as `deepmimic train` does. Every flag of that command is a keyword.

    `rewards` adds terms to the reward: `{"name": (weight, function)}`, where the function takes a
    `StepRecord` and gives (step.count,) values from 0 to 1. `observations` and `endings` are
    `{"name": function}`: the first gives (step.count, k) further inputs, and the second a truth value for
    each row, which counts as a fall. `network(input_size, output_size)` builds a
    Keras model, once for the actor and once for the critic. `callback(row)` gets each iteration's log
    row, and stops the run by returning True. All of them run in the calling process.
    `goal` may be a subclass of `Goal`.

    Raises `InputError` for bad input. A signal or an exception takes effect once the run has saved.
    """
    started, monitor = time.time(), Monitor(callback)
    for name, function in (("network", network), ("callback", callback)):
        is_model = hasattr(type(function), "trainable_weights")
        if function is not None and (is_model or not callable(function)):
            raise InputError(f"train: {name} must be a function, not {brief(function)}")
    functions = local_functions(rewards, observations, endings)
    run = run_training(
        from_values({**flags, "arg_file": arg_file}, "train"), started, monitor, functions, network
    )
    if monitor.signal:
        signal.raise_signal(monitor.signal)
    return run
