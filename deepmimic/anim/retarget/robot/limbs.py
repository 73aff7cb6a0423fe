"""Giving a robot's legs, arms and trunk their roles, from its shape alone."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION, posed
from deepmimic.anim.poses import unit, zero_pose
from deepmimic.anim.retarget.canonical_frames import BEND_SIGNS, limb_frames
from deepmimic.anim.retarget.robot.legs import (
    FORWARD,
    Leg,
    bend_of,
    branches,
    find_legs,
    motor_chain,
)
from deepmimic.anim.retarget.roles import SIDES
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

BENT = 0.5  # The sine of an angle from which an arm at rest shows which way it bends.
LEAST_BONE = 0.1  # Of the hips' height: an arm with a shorter bone has no elbow.


class Limbs(NamedTuple):
    """Roles are those of `canonical_frames`, as far as the robot has them. Lengths are in metres."""

    legs: dict[str, Leg]  # By the roles of their feet, in the order of `find_legs`.
    bodies: dict[str, int]
    from_rest: dict[str, Rotation]  # A body's rotation is its role's frame times this.
    hips: Array  # The point between them, in the pelvis's axes.
    hip_height: float  # Above the ground, with the legs as straight as they go.
    feet: Array  # (legs, 3): their points from that between the hips, in the default pose.


def default_pose(character: Character) -> Array:
    """(pose size,): upright at the origin, with the joints at their default angles."""
    pose = zero_pose(character)
    pose[7:] = character.mechanics.column("default_angle")[character.driven]
    return pose


def _trunk(character: Character, tops: list[int]) -> int:
    """The last moving body that some limbs all hang from."""
    return character.carriers[max(set.intersection(*({*character.ancestors(t)} for t in tops)))]


def _arm(character: Character, rest: Array, bodies: list[int]) -> list[int]:
    """The longest chain of motors in a branch, short of any fingers."""

    def own_chain(end: int) -> list[int]:
        return [own for own in motor_chain(character, end) if own in bodies]

    def length(chain: list[int]) -> float:
        points = np.r_[rest[chain, JOINT:CENTER], rest[chain[-1:], CENTER:ROTATION]]
        return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())

    chain = max(map(own_chain, bodies), key=length)
    carried = [character.carriers[character.bodies[own].parent] for own in character.driven]
    hand = next((own for own in chain[2:] if carried.count(own) > 1), chain[-1])
    return chain[: chain.index(hand) + 1]


def _hand(character: Character, rest: Array, body: int) -> Array:
    """The farther from its joint of a body's centre of mass and the middles of its shapes."""
    welded = np.flatnonzero(np.equal(character.carriers, body)).tolist()
    points = [rest[body, CENTER:ROTATION]] + [
        rest[own, JOINT:CENTER] + body_axes(rest[own]) @ shape.position
        for own in welded
        for shape in character.bodies[own].shapes
    ]
    return max(points, key=lambda point: float(np.linalg.norm(point - rest[body, JOINT:CENTER])))


def _elbow(character: Character, rest: Array, chain: list[int]) -> tuple[int, Array]:
    """Its place in the chain, and the (2, 3) bones that meet there, across its axis."""
    places, end = rest[chain, JOINT:CENTER], _hand(character, rest, chain[-1])
    # A shoulder takes two joints where there are enough, and its bone hangs from the second of three.
    at = bend_of(rest, chain, end, 2 if len(chain) > 3 else 1)
    axis = body_axes(rest[chain[at]])[:, 2]
    # A wrist shows the forearm's line better than a gripper does.
    reaches = np.linalg.norm([*places[at:], end] - places[at], axis=1)
    end = [*places[at:], end][int(np.argmax(reaches >= reaches[-1] / 2))]
    bones = np.diff([places[int(at > 2)], places[at], end], axis=0)
    return at, bones - np.outer(bones @ axis, axis)


def _elbow_hinge(character: Character, rest: Array, joint: int, bones: Array) -> Array:
    """The joint's axis, pointing as the Z axis of the arm's frames does."""
    axis, (upper, lower) = body_axes(rest[joint])[:, 2], unit(bones)
    for hint in (BEND_SIGNS["arm"] * np.cross(upper, lower), np.cross(upper, FORWARD)):
        if abs(hint @ axis) > BENT:
            return axis * np.sign(hint @ axis)
    return axis * np.sign(BEND_SIGNS["arm"] * sum(character.bodies[joint].limits) or 1)


def _human_parts(
    character: Character, rest: Array, legs: list[Leg]
) -> dict[str, tuple[int, Rotation]]:
    """The chest, and the bones of a biped that move as a human's do: each one's body and its frame at rest."""
    parts: dict[str, tuple[int, Rotation]] = {}
    in_legs = {leg.joints[0] for leg in legs}
    others = [own for own in branches(character, rest) if own[0] not in in_legs]
    chains = sorted((_arm(character, rest, own) for own in others), key=len, reverse=True)
    shoulders = []

    def add(roles: list[str], chain: list[int], at: int, bones: Array, hinge: Array) -> None:
        frames = limb_frames(bones[0], bones[1], hinge)
        parts.update(zip(roles, zip(chain[at - 1 :], frames, strict=False), strict=True))

    for side, sign, leg in zip(SIDES, (1, -1), legs, strict=True):
        if leg.knee.points_forward:  # A bird's leg follows only the foot.
            at = leg.joints.index(leg.knee.body)
            add([f"{side}_hip", f"{side}_knee"], leg.joints, at, leg.bones, leg.hinge)
        for chain in chains:
            if len(chain) < 2 or sign * (rest[chain[-1], CENTER + 2] - rest[0, JOINT + 2]) < 0:
                continue
            at, bones = _elbow(character, rest, chain)
            if np.linalg.norm(bones, axis=1).min() > LEAST_BONE * leg.height(0):
                hinge = _elbow_hinge(character, rest, chain[at], bones)
                add([f"{side}_shoulder", f"{side}_elbow"], chain, at, bones, hinge)
                shoulders.append(chain[0])
                break
    masses = np.bincount(character.carriers, [body.mass for body in character.bodies])
    for body in range(len(masses)):
        masses[body] *= not in_legs.intersection([body, *character.ancestors(body)])
    chest = _trunk(character, shoulders) if shoulders else int(masses.argmax())
    return parts | {"chest": (chest, Rotation.identity())}


def limbs_of(character: Character) -> Limbs | None:
    """As the default pose shows them. None if it has no legs."""
    pose = default_pose(character)
    rest = posed(character, pose[None]).bodies[0]
    if not (legs := find_legs(character, pose, rest)):
        return None
    pelvis = _trunk(character, [leg.joints[0] for leg in legs])
    parts = {"pelvis": (pelvis, Rotation.identity())}
    parts |= _human_parts(character, rest, legs) if len(legs) == 2 else {}
    bodies = {role: body for role, (body, _) in parts.items()}
    from_rest = {
        role: frame.inv() * Rotation.from_matrix(body_axes(rest[body]))
        for role, (body, frame) in parts.items()
    }
    pairs = ["", *(f"{pair}_" for pair in range(2, len(legs) // 2 + 1))]
    roles = [f"{pair}{side}_ankle" for pair in pairs for side in SIDES]
    feet = []
    for role, (body, point, _, level, _) in zip(roles, (leg.foot for leg in legs), strict=True):
        bodies[role], from_rest[role] = body, Rotation.identity() if level is None else level
        feet.append(rest[body, JOINT:CENTER] + body_axes(rest[body]) @ point)
    hips = rest[[leg.hip for leg in legs], JOINT:CENTER].mean(axis=0)
    return Limbs(
        dict(zip(roles, legs, strict=True)),
        bodies,
        from_rest,
        (hips - rest[pelvis, JOINT:CENTER]) @ body_axes(rest[pelvis]),
        float(np.mean([leg.height(0) for leg in legs])),
        np.array(feet) - hips,
    )


def find_limbs(character: Character) -> Limbs:
    """Of a robot that is to be given a take."""
    if not (limbs := limbs_of(character)):
        raise InputError(
            f"{character.name}: cannot find its legs, so no take can be fitted to it. It must stand with Z up and "
            "X forward on pairs of legs, each with a motor at the hip, one at the knee, and a collision shape "
            "at its end."
        )
    if len(limbs.legs) > 4:
        raise InputError(
            f"{character.name}: stands on {len(limbs.legs)} legs, and takes are fitted only to two or four. "
            "Give it a clip of its own joint angles, as CSV or NPZ."
        )
    return limbs
