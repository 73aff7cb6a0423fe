"""A world's characters and objects as the constants that the stages read.

Each is a tree of bodies with a floating root. Bodies on fixed joints are merged into their parents,
so a *body* here has a moving joint. A *link* is one of a character's own bodies. Everything is in
the frame of the body that carries it.
"""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, Character, Shape
from deepmimic.anim.characters.inertia import bounding_box, link_inertias
from deepmimic.physics.world import World
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

# Columns of `Forest.bodies`. Those before OFFSET can vary from row to row. Inertias are 3 × 3, about the joint.
MASS, FIRST_MOMENT, INERTIA, STIFFNESS, DAMPING, CONTROL_INERTIA = 0, 1, 4, 13, 14, 15
OFFSET, REST, MAX_TORQUE, LOWER, UPPER = 24, 27, 31, 32, 33
# Columns of `Forest.shapes`, which bundles store. REACH is the radius of a sphere around the shape.
MIDDLE, AXES, HALF, RADIUS, REACH, THRESHOLD, MEETS_GROUND = 0, 3, 12, 15, 16, 17, 18
# Bullet keeps contacts up to this share of a shape's size.
BREAKING_SHARE = 0.02


class Forest(NamedTuple):
    bodies: Array
    # A root's parent is its *slider*: a row after the bodies', which stands for its translation.
    parent: Array
    hinge: Array
    pose_index: Array  # In all the trees' poses, side by side. A root's is that of its quaternion.
    velocity_index: Array
    link_body: Array
    link_center: Array
    shapes: Array
    shape_link: Array
    shape_is_box: Array
    pairs: Array  # Shapes of one tree that may collide, a box first.
    pair_threshold: Array
    substeps: int
    time_step: float
    gravity: float
    friction: float  # Of a contact.
    ground: float  # The plane's height.


class Parts:
    """The rows of a forest while it is put together."""

    def __init__(self, characters: list[Character]) -> None:
        self.bodies: list[Array] = []
        self.joints: list[tuple[int, ...]] = []  # Parent, hinge, and the two indices.
        self.links: list[tuple[int, int, int]] = []  # Tree, id in its character, and body.
        self.link_frames: list[tuple[Array, Rotation]] = []  # Each in its body.
        self.link_centers: list[Array] = []
        self.shapes: list[tuple[int, Shape]] = []
        self.shape_rows: list[list[float]] = []
        count, starts = sum(len(own.driven) + 1 for own in characters), np.zeros(2, int)
        for tree, character in enumerate(characters):
            self._add_tree(tree, character, count + tree, starts)
            starts += character.pose_size, character.velocity_size

    def _add_tree(self, tree: int, character: Character, slider: int, starts: Array) -> None:
        first, skeleton = len(self.links), character.skeleton
        for index, link in enumerate(character.bodies):
            if any(shape.kind not in ("sphere", "capsule", "box") for shape in link.shapes):
                raise InputError(
                    f"{character.name}, body {link.name}: the vector engine needs every body to be made "
                    "of spheres, capsules and boxes. Use --engine pybullet."
                )
            body, (origin, turn) = slider, _UNMOVED
            if index:
                body, (origin, turn) = (
                    self.links[first + link.parent][2],
                    self.link_frames[first + link.parent],
                )
            origin, turn = origin + turn.apply(link.offset), turn * _rotation(link.rotation)
            if link.joint != FIXED:
                row = np.zeros(UPPER + 1)
                row[STIFFNESS:CONTROL_INERTIA] = link.stiffness, link.damping
                row[OFFSET:] = (
                    *origin,
                    *turn.as_quat(scalar_first=True),
                    link.max_torque,
                    *link.limits,
                )
                at = starts + (
                    [skeleton.pose_index[index], skeleton.velocity_index[index]] if index else 3
                )
                self.joints.append((body, link.joint == HINGE, *at))
                body, (origin, turn) = len(self.bodies), _UNMOVED
                self.bodies.append(row)
            self.links.append((tree, index, body))
            self.link_frames.append((origin, turn))
            self._add_link(character, index, self.bodies[body], origin, turn)

    def _add_link(
        self, character: Character, index: int, row: Array, origin: Array, turn: Rotation
    ) -> None:
        link, axes = character.bodies[index], turn.as_matrix()
        self.link_centers.append(center := origin + turn.apply(link.center))
        row[MASS:INERTIA] += link.mass * np.r_[1, center]
        parallel_axis = link.mass * (center @ center * np.eye(3) - np.outer(center, center))
        for column, inertia in zip(
            (INERTIA, CONTROL_INERTIA), link_inertias(character, index), strict=True
        ):
            row[column : column + 9] += (axes @ inertia @ axes.T + parallel_axis).ravel()
        threshold = BREAKING_SHARE * sum(map(np.linalg.norm, bounding_box(link)))
        for shape in link.shapes:
            placement = (
                *(origin + turn.apply(shape.position)),
                *(turn * _rotation(shape.rotation)).as_matrix().ravel(),
            )
            reach = np.linalg.norm(shape.half_extents) + shape.radius
            sizes = *shape.half_extents, shape.radius, reach, threshold
            self.shapes.append((len(self.links) - 1, shape))
            self.shape_rows.append([*placement, *sizes, character.meets_ground(index)])

    def link_pairs(
        self,
    ) -> Iterable[tuple[tuple[int, int], tuple[int, int, int], tuple[int, int, int]]]:
        """Each two shapes, with their entries of `links`."""
        for (first, (a, _)), (second, (b, _)) in itertools.combinations(enumerate(self.shapes), 2):
            yield (first, second), self.links[a], self.links[b]

    def pair_tables(self, pairs: list[tuple[int, int]]) -> tuple[Array, Array]:
        """As `Forest.pairs` and `pair_threshold`."""
        kinds = [shape.kind for _, shape in self.shapes]
        pairs = [(b, a) if kinds[b] == "box" else (a, b) for a, b in pairs]
        # Bullet finds two spheres, or two boxes, only once they overlap.
        thresholds = [
            0
            if kinds[a] == kinds[b] != "capsule"
            else min(self.shape_rows[a][THRESHOLD], self.shape_rows[b][THRESHOLD])
            for a, b in pairs
        ]
        return np.array(pairs, np.int64).reshape(-1, 2), np.array(thresholds, np.float32)


def _rotation(quaternion: tuple[float, ...]) -> Rotation:
    return Rotation.from_quat(quaternion, scalar_first=True)


_UNMOVED = np.zeros(3), Rotation.identity()


def build_forest(world: World, parts: Parts, ground: float = 0.0) -> Forest:
    """Over a plane at the height `ground`, in metres."""
    characters, physics = world.characters, world.physics
    pairs = [
        shapes
        for shapes, (tree, earlier, body), (other_tree, later, other) in parts.link_pairs()
        if tree == other_tree and body != other and characters[tree].collide(earlier, later)
    ]
    parent, hinge, pose_index, velocity_index = map(np.array, zip(*parts.joints, strict=True))
    return Forest(
        np.array(parts.bodies, np.float32),
        parent,
        hinge,
        pose_index,
        velocity_index,
        np.array([body for *_, body in parts.links]),
        np.array(parts.link_centers, np.float32),
        np.array(parts.shape_rows, np.float32),
        np.array([link for link, _ in parts.shapes]),
        np.array([shape.kind == "box" for _, shape in parts.shapes]),
        *parts.pair_tables(pairs),
        physics.substeps,
        physics.time_step,
        float(physics.gravity),
        float(physics.friction) ** 2,
        ground,
    )


def body_roots(forest: Forest) -> Array:
    """(bodies,): the root of each one's tree."""
    is_root = forest.parent >= len(forest.parent)
    return np.flatnonzero(is_root)[np.cumsum(is_root) - 1]
