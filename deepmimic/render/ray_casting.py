"""Drawing shapes on a tiled floor under a sky, with soft shadows and smooth edges, on the processor."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from deepmimic.render.camera import pixel_boxes, pixel_camera
from deepmimic.render.intersections import (
    SKY_REACH,
    distance_to,
    light_past,
    normal_at,
    sky_past,
)
from deepmimic.render.scenery import (
    GHOST_SHARE,
    HORIZON,
    LAND,
    SOFTNESS,
    backdrop,
    daylight,
    draw_backdrop,
    drawing_threads,
    haze,
    lit_paint,
    mix,
    pixel_ray,
    store,
    stripes,
)
from deepmimic.render.terrain_casting import NO_LAND, SIGHT, Land, meet_land, sun_reaches
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine, threaded_kernel
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.vectors import Vector, add, dot, scale, squared_distance, vector_at

TILE = 16  # Pixels. Each tile has its own lists of the shapes that matter in it.
SAMPLES = 3  # Along each side of a pixel at a shape's edge.
LIFT = 0.015  # Of the figure's size: how far from a surface the look towards the sun starts.
CLIFF = (0.24, 0.19, 0.14)
SHADOW_REACH = 3.0  # Sizes of the figure, beyond which it shades no land.
NOTHING = -1 - 4096  # What `_sample` sees of the backdrop.
COLOUR = 11  # A shape's column.


class _Scene(NamedTuple):
    shapes: Array  # (shapes, 14). The first `len(rods)` are solid.
    rods: Array  # (solids, 7): the capsules that cast their shadows.
    blockers: Array  # (shapes, solids): the rods that can shade each shape, then -1.
    boxes: Array  # (things, 4): the pixels that each shape, each shadow and each block can be in.
    camera: Array  # As `pixel_camera` gives it.
    size: float  # Of the figure, in metres.
    land: Land


@inline
def _shade(
    rods: Array, point: Vector, light: Vector, listed: Array, first: int, last: int, shift: int
) -> float:
    """The share of its light that the floor gets past the rods `listed[first:last] - shift`."""
    sun = sky = 1.0
    for at in range(first, last):
        sun *= light_past(rods[listed[at] - shift], point, light, SOFTNESS)
        sky *= sky_past(rods[listed[at] - shift], point)
    return daylight(sky, sun)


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
    shade = daylight(sky, sun)
    if face < 0:
        return backdrop(eye, way, pixel, scene.size, shade)
    blur = 6 * distance * pixel + 1e-6
    tiles = stripes(2 * point[0], blur) * stripes(2 * point[2], blur) * (normal[1] > 0.5)
    colour = LAND[face // 4 % 2] if normal[1] > 0.5 else CLIFF
    return mix(scale(colour, (1 + 0.05 * tiles) * shade), HORIZON, haze(distance, scene.size))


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
    return lit_paint(vector_at(shape, COLOUR), normal, way, light, sun)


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
    eye, way = vector_at(camera[0], 0), pixel_ray(camera, x, y)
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
        colour = backdrop(eye, way, abs(camera[2, 1]), scene.size, shade)
    else:
        colour = _lit(scene, solid, point, way)
    if ghost >= 0:
        colour = mix(colour, _lit(scene, ghost, add(eye, scale(way, nearer)), way), GHOST_SHARE)
    return colour, solid + 4096 * ghost + 2**24 * (face + 1) * (solid < 0)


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
        draw_backdrop(scene.camera, scene.size, picture, top, bottom)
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
                store(picture, x, y, scale(total, 1 / (samples * samples)))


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

    `eye` and `axes` are as for `pixel_camera`.
    """
    (width, height), shapes, rods = size, np.vstack([solids, ghosts]), _rods(solids)
    camera = pixel_camera(eye, axes, size)
    sun = camera[4]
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
            pixel_boxes(points, camera)
            for points in (_corners(shapes), patches, _corners(land.blocks))
        ]
    )
    shapes, rods = np.ascontiguousarray(shapes), np.ascontiguousarray(rods)
    blockers = _blockers(shapes, rods, sun, LIFT * figure)
    scene = _Scene(shapes, rods, blockers, boxes, camera, float(figure), land)
    picture = np.empty((3, height, width), np.uint8)
    seen, tops = np.full((height, width), NOTHING, np.int64), range(0, height, TILE)
    scratch = np.empty((len(tops), 4 + len(boxes)), np.int64)
    with ThreadPoolExecutor(drawing_threads()) as pool:
        for samples in (1, SAMPLES):
            list(pool.map(partial(_draw_band, scene, picture, seen, samples), tops, scratch))
    return np.dstack(list(picture))
