"""The steps of projected Gauss-Seidel on the rows that `constraints` lists.

They take half of a step's time, so they index bare pointers, and keep their chains of sums short.
"""

from typing import Any, NamedTuple

from deepmimic.physics.engines.vector.algebra import accumulate, zero
from deepmimic.physics.engines.vector.workspace import (
    CHANGE,
    DIRECTION_COLUMNS,
    ENTRY_COLUMNS,
    IMPULSE,
    INVERSE_RESPONSE,
    RESIDUAL,
    RESPONSE,
    SWEEP_COLUMNS,
    WANTED,
    YIELD,
    Workspace,
)
from deepmimic.util.compiled import inline
from deepmimic.util.lanes import Lanes, flat, sqrt, where
from deepmimic.util.vectors import Vector, add, put, scale, vector_at


class Rows(NamedTuple):
    """The arrays of a `Workspace` that have these names."""

    constraints: Any
    entries: Any
    sweeps: Any
    first_entry: Any
    entry_joint: Any


@inline
def rows_of(work: Workspace) -> Rows:
    return Rows(
        flat(work.constraints), flat(work.entries), flat(work.sweeps), flat(work.first_entry),
        flat(work.entry_joint),
    )  # fmt: skip


@inline
def _row(index: int, direction: int) -> int:
    return (3 * index + direction) * DIRECTION_COLUMNS


@inline
def _entry(rows: Rows, entry: int, direction: int, column: int) -> Vector:
    return vector_at(rows.entries, (3 * entry + direction) * ENTRY_COLUMNS + column)


@inline
def _change_at(rows: Rows, entry: int) -> int:
    return int(rows.entry_joint[entry] * SWEEP_COLUMNS + CHANGE)


@inline
def _add_products(sums: Vector, a: Vector, b: Vector) -> Vector:
    return sums[0] + a[0] * b[0], sums[1] + a[1] * b[1], sums[2] + a[2] * b[2]


@inline
def _unclamped(rows: Rows, row: int, sums: Vector) -> Lanes:
    """The total impulse that would give the wanted change of speed, less what a soft constraint yields."""
    table = rows.constraints
    kept = table[row + IMPULSE] - table[row + YIELD] * table[row + IMPULSE]
    missing = (table[row + WANTED] - sums[0]) - (sums[1] + sums[2])
    return kept + missing * table[row + INVERSE_RESPONSE]


@inline
def _replace(rows: Rows, row: int, impulse: Lanes) -> Lanes:
    """Returns the change."""
    change, rows.constraints[row + IMPULSE] = impulse - rows.constraints[row + IMPULSE], impulse
    return change


@inline
def normal_impulse(rows: Rows, index: int) -> Lanes:
    return rows.constraints[_row(index, 0) + IMPULSE]


@inline
def set_impulse(rows: Rows, index: int, direction: int, impulse: Lanes) -> None:
    change = _replace(rows, _row(index, direction), impulse)
    for entry in range(rows.first_entry[index], rows.first_entry[index + 1]):
        response = scale(_entry(rows, entry, direction, RESPONSE), change)
        accumulate(rows.sweeps, _change_at(rows, entry), response)


@inline
def solve_normal(rows: Rows, index: int) -> None:
    """It can only push."""
    sums = zero()
    for entry in range(rows.first_entry[index], rows.first_entry[index + 1]):
        change = vector_at(rows.sweeps, _change_at(rows, entry))
        sums = _add_products(sums, _entry(rows, entry, 0, RESIDUAL), change)
    set_impulse(rows, index, 0, max(_unclamped(rows, _row(index, 0), sums), 0.0))


@inline
def solve_friction(rows: Rows, index: int, friction: Lanes) -> None:
    """Both impulses together, scaled back onto the cone."""
    along, across, entries = (
        zero(),
        zero(),
        range(rows.first_entry[index], rows.first_entry[index + 1]),
    )
    for entry in entries:
        change = vector_at(rows.sweeps, _change_at(rows, entry))
        along = _add_products(along, _entry(rows, entry, 1, RESIDUAL), change)
        across = _add_products(across, _entry(rows, entry, 2, RESIDUAL), change)
    first, second = (
        _unclamped(rows, _row(index, 1), along),
        _unclamped(rows, _row(index, 2), across),
    )
    size, limit = sqrt(first * first + second * second), friction * normal_impulse(rows, index)
    share = where(size > limit, limit / size, 1.0)
    first = _replace(rows, _row(index, 1), first * share)
    second = _replace(rows, _row(index, 2), second * share)
    for entry in entries:
        at = _change_at(rows, entry)
        change = add(vector_at(rows.sweeps, at), scale(_entry(rows, entry, 1, RESPONSE), first))
        put(rows.sweeps, at, add(change, scale(_entry(rows, entry, 2, RESPONSE), second)))
