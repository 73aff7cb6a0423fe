"""How a clip slides over the floor, and the travel that a treadmill took out of it."""

import itertools

import numpy as np
import scipy

from deepmimic.anim.character import ORIGIN, Character
from deepmimic.anim.kinematics import JOINT, ROTATION, State, clearances, posed
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.smoothing import interpolated

TOUCHING = 0.025  # Metres above the floor.
STRIDE_SECONDS = 1.0  # The span over which a slide is judged, so that a scuff or a landing is none.


def slip(character: Character, state: State, body: int) -> Array:
    """(frames, 3): the metres that a body's lowest point moves along the ground since the frame before."""
    rows, shapes = state.bodies[:, body], character.bodies[body].shapes
    corners = np.array(
        [
            shape.position
            + to_rotations(shape.rotation).apply(np.multiply(signs, shape.half_extents))
            for shape in shapes
            for signs in itertools.product((-1, 1), repeat=3)
        ]
        or [ORIGIN]
    )
    rotations = to_rotations(rows[:, ROTATION : ROTATION + 4])
    turns = rotations.as_matrix()
    points = rows[:, None, JOINT : JOINT + 3] + np.einsum("fij,cj->fci", turns, corners)
    # Corners that are nearly as low count too, or the choice would flicker on a flat foot.
    weights = np.exp((points[..., 1].min(axis=1, keepdims=True) - points[..., 1]) / 0.005)
    moves = np.diff(points, axis=0, prepend=points[:1]) * [1, 0, 1]
    # A round shape that rolls moves along, but its lowest point does not.
    radius = max((shape.radius for shape in shapes), default=0.0)
    rolls = np.cross((rotations[1:] * rotations[:-1].inv()).as_rotvec(), [0, radius, 0])
    moves[1:] -= rolls[:, None]
    return np.einsum("fc,fci->fi", weights / weights.sum(axis=1, keepdims=True), moves)


def slide_velocities(character: Character, times: Array, poses: Array) -> Array:
    """(poses, 3), in m/s: how fast a floor at Y = 0 would have to move for the feet not to slide on it."""
    state = posed(character, poses)
    heights = clearances(character.skeleton, state, np.arange(len(poses)))
    touching = np.maximum(heights[1:], heights[:-1]) < TOUCHING
    if touching.any(axis=1).sum() < 3:  # A keyed run may touch down for one frame at a time.
        touching = np.minimum(heights[1:], heights[:-1]) < TOUCHING
    bodies, standing = np.flatnonzero(touching.any(axis=0)), np.flatnonzero(touching.any(axis=1))
    if len(standing) < 3:
        return np.zeros((len(poses), 3))
    moves = np.stack([slip(character, state, body)[1:] for body in bodies.tolist()], axis=1)
    moves /= np.diff(times)[:, None, None]
    # A foot that is landing or lifting says less than one in mid-stance. Of two such, the slower counts.
    reach = 2 * max(round(0.1 * len(times) / times[-1]), 1) + 1
    settled = scipy.ndimage.uniform_filter1d(heights[1:, bodies].clip(0, TOUCHING), reach, axis=0)
    costs = np.linalg.norm(moves, axis=2) + 10 * settled / TOUCHING
    chosen = np.where(touching[:, bodies], costs, np.inf).argmin(axis=1)
    moves = moves[standing, chosen[standing]]
    span = min(round(STRIDE_SECONDS * len(standing) / times[-1]), len(standing)) | 1
    usual = scipy.ndimage.median_filter(moves, (span, 1), mode="reflect")
    # The mean is the distance, but a foot that lands or lifts is to add little to it.
    leeway = 0.5 * np.linalg.norm(usual, axis=1, keepdims=True)
    moves = scipy.ndimage.uniform_filter1d(
        moves.clip(usual - leeway, usual + leeway), span // 2 + 1, axis=0
    )
    return interpolated(times, times[standing + 1], moves)


def lost_travel(character: Character, times: Array, poses: Array) -> Array:
    """(poses, 3): the metres to add to the root's position, for its standing feet to stay in place."""
    velocities = slide_velocities(character, times, poses)
    return -scipy.integrate.cumulative_trapezoid(velocities, times, axis=0, initial=0)
