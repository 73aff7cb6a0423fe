"""The rules that start and end episodes."""

import math
from dataclasses import dataclass

import numpy as np

from deepmimic.interfaces.environment import ACTIONS_PER_SECOND
from deepmimic.util.arrays import Array

_ENDLESS = 2**40


@dataclass(frozen=True)
class TimeLimits:
    """Episode lengths in seconds: (shortest, longest, mean of the exponential draw)."""

    early: tuple[float, float, float] = (math.inf, math.inf, 1.0)
    late: tuple[float, float, float] = (math.inf, math.inf, 1.0)
    anneal_samples: int = 0  # 0 spans the run's budget.
    exponential: bool = False

    def draw(self, count: int, samples: int, progress: float, random: np.random.Generator) -> Array:
        blend = min(samples / self.anneal_samples if self.anneal_samples else progress, 1.0) ** 4
        shortest, longest, mean = (
            (1 - blend) * min(early, _ENDLESS) + blend * min(late, _ENDLESS)
            for early, late in zip(self.early, self.late, strict=True)
        )
        if self.exponential:
            return np.minimum(shortest + random.exponential(mean, count), longest)
        return random.uniform(shortest, longest, count)


@dataclass(frozen=True)
class EpisodeRules:
    fall_bodies: tuple[int, ...] = ()
    limits: TimeLimits = TimeLimits()
    test_seconds: float = 20.0
    hold_end: float = 0.0  # Seconds for which a clip that does not loop holds its last pose.
    max_body_gap: float = math.inf  # In training, metres from the clip that end an episode.
    retry_share: float = 0.0  # Of early falls in training, those whose start is tried again.
    root_rotation_fails: bool = False
    random_heading: bool = False
    follows_clip: bool = True  # If not, as under AMP, the clips give only the starts.


def to_steps(seconds: Array) -> Array:
    """Whole actions, and at least one."""
    steps = np.minimum(seconds, _ENDLESS) * ACTIONS_PER_SECOND
    return np.maximum(np.floor(steps + 1e-6), 1).astype(np.int64)
