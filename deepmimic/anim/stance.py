"""Whether a body stands on the ground: it is both low and slow. Each caller has its own limits."""

import math
from typing import Any

from deepmimic.anim.character import Skeleton
from deepmimic.anim.kinematics import LINEAR, State, shape_height
from deepmimic.util.compiled import inline

# Planted fades out between each pair: metres above the ground, and m/s along it.
HEIGHTS, SPEEDS = (0.03, 0.06), (0.15, 0.45)


def stands(heights: Any, speeds: Any, low: Any, slow: Any) -> Any:
    """For numbers, or for arrays that broadcast."""
    return (heights < low) & (speeds < slow)


@inline
def clearance(skeleton: Skeleton, state: State, env: int, body: int) -> float:
    """Metres from the ground up to a body's lowest point."""
    lowest = math.inf
    for shape in range(len(skeleton.shape_body)):
        if skeleton.shape_body[shape] == body:
            lowest = min(lowest, shape_height(skeleton, state.bodies[env], shape))
    return lowest - state.ground[env]


@inline
def _fade(value: float, span: tuple[float, float]) -> float:
    return min(max((span[1] - value) / (span[1] - span[0]), 0.0), 1.0)


@inline
def planted(skeleton: Skeleton, state: State, env: int, body: int) -> float:
    """`stands` with soft limits, so that a policy's inputs do not jump. It is from 0 to 1."""
    row = state.bodies[env, body]
    still = _fade(math.hypot(row[LINEAR], row[LINEAR + 2]), SPEEDS)
    return still * _fade(clearance(skeleton, state, env, body), HEIGHTS)
