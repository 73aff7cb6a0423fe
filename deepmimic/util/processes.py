"""Calling one function many times, on several cores."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from tqdm import tqdm

Result = TypeVar("Result")
IDLE_SECONDS = 10  # After which a worker ends, as when its parent was killed.


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers it.
    # A bar's own lock is a semaphore. It would outlive a killed worker, and Python would warn of that.
    tqdm.set_lock(threading.RLock())


@contextlib.contextmanager
def in_workers(
    function: Callable[..., Result], calls: Sequence[tuple[Any, ...]], workers: int
) -> Iterator[list[Callable[[], Result]]]:
    """For each tuple of arguments, a function that waits for the result or raises the error.

    With one worker, that function makes the call itself.
    """
    if min(workers, len(calls)) <= 1:
        yield [partial(function, *call) for call in calls]
        return
    # Unlike the standard library's, its workers do not run the user's script again.
    from loky import ProcessPoolExecutor

    count = min(workers, len(calls))
    pool = ProcessPoolExecutor(count, timeout=IDLE_SECONDS, initializer=_prepare_worker)
    try:
        futures = {number: pool.submit(function, *call) for number, call in enumerate(calls)}

        def wait(number: int) -> Result:
            return futures.pop(number).result()

        yield [partial(wait, number) for number in range(len(calls))]
    finally:
        pool.shutdown(kill_workers=True)
