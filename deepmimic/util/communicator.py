"""The only door to other ranks. Every rank must make the same calls in the same order."""

import functools
import os
import time
import zlib
from collections.abc import Callable, Collection
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.watchdog import Watchdog

Result = TypeVar("Result")
# What launchers set: the size under Open MPI and under MPICH, then the rank under PMIx.
LAUNCH_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK")
# Of all of a job's exchanges. Containers often allow only 64 MB of shared memory, and MPI needs some.
MOST_SHARED_BYTES = 32 * 2**20
SPARE = 16  # Numbers in a cache line.
MOST_CORES = 8192  # Of one host, as in Linux.


class Exchange(Protocol):
    """A sum of float32 vectors, of which each rank gets one part, works on it, and then shows it to all."""

    outgoing: Array  # This rank's terms of all parts, to be written before each `sum_own`.

    def sum_own(self) -> Array:
        """The sum of this rank's part of every rank's `outgoing`. It may be changed."""

    def share_own(self) -> Array:
        """All parts, as their ranks have left them. They last until `outgoing` is written."""


class Communicator(Protocol):
    rank: int
    size: int

    def sum(self, values: Array) -> Array:
        """The sum over all ranks. The result may be `values` itself, overwritten."""

    def broadcast(self, content: bytes, root: int = 0) -> bytes:
        """The bytes of rank `root`."""

    def exchange(self, sizes: list[int]) -> Exchange:
        """`sizes` are those of the ranks' parts."""

    def abort(self, status: int) -> NoReturn:
        """End every rank at once."""


def _aligned(memory: Array, size: int) -> Array:
    """The `size` numbers from the first cache line of `memory`, which has SPARE more."""
    return memory[-memory.ctypes.data % 64 // 4 :][:size]


def _zeros(size: int) -> Array:
    return _aligned(np.zeros(size + SPARE, np.float32), size)


class _NoExchange:
    def __init__(self, size: int) -> None:
        self.outgoing = _zeros(size)

    def sum_own(self) -> Array:
        return self.outgoing

    def share_own(self) -> Array:
        return self.outgoing


class _MessageExchange:
    def __init__(
        self, sizes: list[int], world: Any, in_place: Any, meet: Callable[..., None]
    ) -> None:
        self.outgoing, self._parts = _zeros(sum(sizes)), _zeros(sum(sizes))
        self._own = self._parts[sum(sizes[: world.rank]) :][: sizes[world.rank]]
        self._sizes, self._world, self._in_place, self._meet = sizes, world, in_place, meet

    def sum_own(self) -> Array:
        self._meet(self._world.Reduce_scatter, self.outgoing, self._own, self._sizes)
        return self._own

    def share_own(self) -> Array:
        self._meet(self._world.Allgatherv, self._in_place, [self._parts, self._sizes])
        return self._parts


class _MemoryExchange:
    """Ranks of one host read each other's terms where they lie, which saves MPI's two copies of each."""

    def __init__(
        self, window: Any, sizes: list[int], world: Any, meet: Callable[..., None]
    ) -> None:
        self._window, self._world, self._meet = window, world, meet
        memory = np.frombuffer(window.Shared_query(0)[0], np.float32)
        rows = _aligned(memory, (world.size + 1) * sum(sizes)).reshape(world.size + 1, -1)
        self.outgoing, self._parts = rows[world.rank], rows[-1]
        *self._terms, self._own = rows[:, sum(sizes[: world.rank]) :][:, : sizes[world.rank]]
        window.Lock_all()

    def _wait(self) -> None:
        self._window.Sync()
        self._meet(self._world.Barrier)
        self._window.Sync()

    def sum_own(self) -> Array:
        self._wait()
        own = np.add(self._terms[0], self._terms[1], out=self._own)
        for terms in self._terms[2:]:
            own += terms
        return own

    def share_own(self) -> Array:
        self._wait()
        return self._parts


class SerialCommunicator:
    rank = 0
    size = 1

    def sum(self, values: Array) -> Array:
        return values

    def broadcast(self, content: bytes, root: int = 0) -> bytes:
        return content

    def exchange(self, sizes: list[int]) -> Exchange:
        return _NoExchange(*sizes)

    def abort(self, status: int) -> NoReturn:
        raise SystemExit(status)


class MpiCommunicator:
    def __init__(self) -> None:
        from mpi4py import MPI

        self.watchdog = Watchdog()
        self._world, self._in_place = MPI.COMM_WORLD, MPI.IN_PLACE
        self.rank, self.size = self._world.rank, self._world.size
        self._crowded, self._allocate_shared = False, MPI.Win.Allocate_shared
        host = self._world.Split_type(MPI.COMM_TYPE_SHARED)
        self._shared_bytes_left = MOST_SHARED_BYTES * (1 < host.size == self.size)
        # A launcher may have bound each rank to a core of its own, so all their cores count.
        cores = np.zeros(MOST_CORES, np.int32)
        cores[[core % MOST_CORES for core in _own_cores()]] = 1
        host.Allreduce(MPI.IN_PLACE, cores)
        self._crowded = bool(self.sum(np.array([float(host.size > np.count_nonzero(cores))]))[0])

    def _meet(self, collective: Callable[..., Any], *arguments: Any) -> Any:
        with self.watchdog:
            # MPI waits by spinning, which starves the ranks still at work when they share cores.
            if self._crowded:
                arrival = self._world.Ibarrier()
                while not arrival.Test():
                    time.sleep(0.001)
            return collective(*arguments)

    def sum(self, values: Array) -> Array:
        values = np.require(values, requirements=["C", "W"])
        self._meet(self._world.Allreduce, self._in_place, values)
        return values

    def exchange(self, sizes: list[int]) -> Exchange:
        needed = 4 * ((self.size + 1) * sum(sizes) + SPARE)
        if needed > self._shared_bytes_left:
            return _MessageExchange(sizes, self._world, self._in_place, self._meet)
        self._shared_bytes_left -= needed
        allocate = functools.partial(self._allocate_shared, comm=self._world)
        window = self._meet(allocate, 0 if self.rank else needed)
        return _MemoryExchange(window, sizes, self._world, self._meet)

    def broadcast(self, content: bytes, root: int = 0) -> bytes:
        length = self.sum(np.array([len(content) if self.rank == root else 0]))[0]
        buffer = bytearray(content if self.rank == root else int(length))
        with self.watchdog:
            self._world.Bcast(buffer, root)
        return bytes(buffer)

    def abort(self, status: int) -> NoReturn:
        self._world.Abort(status)
        os._exit(status)  # MPICH's may return.


def _own_cores() -> Collection[int]:
    return (
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    )


def usable_cores() -> int:
    return len(_own_cores())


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
