"""The shapes and scales of observations and actions."""

from dataclasses import dataclass, replace

import numpy as np

from deepmimic.util.arrays import Array

# Normalizer groups. Features that share any positive id share one mean and deviation.
PER_FEATURE, FROZEN = 0, -1


@dataclass(frozen=True)
class ObservationSpace:
    """Starting statistics and normalizer group of each feature. The goal comes last."""

    mean: Array
    deviation: Array
    groups: Array
    goal_size: int = 0
    image: tuple[int, int, int] | None = None  # Height, width and channels of the first features.
    scan_size: int = 0  # Heights of the ground, which come just before the goal.
    user_size: int = 0  # From users' functions. They come last, and `goal_size` counts them.
    critic_size: int = 0  # For the critic alone. Only a learner meets them, after all the above.

    def extended(self, count: int, group: int, goal_size: int = 0) -> "ObservationSpace":
        """With further features at the end, of mean 0 and deviation 1."""
        mean, deviation, groups = (
            np.pad(values, (0, count), constant_values=value)
            for values, value in ((self.mean, 0), (self.deviation, 1), (self.groups, group))
        )
        return replace(self, mean=mean, deviation=deviation, groups=groups, goal_size=goal_size)


@dataclass(frozen=True)
class ActionSpace:
    """An action is `mean + deviation * network output`, and is meant to stay within the bounds."""

    mean: Array
    deviation: Array
    low: Array
    high: Array
    choices: int = 0  # If not 0, the action is one whole number below this.
