"""Where a robot's shapes are in each other or in the ground, over many poses at once."""

import itertools
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character, Shape
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT
from deepmimic.anim.poses import unit
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations


class Overlaps(NamedTuple):
    """A row for each. Moving `bodies[:, 0]` along the normal, or the other against it, undoes the depth."""

    frames: Array
    bodies: Array  # (rows, 2), or (rows, 1) at the ground.
    points: Array
    normals: Array
    depths: Array


def _capsules(shape: Shape) -> list[Array]:
    """Rows of two ends and a radius. A box is filled with capsules that lie side by side."""
    half, offsets, radius = np.array(shape.half_extents), [np.zeros(3)], shape.radius
    if shape.kind == "box":
        thick, wide, long = np.eye(3)[half.argsort(kind="stable")]
        radius, count = half @ thick, min(int(np.ceil(half @ wide / (half @ thick))), 4)
        offsets = list(np.outer(np.linspace(-1, 1, count), wide * (half @ wide - radius)))
        half = long * (half @ long - radius / 2)
    turn = to_rotations(shape.rotation)
    return [
        np.r_[(shape.position + turn.apply([own - half, own + half])).ravel(), radius]
        for own in offsets
    ]


def _nearest(first: Array, second: Array) -> tuple[Array, Array]:
    """The closest points of segments, each (rows, 2, 3)."""
    own, other = first[:, 1] - first[:, 0], second[:, 1] - second[:, 0]
    apart = second[:, 0] - first[:, 0]
    a, b, c = np.vecdot(own, own) + 1e-12, np.vecdot(own, other), np.vecdot(other, other) + 1e-12
    d, e = np.vecdot(own, apart), np.vecdot(other, apart)
    s = ((d * c - e * b) / np.maximum(a * c - b * b, 1e-12)).clip(0, 1)
    t = ((s * b - e) / c).clip(0, 1)
    s = ((t * b + d) / a).clip(0, 1)
    return first[:, 0] + s[:, None] * own, second[:, 0] + t[:, None] * other


class Clearance:
    """Its methods take `State.bodies`."""

    def __init__(self, character: Character) -> None:
        shapes = [
            (index, own) for index, body in enumerate(character.bodies) for own in body.shapes
        ]
        owners, rows = zip(
            *((body, row) for body, own in shapes for row in _capsules(own)), strict=True
        )
        self._owners, table = np.array(owners), np.array(rows)
        self._ends, self._radii = table[:, :6].reshape(-1, 2, 3), table[:, 6]
        self._grounded = np.array([character.meets_ground(body) for body in owners])
        pairs = itertools.combinations(range(len(owners)), 2)
        self._pairs = np.array(
            [(a, b) for a, b in pairs if character.collide(owners[a], owners[b])], int
        ).reshape(-1, 2)

    def _segments(self, placed: Array) -> Array:
        axes = body_axes(placed)[:, self._owners]
        return placed[:, self._owners, None, JOINT:CENTER] + self._ends @ axes.mT

    def between_shapes(self, placed: Array, margin: float) -> Overlaps:
        """The pairs that are nearer than `margin` metres, with depths that count it."""
        segments, (first, second) = self._segments(placed), self._pairs.T
        middles = segments.mean(axis=2)
        reaches = self._radii + np.linalg.norm(self._ends[:, 1] - self._ends[:, 0], axis=1) / 2
        apart = np.linalg.norm(middles[:, first] - middles[:, second], axis=2)
        frames, pairs = np.nonzero(apart < reaches[first] + reaches[second] + margin)
        own, other = _nearest(segments[frames, first[pairs]], segments[frames, second[pairs]])
        shapes, gaps = self._pairs[pairs], own - other
        depths = self._radii[shapes].sum(axis=1) + margin - np.linalg.norm(gaps, axis=1)
        found = frames, self._owners[shapes], (own + other) / 2, unit(gaps), depths
        return Overlaps(*(values[depths > 0] for values in found))

    def in_ground(self, placed: Array) -> Overlaps:
        ends = self._segments(placed)
        depths = self._radii[:, None] - ends[..., 1]
        frames, capsules, _ = sunk = np.nonzero((depths > 0) & self._grounded[:, None])
        up = np.tile([0.0, 1.0, 0.0], (len(frames), 1))
        return Overlaps(frames, self._owners[capsules, None], ends[sunk], up, depths[sunk])
