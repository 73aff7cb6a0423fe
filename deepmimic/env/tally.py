"""Sums that an environment keeps over its training steps, for the log."""

from collections.abc import Iterable

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel


@kernel
def _add_terms(terms: Array, exploded: Array, ids: Array, sums: Array) -> None:
    count = len(sums) - 1
    for env in ids:
        if not exploded[env]:
            for column in range(count):
                sums[column] += terms[env, terms.shape[1] - count + column]
            sums[count] += 1


@kernel
def _add_falls(phases: Array, fallen: Array, ids: Array, counts: Array) -> None:
    for env in ids:
        if fallen[env]:
            counts[min(max(int(phases[env] * len(counts)), 0), len(counts) - 1)] += 1


class Tally:
    """Whoever reads a sum may clear it."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self.terms = np.zeros(len(self.names) + 1)  # Each reward term's, then the number of steps.
        self.falls_by_phase = np.zeros(10)  # In equal parts of the clip.
        # Of each environment's terrain, if it rises. Never cleared.
        self.difficulty: Array | None = None

    def add(
        self, terms: Array, phases: Array | None, fallen: Array, exploded: Array, ids: Array
    ) -> None:
        """Count one step of rows `ids`. The last columns of `terms` are those of `names`."""
        _add_terms(terms, exploded, ids, self.terms)
        if phases is not None:
            _add_falls(phases, fallen, ids, self.falls_by_phase)
