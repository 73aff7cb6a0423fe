"""Drawing from a `TransitionBuffer`: by priority, and with goals chosen in hindsight."""

import numpy as np

from deepmimic.agents.transitions import TransitionBuffer, Transitions
from deepmimic.interfaces.environment import EnvSpec
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

PRIORITY_FLOOR = 1e-6


@kernel
def _set_leaves(tree: Array, rows: Array, values: Array) -> None:
    for index in range(len(rows)):
        node = len(tree) // 2 + rows[index]
        tree[node] = values[index]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def _find_leaves(tree: Array, marks: Array, rows: Array) -> None:
    for index in range(len(rows)):
        node, mark = 1, marks[index]
        while node < len(tree) // 2:
            node *= 2
            # Rounding must not lead into a part that is still empty.
            if mark >= tree[node] and tree[node + 1] > 0:
                mark -= tree[node]
                node += 1
        rows[index] = node - len(tree) // 2


class Priorities:
    """Schaul et al. 2016: a row's chance goes with its last error to the power `exponent`."""

    def __init__(self, capacity: int, exponent: float) -> None:
        # Node n is the sum of 2n and 2n + 1.
        self._tree = np.zeros(2 << (capacity - 1).bit_length())
        self._exponent, self._highest = exponent, 1.0

    def welcome(self, rows: Array) -> None:
        """New rows get the highest priority so far, so that each is soon seen."""
        _set_leaves(self._tree, rows, np.full(len(rows), self._highest))

    def revise(self, rows: Array, errors: Array) -> None:
        """Give the buffer's `rows` the priorities of their latest errors."""
        values = (
            np.abs(np.nan_to_num(errors, posinf=0, neginf=0), dtype=float) + PRIORITY_FLOOR
        ) ** self._exponent
        self._highest = values.max(initial=self._highest)
        _set_leaves(self._tree, rows, values)

    def draw(
        self, count: int, correction: float, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """Rows, and importance weights whose largest is 1."""
        rows = np.zeros(count, np.int64)
        _find_leaves(
            self._tree,
            (np.arange(count) + random.random(count)) * self._tree[1] / max(count, 1),
            rows,
        )
        weights = self._tree[len(self._tree) // 2 + rows] ** -correction
        return rows, (weights / weights.max(initial=1e-300)).astype(np.float32)


def in_hindsight(
    buffer: TransitionBuffer, rows: Array, spec: EnvSpec, share: float, random: np.random.Generator
) -> Transitions:
    """Andrychowicz et al. 2017: `share` of the rows pretend to have wanted what their episode reached later."""
    drawn, size = buffer.stored.take(rows), spec.observation.goal_size
    achieved, desired = slice(-2 * size, -size), slice(-size, None)
    chosen = np.flatnonzero(random.random(len(rows)) < share)
    if spec.goal_rule and len(chosen):
        later = (rows[chosen] + random.integers(drawn.remaining[chosen] + 1)) % buffer.capacity
        goals = buffer.stored.following[later, achieved]
        drawn.observations[chosen, desired] = drawn.following[chosen, desired] = goals
        drawn.steps["reward"][chosen], ends = spec.goal_rule(
            drawn.following[chosen, achieved], goals
        )
        if ends is not None:
            drawn.ends[chosen] = ends
    return drawn
