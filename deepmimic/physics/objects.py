"""Loose boxes, spheres and capsules. To an engine, each is a character of one body."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import IDENTITY, ORIGIN, ROOT, Body, Character, Shape
from deepmimic.anim.kinematics import ANGULAR, CENTER, LINEAR, ROTATION
from deepmimic.physics.world import Grip, Tree
from deepmimic.util.arrays import Array


def loose_object(name: str, shape: Shape, mass: float) -> Character:
    """`shape` must be centred. `mass` is in kilograms."""
    return Character(name, (Body(name, -1, ROOT, mass, ORIGIN, (shape,)),))


def ball_in_hand(character: Character, size: int, holder: int, radius: float, mass: float) -> Tree:
    """A ball that the body `holder` can grip. It never hits that body or its parent."""
    grip = Grip(holder, (radius, 0.0, 0.0), (holder, max(character.bodies[holder].parent, 0)))
    return Tree(loose_object("ball", Shape("sphere", radius), mass), size, grip)


def take_hold(tree: Tree, ids: Array, bodies: Array) -> None:
    """Put an object in the grip of those rows' characters. `bodies` is as in `State`."""
    assert tree.grip
    hands = bodies[ids, tree.grip.body]
    levers = Rotation.from_quat(hands[:, ROTATION:LINEAR], scalar_first=True).apply(tree.grip.point)
    tree.pose[ids, :3], tree.pose[ids, 3:] = hands[:, CENTER:ROTATION] + levers, IDENTITY
    tree.velocity[ids, :3] = hands[:, LINEAR:ANGULAR] + np.cross(hands[:, ANGULAR:], levers)
    tree.velocity[ids, 3:], tree.held[ids] = 0, True
