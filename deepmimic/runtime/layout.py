"""Which of a policy's inputs is where. Each coding states its runs beside the code that writes them."""

from typing import NamedTuple

import numpy as np

from deepmimic.util.arrays import Array


class InputRun(NamedTuple):
    """`size` inputs from `offset` on, which come `repeats` times, `stride` apart, as for each body."""

    name: str
    size: int
    axes: str = ""  # Of a vector or a rotation.
    constants: tuple[float, ...] = ()
    offset: int = 0
    repeats: int = 1
    stride: int = 0

    @property
    def columns(self) -> Array:
        """(repeats, size)."""
        return self.offset + self.stride * np.arange(self.repeats)[:, None] + np.arange(self.size)


Layout = list[InputRun]


def width(layout: Layout) -> int:
    return sum(run.size * run.repeats for run in layout)


def joined(*parts: InputRun | Layout) -> Layout:
    """One after another."""
    layout: Layout = []
    for part in parts:
        start, runs = width(layout), [part] if isinstance(part, InputRun) else part
        layout += [run._replace(offset=start + run.offset) for run in runs]
    return layout


def each(count: int, *runs: InputRun) -> Layout:
    """All the runs in turn, `count` times over."""
    once = joined(*runs)
    return [run._replace(repeats=count, stride=width(once)) for run in once]
