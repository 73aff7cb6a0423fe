"""The studio's camera, and where it sees points."""

import numpy as np

from deepmimic.anim.poses import unit
from deepmimic.render.intersections import FAR
from deepmimic.util.arrays import Array

LENS = 0.27  # The tangent of half the vertical field of view.


def view_axes(view: tuple[float, ...]) -> Array:
    """(3, 3): the camera's right, up and back, for a `Look.view`."""
    turn, rise = np.radians(view)
    back = np.array([np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise)])
    right = np.array([np.cos(turn), 0, -np.sin(turn)])
    return np.array([right, np.cross(back, right), back])


def aimed(aim: Array, view: tuple[float, ...]) -> tuple[Array, Array]:
    """The eye and the axes. `aim` is where the camera looks, then half the height that it sees there."""
    right, up, back = view_axes(view)
    return aim[:3] + back * aim[3] / LENS, np.array([LENS * right, LENS * up, -back])


def pixel_camera(eye: Array, axes: Array, size: tuple[int, ...]) -> Array:
    """(5, 3): the eye, a pixel rightwards and downwards, the first pixel's corner, and the sun.

    `axes` are the camera's right and up, each as long as half the picture's height at a distance
    of 1, and its forward.
    """
    width, height = size
    right, down = 2 * axes[0] / height, -2 * axes[1] / height
    sun = unit(0.5 * unit(axes[0]) - 0.45 * unit(axes[2] * [1, 0, 1]) + [0, 1, 0])
    return np.array([eye, right, down, axes[2] - (width * right + height * down) / 2, sun])


def projected(points: Array, camera: Array) -> Array:
    """(..., 3): a pixel's x and y, each times the depth, and the depth."""
    return (points - camera[0]) @ np.linalg.inv(camera[1:4])


def pixel_boxes(points: Array, camera: Array) -> Array:
    """(things, 4): the least and greatest x and y of (things, points, 3). Behind the eye, anything goes."""
    places = projected(points, camera)
    x, y = (places[..., axis] / np.maximum(places[..., 2], 1e-6) for axis in range(2))
    boxes = np.c_[x.min(axis=1) - 1, y.min(axis=1) - 1, x.max(axis=1) + 1, y.max(axis=1) + 1]
    boxes[(places[..., 2] <= 1e-6).any(axis=1)] = -FAR, -FAR, FAR, FAR
    return boxes
