"""Balls inside the corners of a foot, which keep it from sinking through a height field or a mesh.

PyBullet finds one point between a box and each triangle. A foot rocks about that point until it is
through the sheet, and is then held from below. Its test of a ball against a triangle is exact.
"""

import itertools
from dataclasses import replace

import numpy as np

from deepmimic.anim.character import Body, Shape
from deepmimic.util.quaternions import to_rotations

# Metres under the box's faces, so that on firm ground the box alone bears the weight.
INSET = 0.002


def _balls(box: Shape) -> list[Shape]:
    """As large as fit: four in a flat box."""
    half = np.subtract(box.half_extents, INSET)
    if (radius := float(half.min())) <= 0:
        return []
    signs = np.array([*itertools.product((-1, 1), repeat=3)])
    corners = np.unique(signs * (half - radius), axis=0)
    places = to_rotations(box.rotation).apply(corners) + box.position
    return [Shape("sphere", radius, position=tuple(place)) for place in places.tolist()]


def with_corner_balls(body: Body) -> Body:
    """A hand or a foot with balls in its boxes. Any other body is given back itself."""
    boxes = [shape for shape in body.shapes if shape.kind == "box" and body.end_effector]
    balls = [ball for box in boxes for ball in _balls(box)]
    return replace(body, shapes=(*body.shapes, *balls)) if balls else body
