"""The long memory of learners that reuse old steps: a ring of transitions, filled from paths."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepmimic.agents.replay_buffer import Batch, ReplayBuffer
from deepmimic.interfaces.environment import End
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import ARCHIVE_ERRORS, write_archive

FORMAT_VERSION = 1
MAX_EPISODE = 10_000  # Steps that are held back before an episode is stored as if it had ended.


class Transitions(NamedTuple):
    observations: Array
    steps: Array  # Records, as in a path.
    following: Array  # The observation after each step.
    ends: Array  # RUNNING except at a path's last step.
    remaining: Array  # How many later steps of the same episode lie straight after this one.

    def take(self, rows: Array | slice) -> "Transitions":
        return Transitions(*(column[rows] for column in self))


def _joined(parts: list[Transitions]) -> Transitions:
    return Transitions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class TransitionBuffer:
    """With `whole_episodes`, paths are held back until their episode is over and then stored in a row."""

    def __init__(self, paths: ReplayBuffer, whole_episodes: bool = False) -> None:
        self.capacity, self.size, self._next = paths.capacity, 0, 0
        empty = paths.batch()
        columns = empty.observations, empty.steps, empty.observations, empty.ends, empty.ends
        # Pages that are never written take no memory.
        self.stored = Transitions(
            *(np.zeros((self.capacity, *like.shape[1:]), like.dtype) for like in columns)
        )
        self._whole_episodes = whole_episodes
        self._held: dict[int, list[Transitions]] = {}

    def _append(self, new: Transitions) -> Array:
        new = new.take(slice(-self.capacity, None))
        rows = (self._next + np.arange(len(new.ends))) % self.capacity
        for column, values in zip(self.stored, new, strict=True):
            column[rows] = values
        self._next = (self._next + len(rows)) % self.capacity
        self.size = min(self.size + len(rows), self.capacity)
        return rows

    def _release(self, env: int) -> Array:
        episode = _joined(self._held.pop(env))
        return self._append(episode._replace(remaining=np.arange(len(episode.ends))[::-1]))

    def add(self, batch: Batch) -> Array:
        """Returns the rows that were written."""
        stops, ends = np.cumsum(batch.lengths), np.zeros(len(batch.steps), np.int64)
        ends[stops - 1] = batch.ends
        new = Transitions(
            batch.observations[batch.rows],
            batch.steps,
            batch.observations[batch.rows + 1],
            ends,
            0 * ends,
        )
        if not self._whole_episodes:
            return self._append(new)
        written = [np.zeros(0, np.int64)]
        for env, stop, length in zip(batch.envs.tolist(), stops, batch.lengths, strict=True):
            path = new.take(slice(stop - length, stop))
            # A test may have taken the environment over since its last path was cut.
            if env in self._held and not np.array_equal(
                self._held[env][-1].following[-1], path.observations[0]
            ):
                written.append(self._release(env))
            held = self._held.setdefault(env, [])
            held.append(path)
            if path.ends[-1] != End.CUT or sum(len(part.ends) for part in held) >= MAX_EPISODE:
                written.append(self._release(env))
        return np.concatenate(written)

    def save(self, path: Path) -> None:
        oldest_first = (self._next - self.size + np.arange(self.size)) % self.capacity
        write_archive(path, {"version": FORMAT_VERSION, **self.stored.take(oldest_first)._asdict()})

    def load(self, path: Path) -> Array:
        """Add what `save` wrote. Returns the rows that were written."""
        try:
            with np.load(path, allow_pickle=False) as arrays:
                if arrays["version"] > FORMAT_VERSION:
                    raise ValueError("it needs a newer deepmimic")
                saved = Transitions(*(arrays[name] for name in Transitions._fields))
            for values, like in zip(saved, self.stored, strict=True):
                if values.dtype != like.dtype or values.shape != (len(saved.ends), *like.shape[1:]):
                    raise ValueError("its columns differ")
            if saved.remaining.min(initial=0) < 0:
                raise ValueError("its episodes are not whole")
            return self._append(saved)
        except (*ARCHIVE_ERRORS, OSError) as error:
            raise InputError(
                f"{path}: not this run's replay buffer ({error}). Move it away to resume without it."
            ) from None


def terminal_values(ends: Array, estimates: Array, terminal: tuple[float, float]) -> Array:
    """The estimates, except after a failure or a success. A time limit is neither."""
    return np.where(
        ends == End.FAIL, terminal[0], np.where(ends == End.SUCCESS, terminal[1], estimates)
    )
