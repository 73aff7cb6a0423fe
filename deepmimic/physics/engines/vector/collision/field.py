"""Where a shape touches a height field: a few of its points, each against the triangle under it."""

from deepmimic.physics.engines.vector.algebra import apply, choose, corner, transpose, vector, zero
from deepmimic.physics.engines.vector.collision.anchored_points import remember
from deepmimic.physics.engines.vector.collision.closest import Box
from deepmimic.physics.engines.vector.collision.terrain_memory import (
    GAP,
    HEIGHT,
    PROBE,
    SLOPE,
    TRIANGLE,
)
from deepmimic.physics.terrain.courses import Layout, field_at
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import WIDTH, anywhere, as_lanes, where
from deepmimic.util.vectors import Vector, add, put, scale, subtract, vector_at

_SOLE = (1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0), (0.0, 1.0), (0.0, -1.0)


@routine
def look_up(
    layout: Layout, envs: Array, origins: Array, memory: Array, count: int, radius: float
) -> None:
    """Fill the first `count` probes from their points, which are the centres of balls of that radius."""
    for probe in range(count):
        row = memory[probe]
        for lane in range(WIDTH):
            x, z = (
                origins[lane, 0] + row[PROBE, lane],
                origins[lane, 1] + row[PROBE + 2, lane],
            )
            height, normal, triangle = field_at(layout, envs[lane], x, z)
            row[HEIGHT, lane], row[TRIANGLE, lane] = max(height - layout.floor, -1e3), triangle
            row[SLOPE, lane], row[SLOPE + 1, lane], row[SLOPE + 2, lane] = normal
        lanes = as_lanes(memory)[probe]
        lanes[GAP] = (lanes[PROBE + 1] - lanes[HEIGHT]) * lanes[SLOPE + 1] - radius


@inline
def place_probes(probes: Array, own: Box, is_box: bool, root: Vector) -> int:
    """A box's lowest side has one at each corner and on two edges; a capsule, at its ends and its middle."""
    middle, axes, half = add(own[0], root), own[1], own[2]
    if not is_box:
        count = 3 if anywhere(half[1] > 0.0) else 1
        for probe, side in enumerate((0.0, 1.0, -1.0)):
            put(probes[probe], PROBE, add(middle, scale(transpose(axes)[1], side * half[1])))
        return count
    x, y, z = corner(subtract(zero(), axes[1]), half)
    up_x, up_y, up_z = abs(axes[1][0]), abs(axes[1][1]), abs(axes[1][2])
    on_x, on_y = (up_x > up_y) & (up_x > up_z), up_y >= up_z
    for probe, (a, b) in enumerate(_SOLE):
        local = choose(
            on_x,
            vector(x, a * y, b * z),
            choose(on_y, vector(a * x, y, b * z), vector(a * x, b * y, z)),
        )
        put(probes[probe], PROBE, add(middle, apply(axes, local)))
    return len(_SOLE)


@routine
def touch_field(
    cache: Array,
    frame: Array,
    root: Vector,
    threshold: float,
    probes: Array,
    count: int,
    radius: float,
) -> None:
    """As in Bullet, each triangle gives one point a step: its deepest."""
    for probe in range(count):
        row = probes[probe]
        gap = row[GAP]
        for other in range(count):
            beaten = (probes[other, TRIANGLE] == row[TRIANGLE]) & (probes[other, GAP] < row[GAP])
            gap = where(beaten, 1e9, gap)
        if anywhere(gap < threshold):
            normal = vector_at(row, SLOPE)
            point = subtract(subtract(vector_at(row, PROBE), root), scale(normal, radius))
            remember(cache, frame, root, threshold, gap < threshold, point, normal, gap)
