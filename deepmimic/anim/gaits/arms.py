"""Keeping a gait's arms clear of its legs."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.gaits.legs import legs_of
from deepmimic.anim.jacobians import jacobians, moved_by
from deepmimic.anim.kinematics import posed
from deepmimic.anim.retarget.robot.clearance import Clearance
from deepmimic.util.arrays import Array

DAMPING, STEPS = 0.02, 8  # In m², and how many corrections are made.


def with_clear_arms(character: Character, cycles: Array, room: float) -> Array:
    """(cycles, frames, pose size), with each cycle's arms moved as a whole to `room` metres from the legs.

    The policy does not move the arms. So a hand that the clip brings near a thigh would hit it in a side step.
    """
    legs, moves, clearance = legs_of(character), moved_by(character), Clearance(character)
    free = np.intersect1d(np.flatnonzero(~legs.balances), character.motors)
    in_arms, in_legs = moves[:, free].sum(axis=1) > 0, moves[:, legs.in_legs].sum(axis=1) > 0
    cycles, (low, high) = cycles.copy(), character.joint_limits[:, free]
    for poses in cycles if len(free) else ():
        for _ in range(STEPS):
            placed = posed(character, poses).bodies
            found = clearance.between_shapes(placed, room)
            rows = np.flatnonzero(
                (in_arms[found.bodies] & in_legs[found.bodies[:, ::-1]]).any(axis=1)
            )
            if not len(rows) or found.depths[rows].max() < 0.05 * room:
                break
            points, depths = found.points[rows, None].repeat(2, 1), found.depths[rows]
            linear = jacobians(character, placed[found.frames[rows]], found.bodies[rows], points)[0]
            slopes = (found.normals[rows, None] @ (linear[:, 0] - linear[:, 1]))[:, 0, 6 + free]
            weighted = slopes.T * depths / depths.max()  # The nearest count most.
            step = np.linalg.solve(
                weighted @ slopes + DAMPING * np.eye(len(free)), weighted @ depths
            )
            poses[:, 7 + free] = (poses[:, 7 + free] + step).clip(low, high)
    return cycles
