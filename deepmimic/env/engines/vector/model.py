"""A character as the constants that the stages read.

Bodies on fixed joints are merged into their parents, so a *body* here has a moving joint. A *link*
is one of the character's own bodies. Everything is in the frame of the body that carries it.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, Character, Shape
from deepmimic.anim.characters.inertia import bounding_box, control_inertia, simulated_inertia
from deepmimic.env.physics import STOCK_PHYSICS, Physics
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

# Columns of `Model.bodies`. The two inertias are 3 × 3, about the joint.
OFFSET, REST, MASS, FIRST_MOMENT, INERTIA, CONTROL_INERTIA = 0, 3, 7, 8, 11, 20
STIFFNESS, DAMPING, MAX_TORQUE, LOWER, UPPER = range(29, 34)
# Columns of `Model.shapes`. REACH is the radius of a sphere around the shape.
MIDDLE, AXES, HALF, RADIUS, REACH, THRESHOLD = 0, 3, 12, 15, 16, 17
# Bullet keeps contacts up to this share of a shape's size.
BREAKING_SHARE = 0.02


class Model(NamedTuple):
    bodies: Array
    parent: Array
    hinge: Array
    pose_index: Array
    velocity_index: Array
    link_body: Array
    link_center: Array
    shapes: Array
    shape_link: Array
    shape_is_box: Array
    pairs: Array  # Shapes that may collide, a box first.
    pair_threshold: Array
    substeps: int
    time_step: float
    gravity: float
    friction: float  # Of a contact.
    ground: float  # Its height.


def _rotation(quaternion: tuple[float, ...]) -> Rotation:
    return Rotation.from_quat(quaternion, scalar_first=True)


def _pairs(
    character: Character, shapes: list[tuple[int, Shape]], link_body: list[int]
) -> list[tuple[int, int]]:
    return [
        (second, first) if shapes[second][1].kind == "box" else (first, second)
        for (first, (a, _)), (second, (b, _)) in itertools.combinations(enumerate(shapes), 2)
        if character.collide(a, b) and link_body[a] != link_body[b]
    ]


def _inertias(character: Character, index: int) -> tuple[Array, Array]:
    """A link's (3, 3) tensor, and the one that stable PD assumes."""
    if character.robot:
        stated = np.reshape(character.robot.links[index].inertia, (3, 3))
        return stated, stated
    link = character.bodies[index]
    return np.diag(simulated_inertia(link)), np.diag(control_inertia(link))


def build_model(
    character: Character, physics: Physics = STOCK_PHYSICS, ground: float = 0.0
) -> Model:
    """The constants of one character, over a plane at the height `ground`, in metres."""
    moving, parents = [], []
    rows: list[Array] = []
    link_body: list[int] = []
    link_centers, shape_rows = [], []
    frames: list[tuple[Array, Rotation]] = []  # Of each link in its body.
    for index, link in enumerate(character.bodies):
        if any(shape.kind not in ("sphere", "capsule", "box") for shape in link.shapes):
            raise InputError(
                f"{character.name}, body {link.name}: the vector engine needs every body to be made "
                "of spheres, capsules and boxes. Use --engine pybullet."
            )
        origin, turn = frames[link.parent] if index else (np.zeros(3), Rotation.identity())
        origin, turn = origin + turn.apply(link.offset), turn * _rotation(link.rotation)
        if link.joint == FIXED:
            link_body.append(link_body[link.parent])
        else:
            row = np.zeros(UPPER + 1)
            row[OFFSET:MASS] = *origin, *turn.as_quat(scalar_first=True)
            row[STIFFNESS:] = link.stiffness, link.damping, link.max_torque, *link.limits
            parents.append(link_body[link.parent] if index else -1)
            link_body.append(len(rows))
            moving.append(index)
            rows.append(row)
            origin, turn = np.zeros(3), Rotation.identity()
        frames.append((origin, turn))

        row = rows[link_body[index]]
        center = origin + turn.apply(link.center)
        axes = turn.as_matrix()
        link_centers.append(center)
        row[MASS:INERTIA] += link.mass * np.r_[1, center]
        parallel_axis = link.mass * (center @ center * np.eye(3) - np.outer(center, center))
        for column, inertia in zip(
            (INERTIA, CONTROL_INERTIA), _inertias(character, index), strict=True
        ):
            row[column : column + 9] += (axes @ inertia @ axes.T + parallel_axis).ravel()
        threshold = BREAKING_SHARE * sum(map(np.linalg.norm, bounding_box(link)))
        for shape in link.shapes:
            placement = (
                *(origin + turn.apply(shape.position)),
                *(turn * _rotation(shape.rotation)).as_matrix().ravel(),
            )
            reach = np.linalg.norm(shape.half_extents) + shape.radius
            shape_rows.append([*placement, *shape.half_extents, shape.radius, reach, threshold])

    shapes = [
        (index, shape) for index, link in enumerate(character.bodies) for shape in link.shapes
    ]
    pairs = _pairs(character, shapes, link_body)
    # Bullet finds two spheres, or two boxes, only once they overlap.
    thresholds = [
        0
        if shapes[a][1].kind == shapes[b][1].kind != "capsule"
        else min(shape_rows[a][THRESHOLD], shape_rows[b][THRESHOLD])
        for a, b in pairs
    ]
    skeleton = character.skeleton
    return Model(
        bodies=np.array(rows, np.float32),
        parent=np.array(parents),
        hinge=skeleton.joint[moving] == HINGE,
        pose_index=skeleton.pose_index[moving],
        velocity_index=skeleton.velocity_index[moving],
        link_body=np.array(link_body),
        link_center=np.array(link_centers, np.float32),
        shapes=np.array(shape_rows, np.float32),
        shape_link=np.array([index for index, _ in shapes]),
        shape_is_box=np.array([shape.kind == "box" for _, shape in shapes]),
        pairs=np.array(pairs, np.int64).reshape(-1, 2),
        pair_threshold=np.array(thresholds, np.float32),
        substeps=physics.substeps,
        time_step=physics.time_step,
        gravity=float(physics.gravity),
        friction=float(physics.friction) ** 2,
        ground=ground,
    )
