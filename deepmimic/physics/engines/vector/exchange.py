"""Copying rows of a batch into the lanes of the workspace, and back."""

from typing import NamedTuple

from deepmimic.physics.engines.vector.forest import Forest
from deepmimic.physics.engines.vector.workspace import (
    ANGLE,
    PUSH,
    SPEED,
    TARGET,
    TOUCHED,
    TURN,
    Workspace,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine


class Batch(NamedTuple):
    """A row for each copy of the world, with its trees side by side."""

    pose: Array
    velocity: Array
    touched: Array
    pushes: Array
    targets: Array  # Laid out as the pose, from its eighth number on.


@inline
def exchange(
    row: Array, start: int, lanes: Array, column: int, count: int, lane: int, inward: bool
) -> None:
    for index in range(count):
        if inward:
            lanes[column + index, lane] = row[start + index]
        else:
            row[start + index] = lanes[column + index, lane]


@routine
def exchange_state(
    forest: Forest, memory: Workspace, batch: Batch, env: int, lane: int, inward: bool
) -> None:
    pose, velocity = batch.pose[env], batch.velocity[env]
    # Horizontal position stays outside in float64: the lane counts from where the first root began the action.
    origin = pose[0], forest.ground, pose[2]
    for body, parent in enumerate(forest.parent):
        joint, at, speed_at = (
            memory.joints[body],
            forest.pose_index[body],
            forest.velocity_index[body],
        )
        if forest.hinge[body]:
            exchange(pose, at, joint, ANGLE, 1, lane, inward)
            exchange(velocity, speed_at, joint, SPEED + 2, 1, lane, inward)
        else:
            exchange(pose, at, joint, TURN, 4, lane, inward)
            exchange(velocity, speed_at, joint, SPEED, 3, lane, inward)
        if parent >= len(forest.parent):
            slider = memory.joints[parent]
            exchange(velocity, speed_at - 3, slider, SPEED, 3, lane, inward)
            for axis in range(3):
                if inward:
                    slider[TURN + axis, lane] = pose[at - 3 + axis] - origin[axis]
                else:
                    pose[at - 3 + axis] = origin[axis] + slider[TURN + axis, lane]
    for link in range(len(forest.link_body)):
        if inward:
            memory.links[link, TOUCHED, lane] = 0.0
            exchange(batch.pushes[env, link], 0, memory.links[link], PUSH, 3, lane, True)
        else:
            batch.touched[env, link] = memory.links[link, TOUCHED, lane] > 0


@routine
def load_targets(forest: Forest, memory: Workspace, targets: Array, lane: int) -> None:
    """One row of them, for as many bodies as it covers."""
    for body in range(1, len(forest.parent)):
        at = forest.pose_index[body] - 7
        if at < len(targets):
            exchange(
                targets, at, memory.joints[body], TARGET, 1 if forest.hinge[body] else 4, lane, True
            )
