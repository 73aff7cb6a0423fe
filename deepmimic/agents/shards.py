"""Dividing a flat vector of weights among ranks, so that each weight's step is worked out once.

A rank's *shard* begins with blocks: all rows of BLOCK_COLUMNS columns of a kernel that is whitened, as
whitening mixes rows and not columns. Other weights then fill up the smaller shards. Of two twins in a
symmetric network, only one has a place.
"""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deepmimic.agents.symmetry import Symmetry
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.lane_bits import reverse, to_bits
from deepmimic.util.lanes import WIDTH, load, splat, store

BLOCK_COLUMNS = 32  # Whole tiles on every processor.
NONE = -1


class Kernel(NamedTuple):
    start: int  # In the flat vector.
    rows: int
    columns: int


@kernel
def _collect(flat: Array, runs: Array, shards: Array, starts: Array) -> bool:
    """`flat` and `shards` are one row each. Returns whether the sums of the squares are finite."""
    squares, rest, half = splat(0.0), np.float32(0), np.float32(0.5)
    for index in range(len(runs)):
        slot, length = starts[runs[index, 0]] + runs[index, 1], runs[index, 2]
        place, twin, sign = runs[index, 3], runs[index, 4], np.float32(runs[index, 5])
        for at in range(0, length - WIDTH + 1, WIDTH):
            values = splat(0.0) if place == NONE else load(flat, 0, place + at)
            if twin != NONE:
                values = half * (values + sign * reverse(load(flat, 0, twin - at - WIDTH + 1)))
            store(shards, 0, slot + at, values)
            squares += values * values
        for at in range(length - length % WIDTH, length):
            value = np.float32(0) if place == NONE else flat[0, place + at]
            if twin != NONE:
                value = half * (value + sign * flat[0, twin - at])
            shards[0, slot + at] = value
            rest += value * value
    return to_bits(squares + rest < np.inf) == 2**WIDTH - 1


@kernel
def _add(shards: Array, starts: Array, runs: Array, flat: Array) -> None:
    for index in range(len(runs)):
        slot, length = starts[runs[index, 0]] + runs[index, 1], runs[index, 2]
        place, twin, sign = runs[index, 3], runs[index, 4], np.float32(runs[index, 5])
        for at in range(0, length - WIDTH + 1, WIDTH):
            values = load(flat, 0, place + at) + load(shards, 0, slot + at)
            store(flat, 0, place + at, values)
            if twin != NONE:
                store(flat, 0, twin - at - WIDTH + 1, sign * reverse(values))
        for at in range(length - length % WIDTH, length):
            flat[0, place + at] += shards[0, slot + at]
            if twin != NONE:
                flat[0, twin - at] = sign * flat[0, place + at]


def _runs(places: Array, twins: Array, signs: Array) -> Array:
    """(runs, 6): rank, first slot, length, first place, its twin and their sign.

    `places` is (ranks, slots). Along a run, places count up and their twins count down.
    """
    twins = np.where((places == NONE) | (twins[places] == places), NONE, twins[places])
    signs = np.where(twins == NONE, 0, signs[places]).astype(np.int8)
    starts = np.ones(places.shape, bool)
    starts[:, 1:] = signs[:, 1:] != signs[:, :-1]
    for values, step in ((places, 1), (twins, -1)):
        before, after = values[:, :-1], values[:, 1:]
        starts[:, 1:] |= np.where(before == NONE, after != NONE, after != before + step)
    firsts = np.nonzero(starts)
    lengths = np.diff(np.flatnonzero(starts), append=starts.size)
    runs = np.stack([*firsts, lengths, places[firsts], twins[firsts], signs[firsts]], axis=1)
    return runs[np.argsort(runs[:, 3], kind="stable")].astype(np.int32)


class Shards:
    """Blocks are dealt to the ranks in turn, beginning with rank `turn`."""

    def __init__(
        self,
        count: int,
        whitened: Sequence[Kernel],
        symmetry: Symmetry | None,
        ranks: int = 1,
        turn: int = 0,
    ) -> None:
        own = np.arange(count, dtype=np.int32)
        twins, signs = (symmetry.twins, symmetry.signs) if symmetry else (own, np.ones(count, "b"))
        movable = (twins != own) | (signs > 0)  # A weight that is its own negative stays 0.
        stepped = movable & (twins >= own)
        loose, dealt = stepped.copy(), [[own[:0]] for _ in range(ranks)]
        # For each rank and whitened kernel: the first slot, and the number of blocks.
        self.blocks = np.zeros((ranks, len(whitened), 2), int)
        for number, (start, rows, columns) in enumerate(whitened):
            span, order = slice(start, start + rows * columns), np.arange(columns)
            mirrored = (twins[span][:columns] - start) % columns
            loose[span] = False
            stepped[span].reshape(rows, columns)[:, mirrored > order] = True
            kept = np.where(movable[span], own[span], NONE).reshape(rows, columns)[
                :, mirrored >= order
            ]
            kept = np.pad(kept, [(0, 0), (0, -kept.shape[1] % BLOCK_COLUMNS)], constant_values=NONE)
            self.blocks[:, number, 0] = [sum(map(len, pieces)) for pieces in dealt]
            for first in range(0, kept.shape[1], BLOCK_COLUMNS):
                dealt[turn].append(kept[:, first : first + BLOCK_COLUMNS].ravel())
                self.blocks[turn, number, 1] += 1
                turn = (turn + 1) % ranks
        self.next_turn, rest = turn, own[loose]
        taken = np.array([sum(map(len, pieces)) for pieces in dealt])
        levels = range(0, count + taken.max() + BLOCK_COLUMNS, BLOCK_COLUMNS)
        level = bisect.bisect_left(
            levels, len(rest), key=lambda to: np.maximum(to - taken, 0).sum()
        )
        self.sizes = np.maximum(taken, levels[level])
        self.starts = np.cumsum(self.sizes) - self.sizes  # If the shards are laid end to end.
        places = np.full((ranks, self.sizes.max()), NONE, np.int32)
        for row, pieces, room in zip(places, dealt, self.sizes - taken, strict=True):
            filled = np.concatenate([*pieces, rest[:room]])
            row[: len(filled)], rest = filled, rest[room:]
        self._read = read = _runs(places, twins, signs)
        read[:, 2] = np.minimum(read[:, 2], self.sizes[read[:, 0]] - read[:, 1])
        # A column that is its own image is whitened whole, though it holds both of each two twins.
        written = _runs(np.where(stepped[places], places, NONE), twins, signs)
        self._written = written[written[:, 3] != NONE]

    def collect(self, flat: Array, shards: Array, starts: Array, signed: bool = True) -> bool:
        """Write each rank's shard into `shards` from its place in `starts`, and say whether all is finite.

        Twins give their mean. Unless `signed`, they are taken to be equal where the weights are opposite.
        """
        flat, runs = np.ascontiguousarray(flat, np.float32), self._read
        return _collect(flat[None], runs if signed else _unsigned(runs), shards[None], starts)

    def add(self, shards: Array, starts: Array, flat: Array, signed: bool = True) -> None:
        """Add each slot to its place in `flat`, and make that place's twin its image."""
        runs = self._written
        _add(shards[None], starts, runs if signed else _unsigned(runs), flat[None])


def _unsigned(runs: Array) -> Array:
    return np.hstack([runs[:, :-1], np.abs(runs[:, -1:])])
