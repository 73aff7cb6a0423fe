"""Gymnasium's spaces as the flat rows that agents take and give."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from deepmimic.interfaces.spaces import FROZEN, PER_FEATURE, ActionSpace, ObservationSpace
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief

GOAL_KEYS = ("achieved_goal", "desired_goal")
MAX_FEATURES = 2**20


def _is_image(space: spaces.Space[Any]) -> bool:
    if not isinstance(space, spaces.Box):
        return False
    planes = len(space.shape) == 3 and min(space.shape[0], space.shape[2]) <= 16
    grey = len(space.shape) == 2 and space.dtype == np.uint8
    return (planes or grey) and sorted(space.shape)[-2] >= 5


def _leaves(
    space: spaces.Space[Any], keys: tuple[Any, ...] = ()
) -> Iterator[tuple[tuple[Any, ...], spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key in space.keys() if isinstance(space, spaces.Dict) else range(len(space)):
            yield from _leaves(space[key], (*keys, key))  # type: ignore[index]
    else:
        yield keys, space


class ObservationRows:
    """An image comes first, with its channels last; then the rest; then the achieved and wanted goals."""

    def __init__(self, space: spaces.Space[Any], name: str) -> None:
        if not space.is_np_flattenable or not 0 < spaces.flatdim(space) <= MAX_FEATURES:
            raise InputError(
                f"{name}: cannot learn from {brief(space)}. Its size must be fixed, up to {MAX_FEATURES}."
            )
        leaves = list(_leaves(space))
        picture = next(
            (keys for keys, leaf in leaves if _is_image(leaf) and not set(keys) & set(GOAL_KEYS)),
            None,
        )

        def order(keys: tuple[Any, ...]) -> int:
            if keys == picture:
                return -1
            return 1 + GOAL_KEYS.index(keys[0]) if keys and keys[0] in GOAL_KEYS else 0

        self._leaves = sorted(leaves, key=lambda item: order(item[0]))
        self.goal_sizes = [
            sum(spaces.flatdim(leaf) for keys, leaf in leaves if order(keys) == place)
            for place in (1, 2)
        ]
        size, image, self._channels_first = spaces.flatdim(space), None, False
        mean, deviation, groups = np.zeros(size), np.ones(size), np.full(size, PER_FEATURE)
        if picture is not None:
            leaf = self._leaves[0][1]
            shape = (*(leaf.shape or ()), 1)[:3]
            self._channels_first = shape[0] < shape[2]
            image = (
                (shape[1], shape[2], shape[0])
                if self._channels_first
                else (shape[0], shape[1], shape[2])
            )
            # One scale for all pixels, or a rare one would look huge.
            groups[: math.prod(shape)] = FROZEN if leaf.dtype == np.uint8 else 1
            deviation[: math.prod(shape)] = 255 if leaf.dtype == np.uint8 else 1
        self.space = ObservationSpace(mean, deviation, groups, self.goal_sizes[1], image)

    def write(self, observation: Any, row: Array) -> None:
        start = 0
        for keys, leaf in self._leaves:
            value = observation
            for key in keys:
                value = value[key]
            if self._channels_first and not start:
                value = np.moveaxis(value, 0, -1)
            flat = (
                np.ravel(value)
                if isinstance(leaf, spaces.Box)
                else np.asarray(spaces.flatten(leaf, value))
            )
            row[start : start + len(flat)] = flat
            start += len(flat)


class ActionRows:
    """A bounded action's mean and deviation are the middle and the half-width of its range."""

    def __init__(self, space: spaces.Space[Any], name: str) -> None:
        self._source = space
        if isinstance(space, spaces.Discrete):
            self.space = ActionSpace(
                np.zeros(1), np.ones(1), np.full(1, -np.inf), np.full(1, np.inf), int(space.n)
            )
            return
        boxes = [leaf for _, leaf in _leaves(space)]
        if not all(
            isinstance(leaf, spaces.Box) and np.issubdtype(leaf.dtype, np.floating)
            for leaf in boxes
        ):
            raise InputError(
                f"{name}: cannot act in {brief(space)}. Use Discrete, a Box of floats, or a Dict of those Boxes."
            )
        low, high = (
            np.concatenate([getattr(leaf, side).ravel() for leaf in boxes], dtype=float)
            for side in ("low", "high")
        )
        # Some environments write the largest float for no bound.
        low, high = np.where(low < -1e30, -np.inf, low), np.where(high > 1e30, np.inf, high)
        first, last = (
            np.where(np.isfinite(high - low), bound, fallback)
            for bound, fallback in ((low, -1), (high, 1))
        )
        self.space = ActionSpace(
            (first + last) / 2, np.maximum((last - first) / 2, 1e-9), low, high
        )

    def read(self, row: Array) -> Any:
        """A member of the environment's space, from one flat action."""
        if isinstance(self._source, spaces.Discrete):
            return int(self._source.start) + int(row[0])
        return spaces.unflatten(self._source, row.clip(self.space.low, self.space.high))
