"""The studio's sky, floor and light, for the compiled code that draws shapes and meshes.

Colours are linear red, green and blue. A camera is as `pixel_camera` gives it.
"""

import math
from typing import Any

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.communicator import usable_cores
from deepmimic.util.compiled import inline, routine
from deepmimic.util.vectors import Vector, add, dot, scale, subtract, vector_at

HORIZON, ZENITH, FLOOR = (0.8, 0.84, 0.88), (0.32, 0.5, 0.8), (0.62, 0.63, 0.64)
LAND = (0.36, 0.48, 0.34), (0.46, 0.56, 0.4)  # Boxes take the two in turn.
FIGURE, REFERENCE, MARKER = (0.9, 0.3, 0.06), (0.2, 0.42, 0.62), (0.8, 0.03, 0.03)
SOFTNESS = 0.09  # The sun's radius, in radians.
GHOST_SHARE = 0.45  # How much of a see-through figure shows.
MAX_THREADS = 8


def drawing_threads() -> int:
    return min(usable_cores(), MAX_THREADS)


@inline
def mix(first: Vector, second: Vector, share: float) -> Vector:
    return add(first, scale(subtract(second, first), share))


@inline
def stripes(place: float, width: float) -> float:
    """A square wave from -1 to 1, averaged over `width`."""
    before, after = 0.5 * place - 0.25 * width, 0.5 * place + 0.25 * width
    return 2 * (abs(before - np.floor(before) - 0.5) - abs(after - np.floor(after) - 0.5)) / width


@inline
def haze(distance: float, size: float) -> float:
    return distance * distance / (distance * distance + 150 * size * size)


@inline
def backdrop(eye: Vector, way: Vector, pixel: float, size: float, shade: float) -> Vector:
    """The floor, with the share `shade` of its light, or the sky. `pixel` is one's angle."""
    slant = -1 / min(way[1], -1e-4)
    distance = eye[1] * slant
    # Tiles are half a metre for an adult. A pixel covers more of them with distance and at a slant.
    per_metre = 2.0 if 1 < size < 3 else 3.4 / size
    width = per_metre * distance * pixel + 1e-6
    tiles = stripes(per_metre * (eye[0] + distance * way[0]), width * (1 + abs(way[0]) * slant))
    tiles *= stripes(per_metre * (eye[2] + distance * way[2]), width * (1 + abs(way[2]) * slant))
    far = mix(HORIZON, ZENITH, min(2.5 * max(way[1], 0.0), 1.0))
    return mix(scale(FLOOR, (1 + 0.09 * tiles) * shade), far, haze(distance, size))


@inline
def towards_pixel(camera: Array, x: float, y: float) -> Vector:
    """As far as a depth of 1."""
    return add(
        vector_at(camera[3], 0),
        add(scale(vector_at(camera[1], 0), x), scale(vector_at(camera[2], 0), y)),
    )


@inline
def pixel_ray(camera: Array, x: float, y: float) -> Vector:
    way = towards_pixel(camera, x, y)
    return scale(way, 1 / math.sqrt(dot(way, way)))


@inline
def _byte(light: float) -> Any:
    """With a gamma of 2. Single precision is enough, and its root is quicker."""
    return np.int32(np.float32(255) * np.sqrt(np.float32(min(light, 1.0))) + np.float32(0.5))


@inline
def store(picture: Array, x: int, y: int, colour: Vector) -> None:
    """In a plane for each colour."""
    picture[0, y, x] = _byte(colour[0])
    picture[1, y, x] = _byte(colour[1])
    picture[2, y, x] = _byte(colour[2])


@routine
def draw_backdrop(camera: Array, size: float, picture: Array, top: int, bottom: int) -> None:
    """Without shadows. The loop has no branch, so that it is vectorized."""
    eye, corner = vector_at(camera[0], 0), vector_at(camera[3], 0)
    right, down = vector_at(camera[1], 0), vector_at(camera[2], 0)
    for y in range(top, bottom):
        start = add(corner, scale(down, y + 0.5))
        for x in range(picture.shape[2]):
            way = add(start, scale(right, x + 0.5))
            way = scale(way, 1 / math.sqrt(dot(way, way)))
            store(picture, x, y, backdrop(eye, way, abs(down[1]), size, 1.0))


@inline
def daylight(sky: Any, sun: Any) -> Any:
    """The share of its light that the ground gets, from the shares of the sky and the sun that it sees."""
    return 0.45 * sky + 0.55 * sun


@inline
def lit_paint(colour: Vector, normal: Vector, way: Vector, light: Vector, sun: float) -> Vector:
    """A figure's surface, seen along `way`. `sun` is the share of full sunlight that falls on it."""
    halfway = subtract(light, way)
    gloss = max(dot(normal, halfway), 0.0) ** 2 / dot(halfway, halfway)
    sheen = 0.3 * sun * gloss**16 + 0.2 * (1 - abs(dot(normal, way))) ** 4
    return add(scale(colour, 0.36 + 0.14 * normal[1] + 0.7 * sun), (sheen, sheen, sheen))
