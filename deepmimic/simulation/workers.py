"""Simulating many takes on all cores."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from deepmimic.simulation.budget import Budget
from deepmimic.simulation.one_take import Job, Outcome, rejoined, simulate_apart, simulate_take
from deepmimic.util.communicator import usable_cores

MAX_WORKERS = 16
IDLE_SECONDS = 10  # After which a worker ends, as when its parent was killed.


def _leave_signals_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _here(job: Job, seconds: float) -> Outcome:
    budget = Budget(time.time() + seconds, shown=True)
    outcome = simulate_take(job, budget)
    return outcome._replace(stop=budget.stop)


@contextlib.contextmanager
def outcomes(
    jobs: Sequence[tuple[Job, float]], workers: int | None
) -> Iterator[list[Callable[[], Outcome]]]:
    """For each job with its seconds, a function that waits for it, and gives its outcome or raises its error."""
    workers = min(workers or min(usable_cores(), MAX_WORKERS), len(jobs))
    if workers <= 1:
        yield [partial(_here, *job) for job in jobs]
        return
    # Unlike the standard library's, its workers do not run the user's script again.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, timeout=IDLE_SECONDS, initializer=_leave_signals_to_parent)
    try:
        futures = {number: pool.submit(simulate_apart, *job) for number, job in enumerate(jobs)}

        def wait(number: int) -> Outcome:
            return rejoined(jobs[number][0], futures.pop(number).result())

        yield [partial(wait, number) for number in range(len(jobs))]
    finally:
        pool.shutdown(kill_workers=True)
