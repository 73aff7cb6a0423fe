"""Running a fixed number of whole episodes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from deepmimic.interfaces.environment import End, Environment
from deepmimic.util.arrays import Array

Actor = Callable[
    [Array], Array
]  # From (rows, features) observations to (rows, action size) actions.


class Episodes(NamedTuple):
    """One entry per episode."""

    returns: Array
    scores: Array  # The return as a share of the most that the episode could have paid.
    survived: Array
    succeeded: Array  # NaN where the environment does not say.


def run_episodes(
    env: Environment,
    act: Actor,
    episodes: int,
    random: np.random.Generator,
    watch: Callable[[Array, Array], None] | None = None,
) -> Episodes:
    """Every episode that starts is counted, since taking the first to finish would favour falls.

    `watch` sees the stepped ids and all ends after each step.
    """
    played = Episodes(
        np.zeros(episodes), np.zeros(episodes), np.zeros(episodes, bool), np.zeros(episodes)
    )
    for first in range(0, episodes, env.size):
        started = ids = np.arange(min(env.size, episodes - first))
        observations = env.reset(ids, random)
        while len(ids):
            observations, rewards, ends = env.step(act(observations), ids)
            if watch:
                watch(ids, ends)
            played.returns[first + ids] += rewards[ids]
            played.survived[first + ids] = (ends[ids] == End.TIMEOUT) | (ends[ids] == End.SUCCESS)
            ids = ids[ends[ids] == End.RUNNING]
        played.succeeded[first + started] = env.successes()[started]
        played.scores[first + started] = (
            played.returns[first + started] / env.full_returns()[started]
        )
    return played
