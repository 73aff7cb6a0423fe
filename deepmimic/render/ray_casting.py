"""Drawing shapes on a tiled floor under a sky, with soft shadows and smooth edges, on the processor."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from deepmimic.anim.poses import unit
from deepmimic.render.intersections import (
    FAR,
    SKY_REACH,
    distance_to,
    light_past,
    normal_at,
    sky_past,
)
from deepmimic.render.terrain_casting import NO_LAND, SIGHT, Land, meet_land, sun_reaches
from deepmimic.util.arrays import Array
from deepmimic.util.communicator import usable_cores
from deepmimic.util.compiled import inline, routine, threaded_kernel
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.vectors import Vector, add, dot, scale, squared_distance, subtract, vector_at

TILE = 16  # Pixels. Each tile has its own lists of the shapes that matter in it.
SAMPLES = 3  # Along each side of a pixel at a shape's edge.
SOFTNESS = 0.09  # The sun's radius, in radians.
LIFT = 0.015  # Of the figure's size: how far from a surface the look towards the sun starts.
MAX_THREADS = 8
HORIZON, ZENITH, FLOOR = (0.8, 0.84, 0.88), (0.32, 0.5, 0.8), (0.62, 0.63, 0.64)
LAND = (0.36, 0.48, 0.34), (0.46, 0.56, 0.4)  # Boxes take the two in turn.
CLIFF = (0.24, 0.19, 0.14)
SHADOW_REACH = 3.0  # Sizes of the figure, beyond which it shades no land.
NOTHING = -1 - 4096  # What `_sample` sees of the backdrop.
COLOUR, GHOST_SHARE = 11, 0.45  # A shape's column; how much of a see-through one shows.


class _Scene(NamedTuple):
    shapes: Array  # (shapes, 14). The first `len(rods)` are solid.
    rods: Array  # (solids, 7): the capsules that cast their shadows.
    blockers: Array  # (shapes, solids): the rods that can shade each shape, then -1.
    boxes: Array  # (things, 4): the pixels that each shape, each shadow and each block can be in.
    camera: Array  # (5, 3): the eye, a pixel rightwards and downwards, the first pixel's corner, the sun.
    size: float  # Of the figure, in metres.
    land: Land


@inline
def _mix(first: Vector, second: Vector, share: float) -> Vector:
    return add(first, scale(subtract(second, first), share))


@inline
def _stripes(place: float, width: float) -> float:
    """A square wave from -1 to 1, averaged over `width`."""
    before, after = 0.5 * place - 0.25 * width, 0.5 * place + 0.25 * width
    return 2 * (abs(before - np.floor(before) - 0.5) - abs(after - np.floor(after) - 0.5)) / width


@inline
def _haze(distance: float, size: float) -> float:
    return distance * distance / (distance * distance + 150 * size * size)


@inline
def _backdrop(eye: Vector, way: Vector, pixel: float, size: float, shade: float) -> Vector:
    """The floor, with the share `shade` of its light, or the sky. `pixel` is one's angle."""
    slant = -1 / min(way[1], -1e-4)
    distance = eye[1] * slant
    # Tiles are half a metre for an adult. A pixel covers more of them with distance and at a slant.
    per_metre = 2.0 if 1 < size < 3 else 3.4 / size
    width = per_metre * distance * pixel + 1e-6
    tiles = _stripes(per_metre * (eye[0] + distance * way[0]), width * (1 + abs(way[0]) * slant))
    tiles *= _stripes(per_metre * (eye[2] + distance * way[2]), width * (1 + abs(way[2]) * slant))
    far = _mix(HORIZON, ZENITH, min(2.5 * max(way[1], 0.0), 1.0))
    return _mix(scale(FLOOR, (1 + 0.09 * tiles) * shade), far, _haze(distance, size))


@inline
def _shade(
    rods: Array, point: Vector, light: Vector, listed: Array, first: int, last: int, shift: int
) -> float:
    """The share of its light that the floor gets past the rods `listed[first:last] - shift`."""
    sun = sky = 1.0
    for at in range(first, last):
        sun *= light_past(rods[listed[at] - shift], point, light, SOFTNESS)
        sky *= sky_past(rods[listed[at] - shift], point)
    return 0.45 * sky + 0.55 * sun


@routine
def _lit_land(
    scene: _Scene, point: Vector, way: Vector, normal: Vector, distance: float, face: int
) -> Vector:
    """Of the floor too, since a course casts shadows on it."""
    eye, light, pixel = (
        vector_at(scene.camera[0], 0),
        vector_at(scene.camera[4], 0),
        abs(scene.camera[2, 1]),
    )
    sun, sky = max(dot(normal, light), 0.0) / light[1], 0.75 + 0.25 * normal[1]
    sun *= sun > 0 and distance < SIGHT and sun_reaches(scene.land, point, light)
    if squared_distance(point, vector_at(scene.rods[0], 0)) < (SHADOW_REACH * scene.size) ** 2:
        for rod in scene.rods:
            sun, sky = sun * light_past(rod, point, light, SOFTNESS), sky * sky_past(rod, point)
    shade = 0.45 * sky + 0.55 * sun
    if face < 0:
        return _backdrop(eye, way, pixel, scene.size, shade)
    blur = 6 * distance * pixel + 1e-6
    tiles = _stripes(2 * point[0], blur) * _stripes(2 * point[2], blur) * (normal[1] > 0.5)
    colour = LAND[face // 4 % 2] if normal[1] > 0.5 else CLIFF
    return _mix(scale(colour, (1 + 0.05 * tiles) * shade), HORIZON, _haze(distance, scene.size))


@inline
def _has_land(scene: _Scene) -> bool:
    return len(scene.land.blocks) > 0 or len(scene.land.layout.heights) > 0


@routine
def _lit(scene: _Scene, index: int, point: Vector, way: Vector) -> Vector:
    shape, light = scene.shapes[index], vector_at(scene.camera[4], 0)
    normal = normal_at(shape, point)
    sun = max(dot(normal, light), 0.0)
    above = add(point, scale(normal, LIFT * scene.size))
    for other in scene.blockers[index]:
        if other < 0 or sun == 0:
            break
        sun *= light_past(scene.rods[other], above, light, SOFTNESS)
    halfway = subtract(light, way)
    gloss = max(dot(normal, halfway), 0.0) ** 2 / dot(halfway, halfway)
    sheen = 0.3 * sun * gloss**16 + 0.2 * (1 + dot(normal, way)) ** 4
    return add(
        scale(vector_at(shape, COLOUR), 0.36 + 0.14 * normal[1] + 0.7 * sun), (sheen, sheen, sheen)
    )


@inline
def _ray(camera: Array, x: float, y: float) -> Vector:
    way = add(
        vector_at(camera[3], 0),
        add(scale(vector_at(camera[1], 0), x), scale(vector_at(camera[2], 0), y)),
    )
    return scale(way, 1 / math.sqrt(dot(way, way)))


@inline
def _nearest(
    shapes: Array, eye: Vector, way: Vector, listed: Array, first: int, last: int, within: float
) -> tuple[int, float]:
    found = -1
    for at in range(first, last):
        distance = distance_to(shapes[listed[at]], eye, way)
        if distance < within:
            found, within = listed[at], distance
    return found, within


@inline
def _sample(scene: _Scene, x: float, y: float, listed: Array, ends: Array) -> tuple[Vector, int]:
    """The colour, and a number for what is seen. `ends` cut `listed` into solids, ghosts, shadows and blocks."""
    camera, shapes = scene.camera, scene.shapes
    eye, way = vector_at(camera[0], 0), _ray(camera, x, y)
    distance, normal, face = -eye[1] / min(way[1], -1e-9), (0.0, 1.0, 0.0), -1
    if _has_land(scene):
        blocks, shift = listed[ends[2] : ends[3]], len(shapes) + len(scene.rods)
        distance, normal, face = meet_land(scene.land, eye, way, blocks, shift, distance)
    solid, distance = _nearest(shapes, eye, way, listed, 0, ends[0], distance)
    ghost, nearer = _nearest(shapes, eye, way, listed, ends[0], ends[1], distance)
    point = add(eye, scale(way, distance))
    if solid < 0 and _has_land(scene):
        colour = _lit_land(scene, point, way, normal, distance, face)
    elif solid < 0:
        shade = _shade(
            scene.rods, point, vector_at(camera[4], 0), listed, ends[1], ends[2], len(shapes)
        )
        colour = _backdrop(eye, way, abs(camera[2, 1]), scene.size, shade)
    else:
        colour = _lit(scene, solid, point, way)
    if ghost >= 0:
        colour = _mix(colour, _lit(scene, ghost, add(eye, scale(way, nearer)), way), GHOST_SHARE)
    return colour, solid + 4096 * ghost + 2**24 * (face + 1) * (solid < 0)


@inline
def _store(picture: Array, x: int, y: int, colour: Vector) -> None:
    """With a gamma of 2, in a plane for each colour."""
    picture[0, y, x] = np.int32(255 * math.sqrt(min(colour[0], 1.0)) + 0.5)
    picture[1, y, x] = np.int32(255 * math.sqrt(min(colour[1], 1.0)) + 0.5)
    picture[2, y, x] = np.int32(255 * math.sqrt(min(colour[2], 1.0)) + 0.5)


@routine
def _draw_backdrop(camera: Array, size: float, picture: Array, top: int, bottom: int) -> None:
    """Without shadows. The loop has no branch, so that it is vectorized."""
    eye, corner = vector_at(camera[0], 0), vector_at(camera[3], 0)
    right, down = vector_at(camera[1], 0), vector_at(camera[2], 0)
    for y in range(top, bottom):
        start = add(corner, scale(down, y + 0.5))
        for x in range(picture.shape[2]):
            way = add(start, scale(right, x + 0.5))
            way = scale(way, 1 / math.sqrt(dot(way, way)))
            _store(picture, x, y, _backdrop(eye, way, abs(down[1]), size, 1.0))


@inline
def _on_edge(seen: Array, x: int, y: int) -> bool:
    own, (height, width) = seen[y, x], seen.shape
    above, below = seen[max(y - 1, 0), x], seen[min(y + 1, height - 1), x]
    return not own == above == below == seen[y, max(x - 1, 0)] == seen[y, min(x + 1, width - 1)]


@inline
def _list_tile(scene: _Scene, left: int, top: int, listed: Array, ends: Array) -> None:
    ends[:] = 0
    for index, box in enumerate(scene.boxes):
        if box[0] < left + TILE and box[1] < top + TILE and box[2] >= left and box[3] >= top:
            listed[ends[3]] = index
            ends[0] += index < len(scene.rods)
            ends[1] += index < len(scene.shapes)
            ends[2] += index < len(scene.shapes) + len(scene.rods)
            ends[3] += 1


@threaded_kernel
def _draw_band(
    scene: _Scene, picture: Array, seen: Array, samples: int, top: int, scratch: Array
) -> None:
    """One row of tiles. With one sample a pixel it fills `seen`; with more it draws only the edges in that."""
    (height, width), ends, listed = seen.shape, scratch[:4], scratch[4:]
    bottom = min(top + TILE, height)
    if samples == 1:
        _draw_backdrop(scene.camera, scene.size, picture, top, bottom)
    for left in range(0, width, TILE):
        _list_tile(scene, left, top, listed, ends)
        for y in range(top, bottom if ends[2 if samples == 1 else 1] or _has_land(scene) else top):
            for x in range(left, min(left + TILE, width)):
                if samples > 1 and not _on_edge(seen, x, y):
                    continue
                total = (0.0, 0.0, 0.0)
                for row in range(samples):
                    for column in range(samples):
                        across, along = x + (column + 0.5) / samples, y + (row + 0.5) / samples
                        colour, what = _sample(scene, across, along, listed, ends)
                        total = add(total, colour)
                if samples == 1:
                    seen[y, x] = what
                _store(picture, x, y, scale(total, 1 / (samples * samples)))


def _rods(shapes: Array) -> Array:
    """A box casts the shadow of a capsule along its longest side."""
    halves, rows = shapes[:, 7:10], np.arange(len(shapes))
    longest = halves.argmax(axis=1)
    radii = shapes[:, 10] + (halves.sum(axis=1) - halves[rows, longest]) / 2
    reach = np.maximum(halves[rows, longest] + shapes[:, 10] - radii, 0)
    axes = to_rotations(shapes[:, 3:7]).apply(np.eye(3)[longest] * reach[:, None])
    return np.column_stack([shapes[:, :3] - axes, 2 * axes, radii])


def _blockers(shapes: Array, rods: Array, sun: Array, lift: float) -> Array:
    """By bounding spheres. Nothing shades a see-through shape."""
    count = len(rods)
    own = np.linalg.norm(shapes[:count, 7:10], axis=1) + shapes[:count, 10] + lift
    reach = own[:, None] + np.linalg.norm(rods[:, 3:6], axis=1) / 2 + rods[:, 6]
    gaps = shapes[:count, :3] - shapes[:count, None, :3]
    ahead = gaps @ sun
    aside = np.linalg.norm(gaps - ahead[..., None] * sun, axis=-1)
    shades = (ahead > -reach) & (aside < reach + SOFTNESS * (ahead + reach))
    np.fill_diagonal(shades, False)
    blockers = np.full((len(shapes), count), -1)
    blockers[:count] = np.sort(np.where(shades, np.arange(count), -1), axis=1)[:, ::-1]
    return blockers


def _corners(shapes: Array) -> Array:
    """(shapes, 8, 3), of the boxes around them."""
    if not len(shapes):
        return np.zeros((0, 8, 3))
    signs = np.array(list(itertools.product((-1, 1), repeat=3)))
    turns = to_rotations(shapes[:, 3:7]).as_matrix()
    return shapes[:, None, :3] + np.einsum(
        "sij,scj->sci", turns, signs * (shapes[:, None, 7:10] + shapes[:, None, 10:11])
    )


def _pixel_boxes(points: Array, camera: Array) -> Array:
    """(things, 4): the least and greatest x and y of (things, points, 3). Behind the eye, anything goes."""
    places = (points - camera[0]) @ np.linalg.inv(camera[1:4])
    pixels = places[..., :2] / np.maximum(places[..., 2:], 1e-6)
    boxes = np.hstack([pixels.min(axis=1) - 1, pixels.max(axis=1) + 1])
    boxes[(places[..., 2] <= 1e-6).any(axis=1)] = -FAR, -FAR, FAR, FAR
    return boxes


def draw(
    solids: Array,
    ghosts: Array,
    eye: Array,
    axes: Array,
    size: tuple[int, ...],
    figure: float,
    land: Land = NO_LAND,
) -> Array:
    """(height, width, 3) bytes. Shapes are rows of 11 and a colour, for a figure of `figure` metres.

    `axes` are the camera's right and up, each as long as half the picture's height at a distance
    of 1, and its forward.
    """
    (width, height), shapes, rods = size, np.vstack([solids, ghosts]), _rods(solids)
    right, down = 2 * axes[0] / height, -2 * axes[1] / height
    sun = unit(0.5 * unit(axes[0]) - 0.45 * unit(axes[2] * [1, 0, 1]) + [0, 1, 0])
    camera = np.array([eye, right, down, axes[2] - (width * right + height * down) / 2, sun])
    # On the floor, each end of a rod has its shadow. A low rod also hides the sky from a patch under it.
    tips, radii = np.stack([rods[:, :3], rods[:, :3] + rods[:, 3:6]], axis=1), rods[:, None, 6:]
    heights = tips[..., 1:2].clip(0)
    shadows, low = (
        tips - sun * heights / sun[1],
        heights.min(axis=1, keepdims=True) < SKY_REACH * radii,
    )
    spots = np.hstack([shadows, np.where(low, tips, shadows)]) * [1, 0, 1]
    reach = np.hstack(
        [
            (radii + SOFTNESS * heights / sun[1]) / sun[1],
            np.repeat(SKY_REACH * radii * low, 2, axis=1),
        ]
    )
    around = np.exp(0.25j * np.pi * np.arange(8)) / np.cos(np.pi / 8)
    patches = (
        spots[:, :, None]
        + reach[:, :, None] * np.column_stack([around.real, np.zeros(8), around.imag])
    ).reshape(len(rods), -1, 3)
    boxes = np.vstack(
        [
            _pixel_boxes(points, camera)
            for points in (_corners(shapes), patches, _corners(land.blocks))
        ]
    )
    shapes, rods = np.ascontiguousarray(shapes), np.ascontiguousarray(rods)
    blockers = _blockers(shapes, rods, sun, LIFT * figure)
    scene = _Scene(shapes, rods, blockers, boxes, camera, float(figure), land)
    picture = np.empty((3, height, width), np.uint8)
    seen, tops = np.full((height, width), NOTHING, np.int64), range(0, height, TILE)
    scratch = np.empty((len(tops), 4 + len(boxes)), np.int64)
    with ThreadPoolExecutor(min(usable_cores(), MAX_THREADS)) as pool:
        for samples in (1, SAMPLES):
            list(pool.map(partial(_draw_band, scene, picture, seen, samples), tops, scratch))
    return np.dstack(list(picture))
