"""Sums that an environment keeps over its training steps, for the log."""

from collections.abc import Iterable, Mapping

import numpy as np

from deepmimic.util.arrays import Array


class Tally:
    """Whoever reads a sum may clear it."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self.terms = np.zeros(len(self.names) + 1)  # Each reward term's, then the number of steps.
        self.falls_by_phase = np.zeros(10)  # In equal parts of the clip.
        # Of each environment's terrain, if it rises. Never cleared.
        self.difficulty: Array | None = None

    def add_terms(self, terms: Mapping[str, Array], ids: Array) -> None:
        """Count rows `ids` of each (batch,) term."""
        self.terms[:-1] += np.array([terms[name] for name in self.names])[:, ids].sum(axis=-1)
        self.terms[-1] += len(ids)

    def add_falls(self, phases: Array) -> None:
        """Count falls at these phases, each from 0 to 1."""
        parts = len(self.falls_by_phase)
        np.add.at(self.falls_by_phase, np.minimum(phases * parts, parts - 1).astype(int), 1)
