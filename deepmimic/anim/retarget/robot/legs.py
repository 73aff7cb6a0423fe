"""Finding a robot's legs from its shape alone, in a pose in which it need not stand."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import frame_from
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

FORWARD, UP, RIGHT = np.eye(3)
OFF_CENTRE = 0.02  # The share of the robot's size from which a body is on one side.
# Shares of a leg's length: by how much another's reach may fall short, the least span of a sole,
# and the heights that count as one level.
LEG_SPREAD, LEAST_SOLE, SAME_LEVEL = 0.25, 0.08, 0.005
# In radians: a knee that goes this far past straight may bend either way,
# and one that is bent this far shows its way.
EITHER_WAY, SHOWN_BEND = 0.5, 0.2
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


class Knee(NamedTuple):
    body: int
    straight: float  # Its angle when the leg is longest.
    sign: float  # Which way from there its angle goes as it bends.
    least_bend: float  # What its limits allow, in radians.
    points_forward: bool  # As a human's does.


class Foot(NamedTuple):
    """A flat foot on an ankle, or a paw: a ball, or whatever else ends a leg without one."""

    body: int
    point: Array  # In its own axes: the middle of the sole, or the centre of the paw.
    radius: float  # That point's height when it stands.
    level: Rotation | None  # The body's rotation when flat and facing forward. A paw has none.
    free_axis: Array  # In its own axes: the tilt that no ankle joint gives it, or zeros.


class Leg(NamedTuple):
    """Lengths are in metres."""

    joints: list[int]  # The bodies with motors, from the trunk down.
    hip: int  # Where it swings forward.
    knee: Knee
    foot: Foot
    hinge: Array  # The knee's axis in the world, pointing to the right.
    bones: Array  # (2, 3): from the hip to the knee and on to the ankle or paw, across that axis.
    heel: float  # From there down to the ground.

    def height(self, bend: float) -> float:
        """Of the hip, straight above the foot, with the knee bent by so many radians or its least."""
        thigh, shin = np.linalg.norm(self.bones, axis=1)
        cosine = np.cos(max(bend, self.knee.least_bend))
        return float(np.sqrt(thigh**2 + shin**2 + 2 * thigh * shin * cosine) + self.heel)


def motor_chain(character: Character, end: int) -> list[int]:
    """The bodies with motors on the way from the root to `end`."""
    motors = {character.driven[joint] for joint in character.motors}
    return [own for own in [end, *character.ancestors(end)][::-1] if own in motors]


def branches(character: Character, rest: Array) -> list[list[int]]:
    """Each part of the tree that hangs from a motor and ends on one side only, as its bodies."""
    lines = [{body, *character.ancestors(body)} for body in range(len(character.bodies))]
    ends = set(character.driven).difference(*(lines[own] - {own} for own in character.driven))
    sideways = rest[:, CENTER + 2] - rest[0, JOINT + 2]
    sides = np.sign(sideways) * (np.abs(sideways) > OFF_CENTRE * np.ptp(rest[:, CENTER:ROTATION]))
    found: list[list[int]] = []
    for top in (character.driven[joint] for joint in character.motors):
        below = [body for body, line in enumerate(lines) if top in line]
        own = sides[list(ends.intersection(below))]
        if abs(own.sum()) == len(own) and not any(top in other for other in found):
            found.append(below)
    return found


def bend_of(rest: Array, chain: list[int], end: Array, first: int) -> int:
    """The place in a chain, from `first` on, of the joint whose axis is farthest from both its ends."""
    places, axes = rest[chain, JOINT:CENTER], body_axes(rest[chain])[..., 2]
    gaps = [np.linalg.norm(np.cross(places - own, axes), axis=1) for own in (places[0], end)]
    return first + int(np.minimum(*gaps)[first:].argmax())


class _Outline(NamedTuple):
    """The corners of the shapes that meet the ground, as balls in the world. A sphere has eight in one place."""

    bodies: Array
    points: Array
    radii: Array

    def of(self, bodies: Array | list[int]) -> "_Outline":
        return _Outline(*(column[np.isin(self.bodies, bodies)] for column in self))

    def reaches(self, direction: Array) -> Array:
        return self.points @ direction + self.radii


def _outline(character: Character, rest: Array) -> _Outline:
    owners, geometry = character.shape_arrays(on_ground=True)
    turns = to_rotations(geometry[:, 3:7]).as_matrix()
    own = geometry[:, None, :3] + (_CORNERS * geometry[:, None, 7:10]) @ turns.mT
    points = rest[owners, None, JOINT:CENTER] + own @ body_axes(rest[owners]).mT
    return _Outline(owners.repeat(8), points.reshape(-1, 3), geometry[:, 10].repeat(8))


def _principal_axes(points: Array) -> Array:
    """Rows, the longest first."""
    return np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2]


def _sole(foot: _Outline, along: Array, length: float) -> Array | None:
    """The outward normal of a foot's widest flat side that faces about `along` the leg, if it has one."""
    longest, _, thinnest = _principal_axes(foot.points)
    edges = (foot.points[::8, None] - foot.points.reshape(-1, 8, 3)[:, [1, 2, 4]]).reshape(-1, 3)
    normals = unit(np.array([-UP, thinnest, *edges, along - longest * (longest @ along)]))
    best, most = None, 0.0
    for normal in normals * np.sign(normals @ along)[:, None]:
        reaches = foot.reaches(normal)
        touching = foot.points[reaches > reaches.max() - SAME_LEVEL * length]
        long, wide, _ = np.ptp(touching @ _principal_axes(touching.repeat(3, 0)).T, axis=0) / length
        # The normals are in order of preference, so a later one must be clearly better.
        score = long * (wide + SAME_LEVEL) * (normal @ along)
        if normal @ along > 0.5 and long > LEAST_SOLE and score > 1.1 * most:
            best, most = normal, score
    return best


def _flat_foot(
    character: Character, rest: Array, outline: _Outline, ankles: list[int], hip: int, hinge: Array
) -> tuple[Foot, float] | None:
    """And the height of its joint. It is the first body below the knee that reaches the ground, and not a toe."""
    leg = rest[ankles[0], JOINT:CENTER] - rest[hip, JOINT:CENTER]
    along, length = unit(leg), float(np.linalg.norm(leg))
    parts = [outline.of(np.flatnonzero(np.equal(character.carriers, body))) for body in ankles]
    reaches = np.array([part.reaches(along).max(initial=-np.inf) for part in parts])
    at = int(np.argmax(reaches >= reaches.max() - 4 * SAME_LEVEL * length))
    if not len(parts[at].points) or (down := _sole(parts[at], along, length)) is None:
        return None
    body, part = ankles[at], parts[at]
    axes, floor = body_axes(rest[body]), part.reaches(down).max()
    # Shapes higher up, such as the ankle's housing, are no part of the sole.
    lows = part.reaches(down).reshape(-1, 8).max(axis=1) > floor - 4 * SAME_LEVEL * length
    middle = part.points[lows.repeat(8)].mean(axis=0)
    point = middle + down * (floor - middle @ down) - rest[body, JOINT:CENTER]
    frame = frame_from(-down, hinge)
    joints, forward = body_axes(rest[ankles[: at + 1]])[..., 2], frame.apply(FORWARD)
    rolls = np.abs(joints @ forward).max() > 0.5
    level = frame.inv() * Rotation.from_matrix(axes)
    return Foot(body, point @ axes, 0.0, level, forward @ axes * (not rolls)), float(point @ down)


def _paw(rest: Array, outline: _Outline, joints: list[int]) -> tuple[Foot, Array]:
    """And its centre in the world. It is the part of the leg that is farthest from the last joint."""
    last = rest[joints[-1], JOINT:CENTER]
    reaches = np.linalg.norm(outline.points - last, axis=1) + outline.radii
    ends = reaches > 0.95 * reaches.max()
    centre = outline.points[ends].mean(axis=0)
    point = (centre - last) @ body_axes(rest[joints[-1]])
    return Foot(joints[-1], point, float(outline.radii[ends].max()), None, np.zeros(3)), centre


def _knee(
    character: Character, pose: Array, body: int, turn: float, bend: float, forward: bool
) -> Knee:
    """`turn` is 1 if its axis points to the right, or else -1. `bend` is its angle from straight, about the right.

    Where neither the limits nor the pose show its way, it points `forward` or not.
    """
    straight = pose[character.skeleton.pose_index[body]] - turn * bend
    low, high = np.subtract(character.bodies[body].limits, straight)
    if min(-low, high) < EITHER_WAY:
        sign = np.sign(low + high) or 1.0
    elif abs(bend) > SHOWN_BEND:
        sign = turn * np.sign(bend)
    else:
        sign = -turn if forward else turn
    least = max(low if sign > 0 else -high, 0.0)
    return Knee(body, float(straight), float(sign), float(least), bool(sign * turn < 0))


def _leg(
    character: Character, pose: Array, rest: Array, outline: _Outline, joints: list[int], of: int
) -> Leg:
    """One `of` so many legs."""
    last = outline.of([own for own in outline.bodies if joints[-1] in motor_chain(character, own)])
    foot, end = _paw(rest, last, joints)
    at = bend_of(rest, joints, end, 1)
    axes = body_axes(rest[joints])[..., 2]
    hip, knee = joints[int(np.abs(axes[:at] @ axes[at]).argmax())], joints[at]
    turn, heel = np.sign(axes[at] @ RIGHT) or 1.0, foot.radius
    hinge, ankles = turn * axes[at], joints[at + 1 :]
    if ankles and (flat := _flat_foot(character, rest, outline, ankles, hip, hinge)):
        (foot, heel), end = flat, rest[flat[0].body, JOINT:CENTER]
    bones = np.diff([rest[hip, JOINT:CENTER], rest[knee, JOINT:CENTER], end], axis=0)
    bones -= np.outer(bones @ hinge, hinge)
    bend = np.arctan2(np.cross(*bones) @ hinge, bones[0] @ bones[1])
    bent = _knee(character, pose, knee, turn, bend, forward=of == 2)
    return Leg(joints, hip, bent, foot, hinge, bones, heel)


def find_legs(character: Character, pose: Array, rest: Array) -> list[Leg]:
    """In pairs from front to back, the right one first. `rest` is `State.bodies` for the upright `pose`.

    Legs are the limbs of two motors or more that could reach lowest. There are none unless they pair up.
    """
    outline, limbs = _outline(character, rest), []
    for bodies in branches(character, rest):
        own = outline.of(bodies)
        if not len(own.points):
            continue
        top = rest[bodies[0], JOINT:CENTER]
        tip = (np.linalg.norm(own.points - top, axis=1) + own.radii).argmax()
        joints = [body for body in motor_chain(character, own.bodies[tip]) if body in bodies]
        path = np.diff([*rest[joints, JOINT:CENTER], own.points[tip]], axis=0)
        length = np.linalg.norm(path, axis=1).sum()
        # Arms hang from far above the root, and fingers may point up from it.
        if len(joints) > 1 and max(top[1], own.points[tip, 1]) - rest[0, JOINT + 1] < length / 2:
            limbs.append((top[1] - length, length, joints))
    if not limbs:
        return []
    lowest, length, _ = min(limbs)
    chains = [joints for reach, _, joints in limbs if reach < lowest + LEG_SPREAD * length]
    chains.sort(key=lambda joints: -rest[joints[0], JOINT])
    right = [joints for joints in chains if rest[joints[-1], CENTER + 2] > rest[0, JOINT + 2]]
    if 2 * len(right) != len(chains):
        return []
    pairs = zip(right, (joints for joints in chains if joints not in right), strict=True)
    return [_leg(character, pose, rest, outline, own, len(chains)) for two in pairs for own in two]
