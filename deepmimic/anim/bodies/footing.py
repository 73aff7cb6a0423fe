"""Keeping a body's feet where those of a clip's own body stand, with feet and legs of other measures."""

import math

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.kinematics import JOINT, ROTATION, State
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.rotations import about_z
from deepmimic.util.smoothing import smoothed
from deepmimic.util.vectors import (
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

# Seconds over which a foot returns to where the joints' angles would put it: standing, and in the air.
HOLD, RETURN = 5.0, 0.07
FLAT = 0.06  # The sine of a tilt at which a sole is well on its edge.
KNEE_BLUR = 0.025  # Seconds.


@inline
def _bearing(box: Array, up: Vector) -> Vector:
    """The point of a box that bears on the floor. It is the middle of a face that is flat."""
    x = box[0] - box[7] * up[0] / math.sqrt(up[0] ** 2 + FLAT**2)
    y = box[1] - box[8] * up[1] / math.sqrt(up[1] ** 2 + FLAT**2)
    return x, y, box[2] - box[9] * up[2] / math.sqrt(up[2] ** 2 + FLAT**2)


@kernel
def _steady(
    own: Array, source: Array, box: Array, source_box: Array, size: float, planted: Array,
    frame_time: float, links: Array, shifts: Array,
) -> None:  # fmt: skip
    """`own` and `source` are a foot's rows in each frame, and turn alike.

    The shifts are least, and change least, while they undo what a planted foot slips more than the source's.
    That is a tridiagonal system, which one sweep each way solves.
    """
    free, held = (RETURN / frame_time) ** 2, (HOLD / frame_time) ** 2
    diagonal, right = 1.0, (0.0, 0.0, 0.0)
    for frame in range(len(own) - 1):
        first, second = (
            quaternion_at(source[frame], ROTATION),
            quaternion_at(source[frame + 1], ROTATION),
        )
        grip, slip = held * min(planted[frame], planted[frame + 1]) ** 6, (0.0, 0.0, 0.0)
        if grip:
            up = (0.0, 0.5, 0.0)
            up = add(rotate(inverse(first), up), rotate(inverse(second), up))
            point = subtract(_bearing(box, up), scale(_bearing(source_box, up), size))
            move = subtract(vector_at(own[frame + 1], JOINT), vector_at(own[frame], JOINT))
            usual = subtract(vector_at(source[frame + 1], JOINT), vector_at(source[frame], JOINT))
            roll = subtract(rotate(second, point), rotate(first, point))
            slip = scale(add(subtract(move, scale(usual, size)), roll), grip)
        link = free + grip
        links[frame] = link / (diagonal + link)
        own_part = scale(add(right, slip), 1 / (diagonal + link))
        put(shifts[frame], 0, own_part)
        diagonal, right = 1 + link * (1 - links[frame]), subtract(scale(own_part, link), slip)
    put(shifts[-1], 0, scale(right, 1 / diagonal))
    for frame in range(len(own) - 2, -1, -1):
        later = scale(vector_at(shifts[frame + 1], 0), links[frame])
        put(shifts[frame], 0, add(vector_at(shifts[frame], 0), later))


def steadying_shifts(
    characters: tuple[Character, Character],
    states: tuple[State, State],
    foot: int,
    size: float,
    planted: Array,
    frame_time: float,
) -> Array:
    """(frames, 3): what to add to an ankle's path along the floor. The body comes before its source."""
    shifts, links = np.empty((len(planted), 3)), np.empty(len(planted))
    own, source = (state.bodies[:, foot] for state in states)
    box, source_box = (character.skeleton.shape_geometry[foot] for character in characters)
    _steady(own, source, box, source_box, size, planted, frame_time, links, shifts)
    shifts[:, 1] = 0
    return shifts


@kernel
def _aim(
    at: int, thigh: float, shin: float, hips: Array, pelvis: Array, goals: Array, feet: Array,
    poses: Array,
) -> None:  # fmt: skip
    """Turn a hip by the least that points its leg at the goal, and give the foot its rotation in `feet`."""
    for frame in range(len(poses)):
        pose, carrier = poses[frame], quaternion_at(pelvis[frame], ROTATION)
        hip, knee = quaternion_at(pose, at), about_z(pose[at + 4])
        now = rotate(hip, add((0.0, -thigh, 0.0), rotate(knee, (0.0, -shin, 0.0))))
        wanted = subtract(vector_at(goals[frame], 0), vector_at(hips[frame], 0))
        wanted = rotate(inverse(carrier), wanted)
        axis = cross(now, wanted)
        w = math.sqrt(dot(now, now) * dot(wanted, wanted)) + dot(now, wanted) + 1e-12
        norm = 1 / math.sqrt(w * w + dot(axis, axis))
        hip = multiply((w * norm, axis[0] * norm, axis[1] * norm, axis[2] * norm), hip)
        above = multiply(multiply(carrier, hip), knee)
        put(pose, at, hip)
        put(pose, at + 5, multiply(inverse(above), quaternion_at(feet[frame], ROTATION)))


def reach(
    character: Character,
    state: State,
    top: int,
    hips: Array,
    goals: Array,
    feet: Array,
    frame_time: float,
) -> None:
    """Bend the leg that starts at body `top` in `state.pose`, from (frames, 3) `hips` to `goals`.

    `feet` are rows of bodies, whose rotation the foot takes.
    """
    at = int(character.skeleton.pose_index[top])
    thigh, shin = np.linalg.norm(character.skeleton.offset[top + 1 : top + 3], axis=1)
    spans = goals - hips
    cosines = (np.einsum("ij,ij->i", spans, spans) - thigh**2 - shin**2) / (2 * thigh * shin)
    knees = state.pose[:, at + 4]
    # Near a straight leg a millimetre is degrees at the knee, which would snap.
    change = -np.arccos(cosines.clip(np.minimum(np.cos(knees), -0.9), 1)) - knees
    blur = np.interp(knees + change, (-0.8, -0.3), (0, 1))
    knees += change + blur * (smoothed(change, KNEE_BLUR / frame_time) - change)
    np.clip(knees, *character.bodies[top + 1].limits, out=knees)
    _aim(at, thigh, shin, hips, state.bodies[:, 0], goals, feet, state.pose)
