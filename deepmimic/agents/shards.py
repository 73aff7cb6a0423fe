"""Dividing a flat vector of weights among ranks, so that each weight's step is worked out once.

A rank's *shard* begins with blocks: all rows of BLOCK_COLUMNS columns of a kernel that is whitened, as
whitening mixes rows and not columns. Other weights then fill all shards to one size. Of two twins in a
symmetric network, only one has a place.
"""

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
def _collect(flat: Array, runs: Array, shards: Array, offset: int) -> bool:
    """`flat` is one row. Returns whether the sums of the squares are finite."""
    squares, rest, half = splat(0.0), np.float32(0), np.float32(0.5)
    for index in range(len(runs)):
        rank, slot, length = runs[index, 0], runs[index, 1] + offset, runs[index, 2]
        place, twin, sign = runs[index, 3], runs[index, 4], np.float32(runs[index, 5])
        for at in range(0, length - WIDTH + 1, WIDTH):
            values = splat(0.0) if place == NONE else load(flat, 0, place + at)
            if twin != NONE:
                values = half * (values + sign * reverse(load(flat, 0, twin - at - WIDTH + 1)))
            store(shards, rank, slot + at, values)
            squares += values * values
        for at in range(length - length % WIDTH, length):
            value = np.float32(0) if place == NONE else flat[0, place + at]
            if twin != NONE:
                value = half * (value + sign * flat[0, twin - at])
            shards[rank, slot + at] = value
            rest += value * value
    return to_bits(squares + rest < np.inf) == 2**WIDTH - 1


@kernel
def _add(shards: Array, offset: int, runs: Array, flat: Array) -> None:
    for index in range(len(runs)):
        rank, slot, length = runs[index, 0], runs[index, 1] + offset, runs[index, 2]
        place, twin, sign = runs[index, 3], runs[index, 4], np.float32(runs[index, 5])
        for at in range(0, length - WIDTH + 1, WIDTH):
            values = load(flat, 0, place + at) + load(shards, rank, slot + at)
            store(flat, 0, place + at, values)
            if twin != NONE:
                store(flat, 0, twin - at - WIDTH + 1, sign * reverse(values))
        for at in range(length - length % WIDTH, length):
            flat[0, place + at] += shards[rank, slot + at]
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
        taken = [sum(map(len, pieces)) for pieces in dealt]
        self.size = max(*taken, -(-(sum(taken) + len(rest)) // ranks))
        self.size += -self.size % BLOCK_COLUMNS
        places = np.full((ranks, self.size), NONE, np.int32)
        for row, pieces, used in zip(places, dealt, taken, strict=True):
            filled = np.concatenate([*pieces, rest[: self.size - used]])
            row[: len(filled)], rest = filled, rest[self.size - used :]
        self._read = _runs(places, twins, signs)
        # A column that is its own image is whitened whole, though it holds both of each two twins.
        written = _runs(np.where(stepped[places], places, NONE), twins, signs)
        self._written = written[written[:, 3] != NONE]

    def collect(self, flat: Array, shards: Array, offset: int = 0, signed: bool = True) -> bool:
        """Fill (ranks, slots) `shards` from column `offset` on, and say whether all is of a finite size.

        Twins give their mean. Unless `signed`, they are taken to be equal where the weights are opposite.
        """
        flat = np.ascontiguousarray(flat, np.float32)[None]
        return _collect(flat, self._read if signed else _unsigned(self._read), shards, offset)

    def add(self, shards: Array, flat: Array, offset: int = 0, signed: bool = True) -> None:
        """Add each slot to its place in `flat`, and make that place's twin its image."""
        _add(shards, offset, self._written if signed else _unsigned(self._written), flat[None])


def _unsigned(runs: Array) -> Array:
    return np.hstack([runs[:, :-1], np.abs(runs[:, -1:])])
