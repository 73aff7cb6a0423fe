"""One character's episode from the start of its clip, and scripted pushes in it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from deepmimic.env.batch_env import FIRST, BatchEnv
from deepmimic.interfaces.environment import End
from deepmimic.interfaces.rollout import Act, Rollout
from deepmimic.util.arrays import Array

PUSH_SECONDS = 0.2  # As in the DeepMimic paper.


class Push(NamedTuple):
    seconds: float  # Into the episode.
    force: Array  # (3,) newtons in world axes, on the root.

    def steps(self, rate: int) -> range:
        return range(first := round(self.seconds * rate), first + round(PUSH_SECONDS * rate))


def exert(env: BatchEnv, pushes: Iterable[Push], step: int) -> None:
    rate = env.task.physics.actions_per_second
    env.engine.pushes[0, 0] = sum(push.force for push in pushes if step in push.steps(rate))


def from_start(env: BatchEnv, act: Act, seed: int | None, endless: bool = False) -> Iterator[End]:
    """Resets at once. Each item then takes one action."""
    observations = env.reset(FIRST, np.random.default_rng(seed), phases=np.zeros(1))
    return (End(step.ends[0]) for _, step in Rollout(env, act, FIRST, observations, endless))
