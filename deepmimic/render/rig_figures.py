"""A rig as triangles: its own meshes if it has any, and else a figure of its bones."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from deepmimic.anim.formats.registry import read_surfaces
from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.formats.surface import Surface
from deepmimic.anim.retarget.roles import Roles
from deepmimic.anim.skin import skinned_places
from deepmimic.render.figures import bone_shapes
from deepmimic.render.meshes import Mesh, Smoothing, capsule_mesh, joined
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.vectors import Vector

MIN_JOINTS = 4  # Meshes on fewer are what a figure holds or wears, not its body.
_DIRECTIONS = np.array([way for way in itertools.product((-1, 0, 1), repeat=3) if any(way)])


class Figure(Protocol):
    has_skin: bool  # Without, its thickness is made up, and says nothing about sinking.

    def outline(self, placed: Placement) -> Array:
        """(frames, points, 3): few points that reach about as far as the figure does, every way."""

    def meshes(self, placed: Placement) -> Iterator[Mesh]:
        """One a frame."""


class BoneFigure:
    has_skin = False

    def __init__(self, roles: Roles, colour: Vector) -> None:
        self._roles, self._colour = roles, np.array(colour)

    def outline(self, placed: Placement) -> Array:
        shapes = bone_shapes(placed, self._roles)
        rows = shapes.reshape(-1, 11)
        halves = to_rotations(rows[:, 3:7]).apply(np.outer(rows[:, 8], [0, 1, 0]))
        ends = np.stack([rows[:, :3] - halves, rows[:, :3] + halves], axis=1)
        around = rows[:, 10, None, None, None] * np.r_[np.eye(3), -np.eye(3)]
        return (ends[:, :, None] + around).reshape(len(shapes), -1, 3)

    def meshes(self, placed: Placement) -> Iterator[Mesh]:
        return (capsule_mesh(shapes, self._colour) for shapes in bone_shapes(placed, self._roles))


def _outermost(surface: Surface) -> Surface:
    """Of the vertices that mostly follow each joint, those that lie furthest in each direction."""
    owners = surface.joints[np.arange(len(surface.joints)), surface.weights.argmax(axis=1)]
    parts = (np.flatnonzero(owners == joint) for joint in np.unique(owners))
    kept = np.unique(
        [part[(surface.positions[part] @ _DIRECTIONS.T).argmax(axis=0)] for part in parts]
    )
    return surface._replace(
        positions=surface.positions[kept],
        joints=surface.joints[kept],
        weights=surface.weights[kept],
    )


class SkinFigure:
    has_skin = True

    def __init__(self, surfaces: Sequence[Surface]) -> None:
        self._surfaces, self._outermost = surfaces, [_outermost(own) for own in surfaces]
        self._rest = joined(
            [Mesh(own.positions, own.positions, own.colors, own.triangles) for own in surfaces]
        )
        self._smoothing = Smoothing(self._rest.places, self._rest.triangles)

    def outline(self, placed: Placement) -> Array:
        return np.hstack([skinned_places(own, placed) for own in self._outermost])

    def meshes(self, placed: Placement) -> Iterator[Mesh]:
        parts = [skinned_places(own, placed) for own in self._surfaces]
        for frame in zip(*parts, strict=True):
            places = np.ascontiguousarray(np.vstack(frame))
            yield self._rest._replace(places=places, normals=self._smoothing.normals(places))


def figure_of(rig: Rig, roles: Roles, colour: Vector) -> Figure:
    """`colour` is for bones."""
    surfaces = [own for own in read_surfaces(rig, colored=True) if len(own.triangles)]
    moved = {joint for own in surfaces for joint in np.unique(own.joints[own.weights > 0])}
    skinned = any(not own.rigid for own in surfaces) or len(moved) >= MIN_JOINTS
    return SkinFigure(surfaces) if skinned else BoneFigure(roles, colour)
