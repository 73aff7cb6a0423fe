"""The inertia that Bullet gives a body: moments about its own axes at its centre of mass, in kg m²."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import IDENTITY, MUJOCO, Body, Character, Shape
from deepmimic.anim.robot import Link
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

COMPOUND_MARGIN = 0.001  # Metres by which Bullet pads a compound shape's box.
LEAST_HALF_EXTENT = 1e-4


def mass_shapes(body: Body) -> tuple[Shape, ...]:
    """The shapes that carry the mass. A body with none gets the box that has its stated inertia."""
    if body.shapes:
        return body.shapes
    squares = 1.5 * (sum(body.inertia) - 2 * np.array(body.inertia)) / body.mass
    half = np.sqrt(np.maximum(squares, LEAST_HALF_EXTENT**2))
    return (Shape("box", 0.0, tuple(half.tolist()), body.center),)


def _box_inertia(mass: float, half: Array) -> Array:
    return mass / 3 * (np.sum(np.square(half)) - np.square(half))


def principal_inertia(link: Link, about_joint: float = 0.0) -> tuple[Array, Rotation]:
    """A robot link's (3,) principal moments and their axes, with `about_joint` added about Z."""
    moments, axes = np.linalg.eigh(np.reshape(link.inertia, (3, 3)) + np.diag([0, 0, about_joint]))
    return moments, Rotation.from_matrix(axes * np.linalg.det(axes))


def control_inertia(body: Body) -> Array:
    """(3,): the stable PD's own idea of the inertia: the first shape's, centred and not turned."""
    mass, shape = body.mass, mass_shapes(body)[0]
    radius, height = shape.radius, 2 * shape.half_extents[1]
    if shape.kind == "box":
        return _box_inertia(mass, np.array(shape.half_extents))
    cylinder = mass * height / (height + 4 * radius / 3)
    cap = (mass - cylinder) / 2
    across = cylinder * (radius**2 / 4 + height**2 / 12) + 2 * cap * (
        0.4 * radius**2 + 3 * radius * height / 8 + height**2 / 2
    )
    return np.array([across, (cylinder / 2 + 0.8 * cap) * radius**2, across])


def _is_plain(body: Body) -> bool:
    """Whether Bullet uses the body's shape as it is, not inside a compound."""
    shape, *others = mass_shapes(body)
    centred = np.allclose(shape.position, body.center, atol=1e-9) and np.allclose(
        shape.rotation, IDENTITY, atol=1e-9
    )
    return not others and shape.kind != "capsule" and centred


def bounding_box(body: Body) -> tuple[Array, Array]:
    """Its middle, from the centre of mass, and its half extents: each (3,), in metres and the body's axes."""
    corners = []
    for shape in mass_shapes(body):
        axes = to_rotations(shape.rotation).as_matrix()
        half = np.abs(axes) @ np.add(shape.half_extents, shape.radius)
        corners += [np.subtract(shape.position, body.center) + sign * half for sign in (-1, 1)]
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    return (low + high) / 2, (high - low) / 2 + (0 if _is_plain(body) else COMPOUND_MARGIN)


def simulated_inertia(body: Body) -> Array:
    """(3,): exact for a plain shape, else that of the bounding box."""
    if _is_plain(body):
        return control_inertia(body)
    return _box_inertia(body.mass, bounding_box(body)[1])


def link_inertias(character: Character, index: int) -> tuple[Array, Array]:
    """A body's (3, 3) tensor under its character's law, and the one that its motors assume."""
    if character.law == MUJOCO:
        stated = np.reshape(character.mechanics.links[index].inertia, (3, 3))
        return stated, stated
    body = character.bodies[index]
    return np.diag(simulated_inertia(body)), np.diag(control_inertia(body))
