"""Drawing triangles in the studio, with soft shadows and smooth edges, on the processor."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from deepmimic.render.camera import pixel_boxes, projected
from deepmimic.render.meshes import Mesh, joined
from deepmimic.render.rasterizer import corner_at, rasterize
from deepmimic.render.scenery import (
    GHOST_SHARE,
    MARKER,
    REFERENCE,
    backdrop,
    draw_backdrop,
    lit_paint,
    mix,
    pixel_ray,
    store,
    towards_pixel,
)
from deepmimic.render.shadow_maps import Shadows, cast_shadows, floor_light, sun_share
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, threaded_kernel
from deepmimic.util.vectors import Vector, add, cross, dot, scale, subtract

# How far across a pixel each of its rows of samples lies. No two share a column.
SHIFTS = np.array([0.375, 0.875, 0.125, 0.625])
SAMPLES = len(SHIFTS)
# What has sunk shows through the floor in red: from this depth in sizes of the figure, and at most so much.
SUNK, SUNK_SHARE = 0.003, 0.55
BEHIND = 0.005  # Of its distance, by which a see-through figure is moved back.


class Stage(NamedTuple):
    """What stays the same from one picture of a figure to the next."""

    size: tuple[int, ...]  # Pixels.
    figure: float  # Its size, in metres.
    props: Sequence[Mesh] = ()
    shows_sinking: bool = True


@inline
def _blended(rows: Array, corners: Vector, shares: Vector) -> Vector:
    first = scale(corner_at(rows, corners[0]), shares[0])
    second = scale(corner_at(rows, corners[1]), shares[1])
    return add(add(first, second), scale(corner_at(rows, corners[2]), shares[2]))


@inline
def _surface(
    mesh: Mesh, shadows: Shadows, triangle: int, eye: Vector, way: Vector, light: Vector
) -> tuple[Vector, float]:
    """The colour and the height at which a ray meets a triangle."""
    corners = corner_at(mesh.triangles, triangle)
    a = subtract(corner_at(mesh.places, corners[0]), eye)
    b = subtract(corner_at(mesh.places, corners[1]), eye)
    c = subtract(corner_at(mesh.places, corners[2]), eye)
    shares = dot(cross(b, c), way), dot(cross(c, a), way), dot(cross(a, b), way)
    facing = shares[0] + shares[1] + shares[2]
    shares = scale(shares, 1 / facing)
    point, normal = _blended(mesh.places, corners, shares), _blended(mesh.normals, corners, shares)
    # Capes and leaves are seen from both sides.
    normal = scale(normal, (1.0 if facing < 0 else -1.0) / math.sqrt(dot(normal, normal) + 1e-12))
    sun = max(dot(normal, light), 0.0)
    if sun > 0:
        sun *= sun_share(shadows, point, normal, light)
    return lit_paint(_blended(mesh.colours, corners, shares), normal, way, light, sun), point[1]


@threaded_kernel
def _paint(
    mesh: Mesh,
    marked: int,
    shadows: Shadows,
    camera: Array,
    figure: float,
    seen: Array,
    own: tuple[int, ...],
    shaded: tuple[int, ...],
    picture: Array,
) -> None:
    """The first `marked` triangles show where they sink. `seen` covers the pixels `own`, within `shaded`."""
    draw_backdrop(camera, figure, picture, 0, picture.shape[1])
    eye, light = corner_at(camera, 0), corner_at(camera, 4)
    for y in range(shaded[1], shaded[3]):
        for x in range(shaded[0], shaded[2]):
            inside = own[0] <= x < own[2] and own[1] <= y < own[3]
            total, colour, last = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), -1
            covered = share = 0.0
            for sample in range(SAMPLES if inside else 0):
                triangle = seen[SAMPLES * (y - own[1]) + sample, x - own[0]]
                if triangle < 0:
                    continue
                if triangle != last:
                    way = pixel_ray(camera, x + SHIFTS[sample], y + (sample + 0.5) / SAMPLES)
                    colour, height = _surface(mesh, shadows, triangle, eye, way, light)
                    last, share = triangle, 1.0
                    if height < 0:
                        depth = min(max(-height / (SUNK * figure) - 1, 0.0), 1.0)
                        colour = mix(colour, MARKER, 0.75)
                        share = SUNK_SHARE * depth * (triangle < marked)
                total, covered = add(total, scale(colour, share)), covered + share
            if covered < SAMPLES:
                way = towards_pixel(camera, x + 0.5, y + 0.5)
                far = -eye[1] / min(way[1], -1e-9)
                shade = floor_light(shadows, eye[0] + far * way[0], eye[2] + far * way[2])
                if covered == 0 and shade > 0.999:
                    continue
                way = pixel_ray(camera, x + 0.5, y + 0.5)
                behind = backdrop(eye, way, abs(camera[2, 1]), figure, shade)
                total = add(total, scale(behind, SAMPLES - covered))
            store(picture, x, y, scale(total, 1 / SAMPLES))


def _pixels(points: Array, camera: Array, size: tuple[int, ...]) -> Array:
    """The left, top, right and bottom of the picture's part in which (points, 3) lie."""
    return np.nan_to_num(pixel_boxes(points[None], camera)[0]).clip(0, size * 2).astype(int)


def draw_mesh(skin: Mesh, camera: Array, stage: Stage) -> Array:
    """(height, width, 3) bytes. `camera` is from `pixel_camera`."""
    size, figure = stage.size, float(stage.figure)
    mesh = joined([skin, *stage.props])
    shadows = cast_shadows(mesh, camera[4], skin.places.mean(axis=0), figure)
    own = _pixels(mesh.places, camera, size)
    corners = projected(mesh.places, camera)
    corners[:, :2] -= corners[:, 2:] * own[:2]
    sides = tuple(own[2:] - own[:2])
    seen = rasterize(corners, np.ones(len(corners)), mesh.triangles, sides, SHIFTS)[1]
    depth, width = shadows.cell * np.array(shadows.floor.shape)
    patch = [[shadows.x + x, 0, shadows.z + z] for x in (0, width) for z in (0, depth)]
    around = _pixels(np.array(patch), camera, size)
    shaded = *np.minimum(own, around)[:2], *np.maximum(own, around)[2:]
    picture = np.empty((3, size[1], size[0]), np.uint8)
    marked = len(skin.triangles) * stage.shows_sinking
    _paint(mesh, marked, shadows, camera, figure, seen, tuple(own), shaded, picture)
    return np.dstack(list(picture))


def draw_with_ghost(skin: Mesh, ghost: Mesh, camera: Array, stage: Stage) -> Array:
    """With a see-through figure as well, which is hidden where `skin` is in its place."""
    ghost = ghost._replace(
        places=ghost.places + BEHIND * (ghost.places - camera[0]),
        colours=np.tile(REFERENCE, (len(ghost.places), 1)),
    )
    alone, both = (
        Image.fromarray(draw_mesh(skin, camera, own))
        for own in (stage, stage._replace(props=[*stage.props, ghost]))
    )
    return np.array(Image.blend(alone, both, GHOST_SHARE))
