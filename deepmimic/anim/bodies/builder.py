"""A character from its measures, with masses and motors to suit."""

from dataclasses import dataclass, replace

import numpy as np

from deepmimic.anim.bodies.layout import (
    CHEST,
    FOOT,
    FOREARM,
    LEGS,
    SHIN,
    THIGH,
    TWINS,
    UPPER_ARM,
    body_size,
    rest_joints,
    stock_humanoid,
)
from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.character import ORIGIN, Body, Character, Shape
from deepmimic.anim.characters.inertia import control_inertia
from deepmimic.anim.characters.overlaps import overlapping_bodies
from deepmimic.util.arrays import Array

# A body's share of the mass goes with this power of its bulk. At 1, a cartoon would be mostly head.
BULK_POWER = 0.35
# The legs' share goes with this power of a size under 1. See `_with_masses`.
SHORT_LEG_POWER = -0.5
_LEG_BODIES = [*LEGS[0], *LEGS[1]]


@dataclass(frozen=True)
class MeasuredBody(Character):
    """A character that was built from measures. The stock humanoid's clips are put on it as they are read."""

    measures: tuple[float, ...] = tuple(Measures())


def _ball(radius: float, height: float) -> Shape:
    return Shape("sphere", radius, ORIGIN, (0.0, height, 0.0))


def _capsule(body: int, bone: float, radius: float) -> Shape:
    """It covers the same part of its bone as the stock humanoid's does."""
    stock = stock_humanoid().bodies
    usual, ratio = stock[body].shapes[0], bone / -float(stock[body + 1].offset[1])
    half = max(ratio * float(usual.half_extents[1] + usual.radius) - radius, 0.02 * bone)
    return Shape("capsule", radius, (0.0, half, 0.0), (0.0, ratio * float(usual.position[1]), 0.0))


def _shaped_bodies(own: Measures) -> list[Body]:
    stock = stock_humanoid().bodies
    trunk = own.shoulder_height / Measures().shoulder_height
    waist = trunk * float(stock[CHEST].offset[1])
    shoulder = trunk * float(stock[UPPER_ARM].offset[0]), own.shoulder_height - waist
    foot = Shape(
        "box",
        0.0,
        (own.foot_length / 2, 0.55 * own.ankle_height, own.foot_width / 2),
        (own.foot_length / 2 - own.heel, -0.45 * own.ankle_height, 0.0),
    )
    # A wide pelvis sits higher, or it would meet the floor in every crouch.
    pelvis = max(0.07 * trunk, own.pelvis_radius - 0.45 * own.thigh)
    parts = [
        (ORIGIN, _ball(own.pelvis_radius, pelvis)),
        ((0.0, waist, 0.0), _ball(own.chest_radius, 0.12 * trunk)),
        ((0.0, own.neck_height - waist, 0.0), _ball(own.head_radius, own.head)),
    ]
    for side in (0.5, -0.5):
        parts += [
            ((0.0, 0.0, side * own.hip_width), _capsule(THIGH, own.thigh, own.thigh_radius)),
            ((0.0, -own.thigh, 0.0), _capsule(SHIN, own.shin, own.shin_radius)),
            ((0.0, -own.shin, 0.0), foot),
            (
                (*shoulder, side * own.shoulder_width),
                _capsule(UPPER_ARM, own.upper_arm, own.upper_arm_radius),
            ),
            ((0.0, -own.upper_arm, 0.0), _capsule(FOREARM, own.forearm, own.forearm_radius)),
            ((0.0, -own.forearm, 0.0), _ball(own.hand_radius, 0.0 - own.hand)),
        ]
    return [
        replace(body, offset=offset, center=shape.position, shapes=(shape,))
        for body, (offset, shape) in zip(stock, parts, strict=True)
    ]


def _masses(character: Character) -> Array:
    return np.array([body.mass for body in character.bodies])


def _bulks(character: Character) -> Array:
    """(bodies,): the volumes of the boxes around the shapes."""
    geometry = character.skeleton.shape_geometry
    return 8 * (geometry[:, 7:10] + geometry[:, 10:]).prod(axis=1)


def _spreads(character: Character) -> Array:
    """(bodies,): each one's moment of inertia about Z at its centre, for a kilogram."""
    return np.array([control_inertia(body)[2] / body.mass for body in character.bodies])


def _footing(character: Character) -> float:
    """A foot's moment of inertia about its ankle, over the weight and the length that it must balance."""
    foot = character.bodies[FOOT]
    moment = control_inertia(foot)[2] + foot.mass * np.square(foot.center).sum()
    return float(moment / (_masses(character).sum() * foot.shapes[0].half_extents[0]))


def _weighing(character: Character, masses: Array) -> Character:
    bodies = zip(character.bodies, masses.tolist(), strict=True)
    return replace(character, bodies=tuple(replace(body, mass=mass) for body, mass in bodies))


def _with_masses(character: Character, total: float | None) -> Character:
    """Without a `total` in kilograms, the whole is about as dense as the stock humanoid.

    Stable PD foresees no contact, so it gives a standing leg no more torque than would swing that leg
    in the air, whatever the gains. Legs and feet that are small for their load are therefore made heavier.
    """
    stock = stock_humanoid()
    usual, bulks = _masses(stock), _bulks(character) / _bulks(stock)
    whole = np.exp(np.average(np.log(bulks), weights=usual))
    factors = (bulks / whole) ** BULK_POWER
    factors[_LEG_BODIES] = np.maximum(
        factors[_LEG_BODIES], min(body_size(character), 1.0) ** SHORT_LEG_POWER
    )
    masses = usual * factors
    lack = _footing(stock) / _footing(_weighing(character, masses))
    masses[[FOOT, TWINS[FOOT]]] *= np.clip(lack, 1.0, 3.0)
    return _weighing(character, masses * (total or whole * usual.sum()) / masses.sum())


def _loads(character: Character) -> Array:
    """(2, bodies): the moment of weight, in kg m, and that of inertia, which each joint works against.

    A leg's joint bears all that stands on it, and any other what hangs from it.
    """
    joints, count = rest_joints(character), len(character.bodies)
    borne = np.eye(count, dtype=bool)
    for body in range(count):
        borne[character.ancestors(body), body] = True
    borne[_LEG_BODIES] = ~borne[_LEG_BODIES]
    squares = np.square(joints + character.skeleton.center - joints[:, None]).sum(axis=2)
    squares += _spreads(character)
    return (borne * np.array([np.sqrt(squares), squares])) @ _masses(character)


def _with_motors(character: Character) -> Character:
    """Each joint is at least as strong for its loads as the stock humanoid's."""
    ratios = (_loads(character) / _loads(stock_humanoid())).max(axis=0)
    bodies = (
        replace(
            body,
            stiffness=ratio * body.stiffness,
            damping=ratio * body.damping,
            max_torque=ratio * body.max_torque,
        )
        for body, ratio in zip(
            character.bodies, np.maximum(ratios, ratios[TWINS]).tolist(), strict=True
        )
    )
    return replace(character, bodies=tuple(bodies))


def _without_overlaps(character: Character) -> Character:
    pairs = overlapping_bodies(character)
    pairs |= {(min(TWINS[a], TWINS[b]), max(TWINS[a], TWINS[b])) for a, b in pairs}
    bodies = (
        replace(body, passes_through=tuple(sorted(a for a, b in pairs if b == index)))
        for index, body in enumerate(character.bodies)
    )
    return replace(character, bodies=tuple(bodies))


def build_body(measures: Measures, name: str = "body", mass: float | None = None) -> MeasuredBody:
    """It has the stock humanoid's layout, and its left side is the mirror image of its right."""
    shaped = Character(name, tuple(_shaped_bodies(measures)))
    bodies = _without_overlaps(_with_motors(_with_masses(shaped, mass))).bodies
    return MeasuredBody(name, bodies, measures=tuple(measures))
