"""The one loop that steps environments, and whole episodes run with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deepmimic.interfaces.environment import End, Environment, Step
from deepmimic.util.arrays import Array

Act = Callable[[Array], Array]  # From (rows, features) to (rows, action size).
Watcher = Callable[[Array, Array], None]  # Sees the stepped ids and all ends after each step.


@dataclass
class Rollout:
    """Steps rows `ids` until their episodes end. Between steps, a caller may set `ids` and `observations`."""

    env: Environment
    act: Act
    ids: Array
    observations: Array
    endless: bool = False  # Rows stay in, as for a caller that restarts them.

    def __iter__(self) -> Iterator[tuple[Array, Step]]:
        while len(ids := self.ids):
            step = self.env.step(self.act(self.observations), ids)
            self.ids = ids if self.endless else ids[step.ends[ids] == End.RUNNING]
            self.observations = step.observations
            yield ids, step


class Episodes(NamedTuple):
    """One entry per episode."""

    returns: Array
    scores: Array  # The return as a share of the most that the episode could have paid.
    survived: Array
    succeeded: Array  # NaN where the environment does not say.


def run_episodes(
    env: Environment, act: Act, episodes: int, random: np.random.Generator, *watchers: Watcher
) -> Episodes:
    """Every episode that starts is counted, since taking the first to finish would favour falls."""
    played = Episodes(*np.zeros((4, episodes)))
    for first in range(0, episodes, env.size):
        rows = np.arange(min(env.size, episodes - first))
        for ids, (_, rewards, ends) in Rollout(env, act, rows, env.reset(rows, random)):
            for watch in watchers:
                watch(ids, ends)
            played.returns[first + ids] += rewards[ids]
            played.survived[first + ids] = (ends[ids] == End.TIMEOUT) | (ends[ids] == End.SUCCESS)
        played.succeeded[first + rows] = env.successes()[rows]
        played.scores[first + rows] = played.returns[first + rows] / env.full_returns()[rows]
    return played
