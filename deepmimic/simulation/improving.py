"""Finding a policy that follows a clip: the general one, or else that one fine-tuned for as long as it takes."""

import json
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.simulation.following import Attempt, Follower
from deepmimic.training.api import run_training
from deepmimic.training.logs import Row
from deepmimic.training.monitor import Monitor
from deepmimic.util.arguments import from_values
from deepmimic.util.errors import note
from deepmimic.util.files import write_text

FIRST_ROUND, GROWTH, SHORTEST_ROUND = 15.0, 1.6, 5.0  # Seconds, but for the factor.
RETRIES, RETRY_SECONDS = 6, 3.0  # Further attempts of one policy, and the time that they may take.
# Each round's policy is judged by `Follower`, so it needs no tests and no numbered models.
_AGENT = {"Base": "fine_tuning.txt", "TestEpisodes": 0, "OutputIters": 1000, "IntOutputIters": 1000}


class Best(NamedTuple):
    attempt: Attempt
    follower: Follower
    seed: int | None


class _BarMonitor(Monitor):
    """Moves one bar for all rounds, in place of each run's own display."""

    def __init__(self, bar: tqdm, started: float) -> None:
        super().__init__()
        self._bar, self._started = bar, started

    def report(self, row: Row, progress: float, seconds_left: float, last: bool) -> None:
        self._bar.update(min(int(time.time() - self._started), self._bar.total) - self._bar.n)

    def say(self, message: str, last: bool = False) -> None:
        pass

    def warn(self, message: str) -> None:
        """Its advice would be about our own copy of the clip."""


def _best_attempt(follower: Follower, seed: int, deadline: float) -> Best:
    started = time.time()
    tried = [Best(follower.attempt(whole=False), follower, None)]
    until = min(deadline, started + RETRY_SECONDS) - (time.time() - started)
    while not tried[-1].attempt.is_good and len(tried) <= RETRIES and time.time() < until:
        own = RETRIES * seed + len(tried)
        tried.append(Best(follower.attempt(own, whole=False), follower, own))
    return max(tried, key=lambda entry: entry.attempt.merit)


def _trouble(attempt: Attempt, start: float) -> str:
    return "strays" if attempt.fell_at is None else f"falls at {start + attempt.fell_at:.1f} s"


def better_policies(
    clip_file: Path, start: float, deadline: float, workers: int, seed: int
) -> Iterator[tuple[Best, float]]:
    """The best so far after each round, with the seconds of fine-tuning, which ends by the time `deadline`.

    Runs go beside the clip, which begins `start` seconds into its source.
    """
    began = time.time()
    best = _best_attempt(Follower(clip_file, None), seed, deadline)
    started, judging = time.time(), time.time() - began
    yield best, 0.0
    if best.attempt.is_good or deadline - started - judging < SHORTEST_ROUND:
        return
    note(
        f"The general policy {_trouble(best.attempt, start)}. Fine-tuning, for up to {deadline - started:.0f} s."
    )
    write_text(agent := clip_file.with_name("agent.json"), json.dumps(_AGENT))
    flags = {
        "motion_file": clip_file,
        "agent_files": agent,
        "engine": "vector",
        "num_workers": workers,
    }
    model, seconds, number = GENERAL_POLICY, FIRST_ROUND, 0
    shape = "fine-tuning {bar} {n} of at most {total} s{postfix}"
    with tqdm(total=round(deadline - started), bar_format=shape, disable=None, leave=False) as bar:
        while (
            not best.attempt.is_good
            and (left := deadline - time.time() - judging) >= SHORTEST_ROUND
        ):
            bar.set_postfix_str(_trouble(best.attempt, start))
            own = {
                "model_files": model,
                "output_path": clip_file.with_name(f"round{number}"),
                "rand_seed": seed + number,
            }
            # A last round that is too short to learn from joins this one.
            own["max_time"] = left if left < (1 + GROWTH / 2) * seconds else seconds
            monitor = _BarMonitor(bar, started)
            model = run_training(
                from_values(flags | own, "simulate"), time.time(), monitor
            ).model_file
            if monitor.signal:
                signal.raise_signal(monitor.signal)
            newest = _best_attempt(Follower(clip_file, model), seed, deadline)
            best = max(best, newest, key=lambda entry: entry.attempt.merit)
            seconds, number = GROWTH * seconds, number + 1
            yield best, time.time() - started
