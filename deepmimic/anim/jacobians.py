"""How the points of a character with only hinges move with its velocity, and its mass matrix."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.characters.inertia import link_inertias
from deepmimic.anim.kinematics import CENTER, JOINT, LINEAR, ROTATION
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations


def body_axes(placed: Array) -> Array:
    """(..., 3, 3) rotation matrices of rows of `State.bodies`."""
    turns = to_rotations(placed[..., ROTATION:LINEAR].reshape(-1, 4))
    return turns.as_matrix().reshape(*placed.shape[:-1], 3, 3)


def moved_by(character: Character) -> Array:
    """(bodies, joints): whether each joint moves each body."""
    chains = ([body, *character.ancestors(body)] for body in range(len(character.bodies)))
    return np.array([np.isin(character.driven, chain) for chain in chains])


def jacobians(
    character: Character, placed: Array, bodies: Array, points: Array
) -> tuple[Array, Array]:
    """The linear and the angular one, each (poses, points, 3, velocity size), in world axes.

    `placed` is `State.bodies`. `points`, (poses, points, 3) in the world, are fixed to `bodies`,
    which is (points,) or (poses, points).
    """
    joints, count = placed[:, character.driven], len(placed)
    axes = np.concatenate([np.tile(np.eye(3), (count, 1, 1)), body_axes(joints)[..., 2]], axis=1)
    pivots = placed[:, [0, 0, 0, *character.driven], JOINT:CENTER]
    moves = np.pad(moved_by(character), [(0, 0), (3, 0)], constant_values=True)[bodies]
    spins = axes[:, None] * moves[..., None]
    swings = np.cross(spins, points[:, :, None] - pivots[:, None])
    slides = np.broadcast_to(np.eye(3), (*points.shape, 3))
    return (
        np.concatenate([slides, swings.swapaxes(2, 3)], axis=3),
        np.concatenate([0 * slides, spins.swapaxes(2, 3)], axis=3),
    )


def inverse_masses(character: Character, placed: Array) -> tuple[Array, Array]:
    """How readily a character gives way in one pose, (bodies, BODY_COLUMNS).

    For each body: its centre's acceleration under 1 N, as a mean over directions.
    For each joint: its own under 1 N m.
    """
    bodies, axes = np.arange(len(placed)), body_axes(placed)
    (linear,), (angular,) = jacobians(
        character, placed[None], bodies, placed[None, :, CENTER:ROTATION]
    )
    inertias = (
        axes
        @ np.array([link_inertias(character, body)[0] for body in bodies.tolist()])
        @ axes.swapaxes(1, 2)
    )
    masses = np.array([body.mass for body in character.bodies])[:, None, None]
    matrix = (masses * linear.mT @ linear + angular.mT @ inertias @ angular).sum(axis=0)
    matrix[6:, 6:] += np.diag(character.mechanics.column("armature")[character.driven])
    inverse = np.linalg.inv(matrix)
    return (linear @ inverse * linear).sum(axis=(1, 2)) / 3, inverse.diagonal()[6:]
