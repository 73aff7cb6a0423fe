"""Environments that act from the same state, so that each is judged against the others.

Late in a run an advantage is mostly the critic's error, which is nearly the same in nearby states.
Taking away the siblings' advantages leaves what the actions did. Schulman et al. 2015 call this a vine.
An even number of siblings explore in opposite pairs, which also cancels what any noise at all would cost.
"""

import numpy as np

from deepmimic.util.arrays import Array


class Siblings:
    """Rows form families of `count`. The first of each leads: only its episodes run from start to end.

    The others take its state every `period` steps, and whenever their episode or its own ends.
    """

    def __init__(self, size: int, count: int, period: int) -> None:
        self.leaders, self._period = np.arange(size) // count * count, period
        self._follows, self._moment = self.leaders != np.arange(size), 0

    def next_families(self) -> Array:
        """(size,) numbers for one step, which siblings share and no other step has."""
        self._moment += 1
        return self._moment * len(self.leaders) + self.leaders

    def regroup(self, ids: Array, ended: Array, step: int) -> tuple[Array, Array, Array]:
        """After a rollout's `step` steps: the `ids` whose paths are cut, that reset, and that copy a leader."""
        over, follows = np.zeros(len(self.leaders), bool), self._follows
        over[ended] = True
        cut = ~over & (over[self.leaders] | (step % self._period == 0))
        return ids[cut[ids]], ended[~follows[ended]], ids[((over | cut) & follows)[ids]]


def against_siblings(advantages: Array, families: Array) -> Array:
    """Each advantage, less the mean of the others of its family."""
    _, family, counts = np.unique(families, return_inverse=True, return_counts=True)
    others = np.bincount(family, advantages)[family] - advantages
    return advantages - others / np.maximum(counts[family] - 1, 1)
