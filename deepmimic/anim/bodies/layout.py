"""The stock humanoid's layout, which bodies of any build share, and the numbers that tell them apart."""

import functools

import numpy as np

from deepmimic.anim.character import IDENTITY, Character
from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.util.arrays import Array
from deepmimic.util.resources import DATA

PELVIS, CHEST, HEAD = range(3)
# The right side's bodies. The left side's follow in the same order.
THIGH, SHIN, FOOT, UPPER_ARM, FOREARM, HAND = range(3, 9)
TO_LEFT = 6
LEGS = [(THIGH + side, SHIN + side, FOOT + side) for side in (0, TO_LEFT)]
ARMS = [(UPPER_ARM + side, FOREARM + side, HAND + side) for side in (0, TO_LEFT)]
TWINS = [PELVIS, CHEST, HEAD, *LEGS[1], *ARMS[1], *LEGS[0], *ARMS[0]]
SHAPE_SIZE = 20


@functools.cache
def stock_humanoid() -> Character:
    return load_character(DATA / HUMANOID)


def has_humanoid_layout(character: Character) -> bool:
    """Whether it has the stock humanoid's bodies, joints, rest axes and kinds of shape, at any measures."""
    stock = stock_humanoid().bodies
    return len(character.bodies) == len(stock) and all(
        (own.name, own.parent, own.joint, own.end_effector)
        == (usual.name, usual.parent, usual.joint, usual.end_effector)
        and [shape.kind for shape in own.shapes] == [shape.kind for shape in usual.shapes]
        and abs(np.dot(own.rotation, IDENTITY)) > 1 - 1e-6
        and abs(np.dot(own.shapes[0].rotation, IDENTITY)) > 1 - 1e-6
        for own, usual in zip(character.bodies, stock, strict=True)
    )


def same_build(first: Character, second: Character) -> bool:
    """Whether two characters of that layout have the same bones and shapes."""
    own, other = first.skeleton, second.skeleton
    gaps = own.offset - other.offset, own.shape_geometry - other.shape_geometry
    return all(np.abs(gap).max() < 1e-4 for gap in gaps)


def _both_sides(values: Array) -> Array:
    return (values + values[TWINS]) / 2


def _bones(character: Character) -> Array:
    """(bodies,): the metres from each body's parent's joint to its own."""
    return _both_sides(np.linalg.norm(character.skeleton.offset, axis=1))


def leg_metres(character: Character) -> float:
    """From the hip to the ankle."""
    return float(_bones(character)[[SHIN, FOOT]].sum())


def body_size(character: Character) -> float:
    """The length of its legs over that of the stock humanoid's."""
    return leg_metres(character) / leg_metres(stock_humanoid())


def rest_joints(character: Character) -> Array:
    """(bodies, 3): where the joints are at the zero pose, in which no body of this layout is turned."""
    places = character.skeleton.offset.copy()
    for index, body in enumerate(character.bodies[1:], 1):
        places[index] += places[body.parent]
    return places


def stature(character: Character) -> float:
    """Its height over the stock humanoid's. A cartoon's is far greater than its size."""

    def height(own: Character) -> float:
        geometry = own.skeleton.shape_geometry
        middles = rest_joints(own)[:, 1] + geometry[:, 1]
        return float(middles[HEAD] + geometry[HEAD, 10] - middles[FOOT] + geometry[FOOT, 8])

    return height(character) / height(stock_humanoid())


def _proportions(character: Character) -> Array:
    skeleton, bones, leg = character.skeleton, _bones(character), leg_metres(character)
    joints, geometry = rest_joints(character), skeleton.shape_geometry
    heights, widths = _both_sides(joints[:, 1]), _both_sides(np.abs(joints[:, 2]))
    forward, up, _, *_, length, depth, width, radii = _both_sides(geometry).T
    shares = _both_sides(skeleton.mass_share)
    sole = heights[FOOT] + up[FOOT] - depth[FOOT]
    lengths = [
        bones[SHIN],
        widths[THIGH],
        heights[UPPER_ARM],
        widths[UPPER_ARM],
        bones[FOREARM],
        bones[HAND] - up[HAND],
        heights[HEAD] + up[HEAD],
        radii[HEAD],
        (radii[PELVIS] + radii[CHEST]) / 2,
        (radii[THIGH] + radii[SHIN]) / 2,
        (radii[UPPER_ARM] + radii[FOREARM] + radii[HAND]) / 3,
        length[FOOT] + forward[FOOT],
        length[FOOT] - forward[FOOT],
        width[FOOT],
        heights[FOOT] - sole,
        (joints + skeleton.center)[:, 1] @ skeleton.mass_share - sole,
    ]
    masses = [shares[list(LEGS[0])].sum(), shares[list(ARMS[0])].sum(), shares[HEAD]]
    return np.maximum([leg, *np.divide(lengths, leg), *masses], 1e-3)


def body_shape(character: Character) -> Array:
    """(SHAPE_SIZE,): logarithms of ratios to the stock humanoid, and means over the two sides.

    First comes the leg's length. Then, each over that length: the thigh; the hips' width; the shoulders'
    height and width; the upper arm; the forearm with the hand; the head's height; the radii of the head,
    the trunk, the legs and the arms; the foot's reach ahead of the ankle and behind it, its width and
    its depth; and the height of the centre of mass. Last are the shares of the mass in a leg, an arm and the head.
    """
    return np.log(_proportions(character) / _proportions(stock_humanoid()))
