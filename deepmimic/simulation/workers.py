"""Simulating many takes on all cores."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from deepmimic.simulation.budget import Budget
from deepmimic.simulation.one_take import Job, Outcome, rejoined, simulate_apart, simulate_take
from deepmimic.util.communicator import usable_cores
from deepmimic.util.processes import in_workers

MAX_WORKERS = 16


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
    with in_workers(simulate_apart, jobs, workers) as results:

        def wait(number: int) -> Outcome:
            return rejoined(jobs[number][0], results[number]())

        yield [partial(wait, number) for number in range(len(jobs))]
