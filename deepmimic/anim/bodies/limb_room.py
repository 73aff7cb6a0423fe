"""Turning limbs out of a body's own shapes, and out of the floor.

Each part stands in as a *rod*: a segment with a radius at each end. A limb gives way by a turn of its
top joint and a bend of its middle one. Both are kept as twice the tangent of half the angle, which
needs no trigonometry.
"""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.layout import (
    ARMS,
    CHEST,
    HEAD,
    LEGS,
    PELVIS,
    THIGH,
    TO_LEFT,
    rest_joints,
)
from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import JOINT, ROTATION, State
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel, routine
from deepmimic.util.smoothing import smoothed
from deepmimic.util.vectors import (
    Quaternion,
    Vector,
    add,
    cross,
    dot,
    inverse,
    multiply,
    put,
    quaternion_at,
    rotate,
    scale,
    subtract,
    vector_at,
)

TRUNK = PELVIS  # Its rod runs from the pelvis to the chest. Any other has its body's index.
RELEASE, BLUR = (
    0.07,
    0.035,
)  # Seconds over which a limb returns, and by which its turns are smoothed.
ROUNDS, LARGEST_STEP = 4, 0.4
LARGEST_TURN, LARGEST_NOD = 1.8, 0.6
# A shoulder may be sunk in a wide trunk. The arm's three rods may stay in it by these shares of that depth.
SINKING = (0.6, 0.1, 0.0)
HAND_REACH = 0.2  # Arm lengths that a hand goes down to the floor.


class Rods(NamedTuple):
    bodies: Array  # (rods, 2): what each end is fixed in.
    points: Array  # (rods, 2, 3), in those bodies' axes.
    radii: Array  # (rods, 2)
    reaches: Array  # (rods,): the radius of a ball around each.


class Limb(NamedTuple):
    top: int  # Its first body, which any others follow.
    parts: int
    parent: int
    pose_index: int  # Of the top joint. The middle one's angle follows its quaternion.
    low: float  # The middle joint's stops.
    high: float
    length: float
    largest_turn: float
    share: float  # Of an overlap that this limb undoes. Two legs take half each.
    pairs: Array  # (pairs, 2): one of its rods, and one that it keeps out of.
    slack: Array  # (pairs,): metres by which they may overlap.


def rods_of(character: Character) -> Rods:
    geometry = character.skeleton.shape_geometry
    middles, halves, radii = (
        geometry[:, :3].copy(),
        geometry[:, 7:10].copy(),
        geometry[:, 10].copy(),
    )
    for *_, foot in LEGS:
        radii[foot] = halves[foot, 2]
        halves[foot] = max(halves[foot, 0] - radii[foot] / 2, 0), 0, 0
    for upper, lower, _ in ARMS:  # Nearer to the shoulder, no turn would help.
        middles[upper], halves[upper] = 0.8 * character.skeleton.offset[lower], 0
    rods = Rods(
        np.arange(len(radii)).repeat(2).reshape(-1, 2),
        np.stack([middles - halves, middles + halves], axis=1),
        radii.repeat(2).reshape(-1, 2),
        np.linalg.norm(halves, axis=1) + radii,
    )
    for column in rods[:3]:
        column[TRUNK, 1] = column[CHEST, 1]
    spine = character.skeleton.offset[CHEST, 1] + abs(middles[CHEST, 1]) + abs(middles[PELVIS, 1])
    rods.reaches[TRUNK] = spine / 2 + rods.radii[TRUNK].max()
    return rods


@kernel
def _place_rods(rods: Rods, bodies: Array, ends: Array) -> None:
    for frame in range(len(bodies)):
        for rod in range(len(rods.bodies)):
            for end in range(2):
                row = bodies[frame, rods.bodies[rod, end]]
                lever = rotate(quaternion_at(row, ROTATION), vector_at(rods.points[rod, end], 0))
                put(ends[frame, rod], 3 * end, add(vector_at(row, JOINT), lever))


class Figure(NamedTuple):
    """A body's rods through a clip."""

    rods: Rods
    ends: Array  # (frames, rods, 6)


def figure_of(rods: Rods, state: State) -> Figure:
    ends = np.empty((len(state.pose), len(rods.bodies), 6))
    _place_rods(rods, state.bodies, ends)
    return Figure(rods, ends)


@inline
def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@routine
def _overlap(
    own: Array, other: Array, own_radius: float, other_radii: Array
) -> tuple[float, Vector, Vector]:
    """Of two rods, by their ends: the depth, the nearest point of the first one's axis, and the way out."""
    start, other_start = vector_at(own, 0), vector_at(other, 0)
    span, other_span = (
        subtract(vector_at(own, 3), start),
        subtract(vector_at(other, 3), other_start),
    )
    apart = subtract(other_start, start)
    square, other_square = dot(span, span) + 1e-12, dot(other_span, other_span) + 1e-12
    shared, along, other_along = dot(span, other_span), dot(span, apart), dot(other_span, apart)
    s = _share(
        (along * other_square - other_along * shared)
        / max(square * other_square - shared * shared, 1e-24)
    )
    t = _share((s * shared - other_along) / other_square)
    s = _share((t * shared + along) / square)
    point = add(start, scale(span, s))
    away = subtract(point, add(other_start, scale(other_span, t)))
    distance = math.sqrt(dot(away, away)) + 1e-9
    radius = other_radii[0] + t * (other_radii[1] - other_radii[0])
    return own_radius + radius - distance, point, scale(away, 1 / distance)


@inline
def _quaternion(turn: Vector) -> Quaternion:
    w = 1 / math.sqrt(1 + dot(turn, turn) / 4)
    return w, turn[0] * w / 2, turn[1] * w / 2, turn[2] * w / 2


@inline
def _no_longer(vector: Vector, most: float) -> Vector:
    square = dot(vector, vector)
    return scale(vector, most / math.sqrt(square)) if square > most * most else vector


@inline
def _pushed(
    step: Quaternion, joints: tuple[Vector, Vector, Vector], bends: bool, point: Vector,
    way: Vector, depth: float, damping: float,
) -> Quaternion:  # fmt: skip
    """`step`, a turn and a bend, with the least more that moves `point` by `depth` along `way`."""
    top, middle, hinge = joints
    by_turn = cross(subtract(point, top), way)
    by_bend = dot(hinge, cross(subtract(point, middle), way)) if bends else 0.0
    left = depth - dot(by_turn, (step[0], step[1], step[2])) - by_bend * step[3]
    gain = max(left, 0.0) / (dot(by_turn, by_turn) + by_bend * by_bend + damping)
    x, y, z = scale(by_turn, gain)
    return step[0] + x, step[1] + y, step[2] + z, step[3] + gain * by_bend


@kernel
def _give_way(
    limb: Limb,
    state: State,
    figure: Figure,
    source: Figure,
    allowance: float,
    touching: Array,
    kept: float,
    moved: Array,
    turns: Array,
) -> None:
    """Improve `turns`, (frames, 4). Each frame's starts as its own, and `kept` times the one before it.

    Rods may overlap by `allowance` times what the `source`'s do. `touching` is (frames,), from 0 to 1
    where the limb's end is to be on the floor, or empty if the floor does not count.
    """
    rods, damping, tolerance = figure.rods, (0.1 * limb.length) ** 2, 0.004 * limb.length
    for frame in range(len(turns)):
        bodies, ends, before = state.bodies[frame], figure.ends[frame], turns[max(frame - 1, 0)]
        carrier = quaternion_at(bodies[limb.parent], ROTATION)
        turn = rotate(carrier, add(vector_at(turns[frame], 0), scale(vector_at(before, 0), kept)))
        bend, second = turns[frame, 3] + kept * before[3], bodies[limb.top + min(limb.parts - 1, 1)]
        top, middle = vector_at(bodies[limb.top], JOINT), vector_at(second, JOINT)
        hinge = rotate(quaternion_at(second, ROTATION), (0.0, 0.0, 1.0))
        angle = state.pose[frame, limb.pose_index + 4]
        for _ in range(ROUNDS if frame else 4 * ROUNDS):
            whole, lower = _quaternion(turn), _quaternion(scale(hinge, bend))
            placed = add(top, rotate(whole, subtract(middle, top)))
            joints, lower = (top, placed, rotate(whole, hinge)), multiply(whole, lower)
            for part in range(limb.parts):
                for at in (0, 3):
                    end = vector_at(ends[limb.top + part], at)
                    if part:
                        put(moved[part], at, add(placed, rotate(lower, subtract(end, middle))))
                    else:
                        put(moved[part], at, add(top, rotate(whole, subtract(end, top))))
            step, worst = (0.0, 0.0, 0.0, 0.0), 0.0
            for pair in range(len(limb.pairs)):
                own, other = limb.pairs[pair, 0], limb.pairs[pair, 1]
                rod, obstacle = moved[own - limb.top], ends[other]
                apart = subtract(
                    add(vector_at(rod, 0), vector_at(rod, 3)),
                    add(vector_at(obstacle, 0), vector_at(obstacle, 3)),
                )
                if dot(apart, apart) > 4 * (rods.reaches[own] + rods.reaches[other]) ** 2:
                    continue
                depth, point, way = _overlap(rod, obstacle, rods.radii[own, 0], rods.radii[other])
                if depth > limb.slack[pair]:
                    theirs, radii = source.ends[frame], source.rods.radii
                    usual = _overlap(theirs[own], theirs[other], radii[own, 0], radii[other])[0]
                    allowed = max(limb.slack[pair], allowance * usual)
                    if limb.share < 1:  # The other limb undoes the rest.
                        first = _overlap(ends[own], obstacle, rods.radii[own, 0], rods.radii[other])
                        allowed += (1 - limb.share) * max(first[0] - allowed, 0.0)
                    worst = max(worst, depth - allowed)
                    step = _pushed(
                        step, joints, own > limb.top, point, way, depth - allowed, damping
                    )
            if len(touching):
                last = limb.parts - 1
                point = vector_at(moved[last], 0)
                gap = point[1] - rods.radii[limb.top + last, 0]
                left = ends[limb.top + last, 1] - rods.radii[limb.top + last, 0]
                left -= touching[frame] * min(left, HAND_REACH * limb.length)
                if touching[frame] and gap > left:
                    worst = max(worst, gap - left)
                    step = _pushed(
                        step, joints, True, point, (0.0, -1.0, 0.0), gap - left, 9 * damping
                    )
                for part in range(limb.parts):
                    point = vector_at(moved[part], 0 if moved[part, 1] < moved[part, 4] else 3)
                    depth = rods.radii[limb.top + part, 0] - point[1]
                    if depth > 0:
                        worst = max(worst, depth)
                        step = _pushed(
                            step, joints, part > 0, point, (0.0, 1.0, 0.0), depth, damping
                        )
            turn = add(turn, _no_longer((step[0], step[1], step[2]), LARGEST_STEP))
            turn = _no_longer(turn, limb.largest_turn)
            bend += min(max(step[3], -LARGEST_STEP), LARGEST_STEP)
            bend = min(max(bend, min(limb.low - angle, 0.0)), max(limb.high - angle, 0.0))
            if worst < 5 * tolerance:  # So small a step lands where it aims.
                break
        put(turns[frame], 0, rotate(inverse(carrier), turn))
        turns[frame, 3] = bend


@kernel
def _apply(limb: Limb, turns: Array, poses: Array) -> None:
    for frame in range(len(poses)):
        pose, at = poses[frame], limb.pose_index
        put(pose, at, multiply(_quaternion(vector_at(turns[frame], 0)), quaternion_at(pose, at)))
        if turns[frame, 3]:
            bent = pose[at + 4] + 2 * math.atan(turns[frame, 3] / 2)
            pose[at + 4] = min(max(bent, limb.low), limb.high)


def _limb(
    character: Character, bodies: tuple[int, ...], pairs: list[tuple[int, int]], **own: float
) -> Limb:
    top, skeleton = bodies[0], character.skeleton
    low, high = character.bodies[top + 1].limits
    bones = [*skeleton.offset[list(bodies[1:])], skeleton.center[bodies[-1]]]
    return Limb(
        top,
        len(bodies),
        int(skeleton.parent[top]),
        int(skeleton.pose_index[top]),
        float(low),
        float(high),
        float(np.linalg.norm(bones, axis=1).sum()),
        own.get("largest_turn", LARGEST_TURN),
        own.get("share", 1.0),
        np.array(pairs, np.int64).reshape(-1, 2),
        np.zeros(len(pairs)),
    )


def legs_of(character: Character) -> list[Limb]:
    near = [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (2, 1), (2, 2)]
    return [
        _limb(character, own, [(own[a], other[b]) for a, b in near], share=0.5)
        for own, other in zip(LEGS, LEGS[::-1], strict=True)
    ]


def neck_of(character: Character) -> Limb:
    return _limb(character, (HEAD,), [], largest_turn=LARGEST_NOD)


def arms_of(character: Character, rods: Rods) -> list[Limb]:
    joints, arms = rest_joints(character), []
    trunk = joints[rods.bodies[TRUNK]] + rods.points[TRUNK]
    for own in ARMS:
        pairs = [(part, other) for other in (TRUNK, HEAD) for part in own]
        pairs += [(part, thigh) for thigh in (THIGH, THIGH + TO_LEFT) for part in own[1:]]
        arms.append(_limb(character, own, pairs))
        gaps = np.linalg.norm(trunk - joints[own[0]], axis=1) - rods.radii[TRUNK]
        arms[-1].slack[:3] = np.multiply(SINKING, max(rods.radii[own[0], 0] - gaps.min(), 0))
    return arms


def make_room(
    limb: Limb,
    state: State,
    figure: Figure,
    source: Figure,
    allowance: float,
    frame_time: float,
    touching: Array | None = None,
) -> None:
    """Turn a limb in `state.pose`, until it is in other parts by at most `allowance` times what the source's is.

    With `touching`, (frames,), it also keeps above Y = 0, and its end is drawn there where that is 1.
    """
    floor = np.zeros(0) if touching is None else np.ascontiguousarray(touching)
    turns, moved = np.zeros((len(state.pose), 4)), np.empty((3, 6))
    kept = math.exp(-frame_time / RELEASE)
    _give_way(limb, state, figure, source, allowance, floor, kept, moved, turns)
    if not turns.any():
        return
    turns = smoothed(turns, BLUR / frame_time)
    if len(floor):  # Smoothing lets it sink a little.
        alone = limb._replace(pairs=limb.pairs[:0])
        _give_way(alone, state, figure, source, allowance, 0 * floor, 0.0, moved, turns)
    _apply(limb, turns, state.pose)
