"""The only door to other ranks. Every rank must make the same calls in the same order."""

import functools
import os
import time
import zlib
from collections.abc import Callable
from typing import NoReturn, Protocol, TypeVar

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.watchdog import Watchdog

Result = TypeVar("Result")
# What launchers set: the size under Open MPI and under MPICH, then the rank under PMIx.
LAUNCH_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK")


class Communicator(Protocol):
    rank: int
    size: int

    def sum(self, values: Array) -> Array:
        """The sum over all ranks. The result may be `values` itself, overwritten."""

    def broadcast(self, content: bytes, root: int = 0) -> bytes:
        """The bytes of rank `root`."""

    def abort(self, status: int) -> NoReturn:
        """End every rank at once."""


class SerialCommunicator:
    rank = 0
    size = 1

    def sum(self, values: Array) -> Array:
        return values

    def broadcast(self, content: bytes, root: int = 0) -> bytes:
        return content

    def abort(self, status: int) -> NoReturn:
        raise SystemExit(status)


class MpiCommunicator:
    def __init__(self) -> None:
        from mpi4py import MPI

        self.watchdog = Watchdog()
        self._world, self._in_place = MPI.COMM_WORLD, MPI.IN_PLACE
        self.rank, self.size = self._world.rank, self._world.size
        self._crowded = False
        crowded = self._world.Split_type(MPI.COMM_TYPE_SHARED).size > usable_cores()
        self._crowded = bool(self.sum(np.array([float(crowded)]))[0])

    def _gather_round(self) -> None:
        """MPI waits by spinning, which starves the ranks still at work when they share cores."""
        if self._crowded:
            arrival = self._world.Ibarrier()
            while not arrival.Test():
                time.sleep(0.001)

    def sum(self, values: Array) -> Array:
        values = np.require(values, requirements=["C", "W"])
        with self.watchdog:
            self._gather_round()
            self._world.Allreduce(self._in_place, values)
        return values

    def broadcast(self, content: bytes, root: int = 0) -> bytes:
        length = self.sum(np.array([len(content) if self.rank == root else 0]))[0]
        buffer = bytearray(content if self.rank == root else int(length))
        with self.watchdog:
            self._world.Bcast(buffer, root)
        return bytes(buffer)

    def abort(self, status: int) -> NoReturn:
        self._world.Abort(status)
        os._exit(status)  # MPICH's may return.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def connect() -> Communicator:
    """Join the job that `mpiexec` or `srun` started. Alone, MPI is not loaded."""
    *sizes, rank = map(os.environ.get, LAUNCH_VARIABLES)
    launched = int(sizes[0] or sizes[1] or 1)
    if launched == 1 and (rank is None or any(sizes)):
        return SerialCommunicator()
    if sizes[0]:
        # Otherwise mpi4py prefers the MPICH wheel, and every rank believes that it is alone.
        os.environ.setdefault("MPI4PY_LIBMPI", os.pathsep.join(["libmpi.so.40", "libmpi.40.dylib"]))
    communicator = MpiCommunicator()
    if communicator.size < launched:
        raise InputError(
            f"mpiexec started {launched} ranks but MPI sees {communicator.size}: mpi4py loaded "
            "another MPI than the launcher's. Set MPI4PY_LIBMPI to the launcher's libmpi."
        )
    return communicator


def is_first_rank() -> bool:
    """Known without joining the job."""
    return all(
        os.environ.get(name, "0") == "0"
        for name in ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK")
    )


def share_of(communicator: Communicator, total: int) -> int:
    """This rank's part of a count that all divide as evenly as they can."""
    return len(range(communicator.rank, total, communicator.size))


class OtherRankFailed(RuntimeError):
    """Raised on the sound ranks, while the one that failed raises its own exception."""


def on_every_rank(communicator: Communicator, action: Callable[[], Result]) -> Result:
    """Run `action`, which must not meet other ranks, then wait for all. If any raises, all do."""
    if communicator.size == 1:
        return action()
    failure = None
    try:
        result = action()
    except Exception as error:
        failure = error
    failed = np.zeros(communicator.size, np.int64)
    failed[communicator.rank] = (
        0 if failure is None else 1 if isinstance(failure, InputError) else 2
    )
    failed = communicator.sum(failed)
    first = int(failed.argmax())
    if failed[first] == 2:
        raise (
            failure
            if failure and communicator.rank == first
            else OtherRankFailed(f"rank {first} failed")
        )
    if failed[first]:
        message = os.fsdecode(communicator.broadcast(os.fsencode(str(failure)), first))
        raise InputError(f"rank {first}: {message}" if first else message)
    return result


def on_root(communicator: Communicator, action: Callable[[], Result]) -> Result | None:
    """Like `on_every_rank`, but only rank 0 acts."""
    return on_every_rank(communicator, lambda: action() if communicator.rank == 0 else None)


def check_agreement(communicator: Communicator, name: str, values: Array) -> None:
    """Raise on every rank unless all hold exactly rank 0's values."""
    if communicator.size > 1:
        checksum = zlib.crc32(values.tobytes()).to_bytes(4, "big")
        differing = communicator.sum(np.array([int(checksum != communicator.broadcast(checksum))]))
        if differing[0]:
            raise RuntimeError(f"{differing[0]} ranks disagree with rank 0 on the {name}")
