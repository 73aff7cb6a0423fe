"""Inverse kinematics of a whole clip at once, by Gauss-Newton steps.

Solving all frames together keeps a shoulder from jumping between two equal answers. A weight is
the cost of a squared metre or radian.
"""

from typing import NamedTuple

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import body_axes, jacobians
from deepmimic.anim.kinematics import CENTER, JOINT, posed
from deepmimic.anim.retarget.robot.clearance import Clearance, Overlaps
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations

REST_WEIGHT, LIMIT_WEIGHT, SPEED_WEIGHT, OVERLAP_WEIGHT, STEP_WEIGHT = 0.02, 300, 30, 3000, 0.3
HELD_WEIGHT = 1e9  # On any step of a joint that is held.
LIMIT_MARGIN, SHAPE_MARGIN = 0.02, 0.01  # Radians and metres that are kept free.
SPEED_SHARE = 0.7  # Of a motor's top speed.
USUAL_SPEED = 30.0  # In rad/s, where the file states none.
LONGEST_STEP = 0.4  # Radians or metres.
CHUNK = 256  # Frames whose Jacobians are held at once.


class Goals(NamedTuple):
    """For some bodies: their rotations, and where a point of each should be."""

    bodies: Array
    rotations: Array  # (frames, bodies, 3, 3)
    rotation_weights: Array  # (frames, bodies)
    points: Array  # (bodies, 3), in their own axes.
    places: Array  # (frames, bodies, 3)
    place_weights: Array  # (frames, bodies, 3)
    free_axes: Array | None = (
        None  # (bodies, 3), in their own axes: turning about one costs nothing.
    )


class PoseSolver:
    """Joints that no goal needs go to their default angles.

    `limits`, (2, driven), may narrow the joints' own. Passive joints and those that are `held` never move.
    """

    def __init__(
        self,
        character: Character,
        rate: float,
        limits: Array | None = None,
        held: Array | bool = False,
    ) -> None:
        self._character, self.clearance, driven = character, Clearance(character), character.driven
        self._limits = character.joint_limits if limits is None else limits
        self._held = (character.mechanics.column("passive")[driven] > 0) | held
        self._rest = character.mechanics.column("default_angle")[driven]
        speeds = character.mechanics.column("speed_limit")[driven]
        self._most_change = SPEED_SHARE * np.where(speeds > 0, speeds, USUAL_SPEED) / rate

    def _goal_terms(self, placed: Array, goals: Goals, part: slice) -> tuple[Array, Array]:
        rows = placed[:, goals.bodies]
        axes = body_axes(rows)
        points = rows[..., JOINT:CENTER] + (axes @ goals.points[..., None])[..., 0]
        turns = Rotation.from_matrix((goals.rotations[part] @ axes.mT).reshape(-1, 3, 3))
        errors = np.hstack([goals.places[part] - points, turns.as_rotvec().reshape(points.shape)])
        weights = np.hstack(
            [goals.place_weights[part], goals.rotation_weights[part, :, None].repeat(3, 2)]
        )
        linear, angular = jacobians(self._character, placed, goals.bodies, points)
        if goals.free_axes is not None:
            free = axes @ goals.free_axes[..., None]
            angular -= free @ (free.mT @ angular)
        slopes = np.hstack([linear, angular])
        slopes = slopes.reshape(len(placed), -1, slopes.shape[-1])
        weighted = slopes.mT * weights.reshape(len(placed), 1, -1)
        return weighted @ slopes, (weighted @ errors.reshape(len(placed), -1, 1))[..., 0]

    def _add_overlaps(self, placed: Array, found: Overlaps, matrices: Array, pulls: Array) -> None:
        if not len(found.frames):
            return
        points = found.points[:, None].repeat(found.bodies.shape[1], 1)
        linear = jacobians(self._character, placed[found.frames], found.bodies, points)[0]
        signs = np.array([1.0, -1.0])[: found.bodies.shape[1]]
        slopes = np.einsum("rsiv,ri,s->rv", linear, found.normals, signs)
        frames, starts = np.unique(found.frames, return_index=True)
        for frame, rows in zip(
            frames, np.split(np.c_[slopes, found.depths], starts[1:]), strict=True
        ):
            products = OVERLAP_WEIGHT * rows[:, :-1].T @ rows
            matrices[frame] += products[:, :-1]
            pulls[frame] += products[:, -1]

    def _step(self, poses: Array, goals: Goals, smoothing: float, collides: bool) -> Array:
        """(frames, velocity size): the change that a linear model of the costs asks for."""
        size, angles = self._character.velocity_size, poses[:, 7:]
        # The lower band of the whole matrix, by columns. A joint is tied only to itself in the next frame.
        band, pulls = np.zeros((len(poses), size, size + 1)), np.zeros((len(poses), size))
        rows, columns = np.tril_indices(size)
        for first in range(0, len(poses), CHUNK):
            part = slice(first, first + CHUNK)
            placed = posed(self._character, poses[part]).bodies
            matrices, pulls[part] = self._goal_terms(placed, goals, part)
            if collides:
                shapes = self.clearance.between_shapes(placed, SHAPE_MARGIN)
                for found in (shapes, self.clearance.in_ground(placed)):
                    self._add_overlaps(placed, found, matrices, pulls[part])
            band[part, columns, rows - columns] = matrices[:, rows, columns]
        beyond = (
            angles.clip(self._limits[0] + LIMIT_MARGIN, self._limits[1] - LIMIT_MARGIN) - angles
        )
        band[:, :, 0] += STEP_WEIGHT
        band[:, 6:, 0] += REST_WEIGHT + LIMIT_WEIGHT * (beyond != 0)
        pulls[:, 6:] += LIMIT_WEIGHT * beyond - REST_WEIGHT * (angles - self._rest)
        band[:, 6:, 0] += HELD_WEIGHT * self._held
        changes = np.diff(angles, axis=0)
        excess = changes - changes.clip(-self._most_change, self._most_change)
        ties = smoothing + SPEED_WEIGHT * (excess != 0)
        for frames, sign in ((slice(-1), 1), (slice(1, None), -1)):
            band[frames, 6:, 0] += ties
            pulls[frames, 6:] += sign * (smoothing * changes + SPEED_WEIGHT * excess)
        band[:-1, 6:, size] = -ties
        step = scipy.linalg.solveh_banded(band.reshape(-1, size + 1).T, pulls.ravel(), lower=True)
        return step.reshape(-1, size)

    def solve(self, poses: Array, goals: Goals, smoothings: list[float], collides: bool) -> Array:
        """A step for each weight on the joints' change from frame to frame. The result is within the limits."""
        poses = poses.copy()
        poses[:, 7:][:, self._held] = self._rest[self._held]
        for count, smoothing in enumerate(smoothings):
            step = self._step(poses, goals, smoothing, collides)
            # Limits and overlaps come and go between steps, so only shorter and shorter ones settle.
            longest = LONGEST_STEP * min((len(smoothings) - count) / 8, 1) ** 2
            step *= longest / np.maximum(np.abs(step).max(axis=1, keepdims=True), longest)
            turns = to_rotations(poses[:, 3:7])
            poses[:, 3:7] = to_quaternions(Rotation.from_rotvec(step[:, 3:6]) * turns)
            poses[:, :3] += step[:, :3]
            poses[:, 7:] = (poses[:, 7:] + step[:, 6:]).clip(*self._limits)
        return poses
