"""Where the feet of a clip land."""

import numpy as np

from deepmimic.anim.bodies.layout import LEGS, has_humanoid_layout
from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import SUPPORT_HEIGHT, SUPPORT_SPEED, rest_heights, stretches
from deepmimic.anim.kinematics import CENTER, clearances, posed
from deepmimic.anim.library import MotionLibrary
from deepmimic.anim.stance import stands
from deepmimic.util.arrays import Array

LEAST_STEP = 0.15  # Metres. A foot that lands nearer to where it stood has only rocked.


def feet_of(character: Character) -> Array:
    """The ids of the end effectors that are in the lowest quarter of the zero pose."""
    if has_humanoid_layout(character):  # A cartoon's hands may hang as low.
        return np.array([foot for *_, foot in LEGS])
    heights = rest_heights(character)
    solid = heights[np.isfinite(heights)]
    ends = character.skeleton.end_effectors
    return ends[heights[ends] <= solid.min() + np.ptp(solid) / 4]


def _landings(places: Array, standing: Array) -> Array:
    """(frames, 2): for each frame, the middle of the next stance. After the last, the foot's own place."""
    landings, done, last = places.copy(), 0, np.full(2, np.inf)
    for stance in stretches(standing):
        middle = places[stance].mean(axis=0)
        if np.linalg.norm(middle - last) > LEAST_STEP:
            landings[done : stance.start], done, last = middle, stance.start, middle
    return landings


def next_footfalls(character: Character, library: MotionLibrary, feet: Array) -> Array:
    """(frames, feet, 2): X and Z from each frame's root to where each foot lands next, in the clip's axes."""
    tables = []
    for clip, loops in enumerate(library.loops):
        frames = slice(library.first_frame[clip], library.first_frame[clip + 1])
        count, cycles = frames.stop - frames.start, 3 if loops else 1
        poses = np.tile(library.poses[frames], (cycles, 1))
        times = np.tile(library.times[frames], cycles)
        cycle = np.arange(len(poses)) // count
        poses[:, :3] += np.outer(cycle, library.stride[clip])
        # A cycle's last frame is the next one's first, so they are set a little apart.
        times += cycle * (library.length[clip] + times[1])
        state = posed(character, poses)
        heights = clearances(character.skeleton, state, np.arange(len(poses)))[:, feet]
        places = state.bodies[:, :, CENTER : CENTER + 3 : 2]
        speeds = np.linalg.norm(np.gradient(places, times, axis=0), axis=2)
        low, slow = heights.min(axis=0) + SUPPORT_HEIGHT, SUPPORT_SPEED + 0.3 * speeds[:, :1]
        standing = stands(heights, speeds[:, feet], low, slow)
        table = np.zeros((len(poses), len(feet), 2))
        for column, foot in enumerate(feet):
            table[:, column] = _landings(places[:, foot], standing[:, column]) - poses[:, 0:3:2]
        tables.append(table[:count])
    return np.concatenate(tables)
