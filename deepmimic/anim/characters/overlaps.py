"""Finding the bodies that are built into each other, which would jam if they collided."""

import itertools

import numpy as np
import scipy

from deepmimic.anim.character import HINGE, Character
from deepmimic.anim.kinematics import JOINT, LINEAR, ROTATION, posed
from deepmimic.anim.poses import zero_pose
from deepmimic.util.quaternions import to_rotations

DEPTH = 1e-5  # Metres. Shapes that overlap by less only touch.


def overlapping_bodies(character: Character) -> set[tuple[int, int]]:
    """The (earlier, later) bodies that may collide, and overlap with each joint as near zero as it goes."""
    skeleton, pose = character.skeleton, zero_pose(character)
    for index in np.flatnonzero(skeleton.joint == HINGE):
        low, high = character.bodies[index].limits
        pose[skeleton.pose_index[index]] = np.clip(0, low, high)
    owners, geometry = character.shape_arrays()
    rows = posed(character, pose[None]).bodies[0, owners]
    position, rotation, half, radius = np.split(geometry, [3, 7, 10], axis=1)
    frames = to_rotations(rows[:, ROTATION:LINEAR])
    middles = rows[:, JOINT : JOINT + 3] + frames.apply(position)
    axes = (frames * to_rotations(rotation)).as_matrix()
    # A shape is all points within its radius of middle + edges @ x, with x in [-1, 1]³.
    edges = axes * np.maximum(half - DEPTH, 0)[:, None]
    radii = np.maximum(radius[:, 0] - DEPTH, 1e-9)
    reaches = np.abs(edges).sum(axis=2) + radii[:, None]
    found = set()
    for (a, first), (b, second) in itertools.combinations(enumerate(owners), 2):
        apart = middles[b] - middles[a]
        if character.collide(first, second) and (np.abs(apart) < reaches[a] + reaches[b]).all():
            nearest = scipy.optimize.lsq_linear(
                np.c_[edges[a], edges[b]], apart, (-1, 1), "bvls", tol=1e-14
            )
            if np.linalg.norm(nearest.fun) < radii[a] + radii[b]:
                found.add((int(first), int(second)))
    return found
