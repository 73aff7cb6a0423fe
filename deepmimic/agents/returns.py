"""TD(λ) returns."""

import numpy as np

from deepmimic.agents.replay_buffer import Batch
from deepmimic.interfaces.environment import End
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel


@kernel
def _sweep(
    rewards: Array, values: Array, lengths: Array, discount: float, blend: float, returns: Array
) -> None:
    step = len(rewards)
    for path in range(len(lengths) - 1, -1, -1):
        # Each earlier path has one more value than steps, so step s is followed by value s + path + 1.
        later = np.float64(values[step + path])
        for _ in range(lengths[path]):
            step -= 1
            later = rewards[step] + discount * (
                (1 - blend) * values[step + path + 1] + blend * later
            )
            returns[step] = later


def lambda_returns(
    batch: Batch, values: Array, discount: float, blend: float, terminal: tuple[float, float]
) -> Array:
    """G(t) = r(t) + γ ((1 - λ) V(t + 1) + λ G(t + 1)), for each step of the batch.

    `values` has one entry per observation. A path that failed or succeeded ends on the matching
    `terminal` value; any other ends on the value of its final observation.
    """
    values = np.array(values, float)
    final = np.cumsum(batch.lengths + 1) - 1
    values[final[batch.ends == End.FAIL]], values[final[batch.ends == End.SUCCESS]] = terminal
    returns = np.zeros(len(batch.steps))
    _sweep(batch.steps["reward"].astype(float), values, batch.lengths, discount, blend, returns)
    return returns
