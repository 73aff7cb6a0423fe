"""All that a robot's policy takes from its clip, as rows over time.

Training interpolates the rows and an export embeds them, so the two cannot differ.
"""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import JOINT
from deepmimic.anim.library import MotionLibrary, cycle_at
from deepmimic.anim.robot_speeds import target_leads
from deepmimic.physics.rates import Physics
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.smoothing import blurred

LOOK_AHEAD = (0.0, 0.1, 0.3)  # Seconds.
HARMONICS = 6
# Seconds: of the blurs on velocities and on targets, and of the rows that they need at each end.
SPEED_BLUR, TARGET_BLUR, MARGIN = 0.02, 0.04, 0.2


class ClipTables(NamedTuple):
    """A row for each action of each clip, and one more after its end."""

    first_row: Array  # Per clip, and one more.
    rate: float
    expected: Array  # What the root's velocity sensors and the joints' encoders read on the clip.
    features: Array  # What the policy is told of the clip.
    targets: Array  # For the motors, under a zero action.


def row_times(library: MotionLibrary, clip: int, rate: int) -> tuple[Array, Array]:
    """A time for each action from before a clip until after it, and the places of its rows among them."""
    count, margin = math.ceil(library.length[clip] * rate - 1e-6) + 2, round(MARGIN * rate)
    steps = np.arange(-margin, count + margin + round(max(LOOK_AHEAD) * rate))
    return steps / rate if library.loops[clip] else np.maximum(steps / rate, 0), margin + np.arange(
        count
    )


def _clip_rows(
    character: Character, library: MotionLibrary, clip: int, rate: int
) -> tuple[Array, Array, Array]:
    times, now = row_times(library, clip, rate)
    reference = ClipReference(character, library, len(times))
    velocities = []
    for shift in (-0.25, 0.25, 0.0):  # A clip's velocity jumps at its frames.
        reference.start(np.arange(len(times)), clip, times + shift / rate * (times != 0))
        pose, velocity, bodies, _ = reference.state
        axes = body_axes(bodies[:, 0])
        velocities.append(
            np.c_[(velocity[:, :6].reshape(-1, 2, 3) @ axes).reshape(-1, 6), velocity[:, 6:]]
        )
    speeds = blurred((velocities[0] + velocities[1]) / 2, SPEED_BLUR * rate)
    heights = bodies[:, [0, *character.skeleton.end_effectors], JOINT + 1]
    outline = np.c_[heights, axes[:, 1], speeds[:, :6]]
    angles = 2 * math.pi * np.outer(reference.phase[now], np.arange(1, HARMONICS + 1))
    ahead = [outline[now + round(seconds * rate)] for seconds in LOOK_AHEAD]
    joints = np.c_[pose[now, 7:], speeds[now, 6:]]
    targets = blurred(
        pose[:, 7:] + target_leads(character, rate) * speeds[:, 6:], TARGET_BLUR * rate
    )
    features = np.column_stack([joints, *ahead, np.sin(angles), np.cos(angles)])
    return np.c_[speeds[now, :6], joints], features, targets[now]


def build_tables(character: Character, library: MotionLibrary, physics: Physics) -> ClipTables:
    rate = physics.actions_per_second
    clips = [_clip_rows(character, library, clip, rate) for clip in range(len(library.length))]
    expected, features, targets = (
        np.concatenate(rows, dtype=np.float32) for rows in zip(*clips, strict=True)
    )
    first_row = np.cumsum([0, *(len(rows[0]) for rows in clips)])
    return ClipTables(first_row, float(rate), expected, features, targets)


@inline
def _row_at(
    tables: ClipTables, library: MotionLibrary, clip: int, time: float
) -> tuple[int, float]:
    steps = (time - cycle_at(library, clip, time) * library.length[clip]) * tables.rate
    first, last = tables.first_row[clip], tables.first_row[clip + 1] - 2
    row = min(first + int(max(steps, 0.0)), last)
    return row, min(first + steps - row, 1.0)


@kernel
def look_up(
    tables: ClipTables, library: MotionLibrary, table: Array, clips: Array, times: Array,
    ids: Array, out: Array, start: int,
) -> None:  # fmt: skip
    """Write one of the tables' rows at those times into `out`, float32, from column `start` on."""
    for env in ids:
        row, share = _row_at(tables, library, clips[env], times[env])
        before, after, values, blend = (
            table[row],
            table[row + 1],
            out[env, start:],
            np.float32(share),
        )
        for column in range(len(before)):
            values[column] = before[column] + blend * (after[column] - before[column])


@kernel
def nearest_rows(
    tables: ClipTables, library: MotionLibrary, clips: Array, times: Array, ids: Array, rows: Array
) -> None:
    """Write one into `rows` for each of `ids`, for tables that are too large to interpolate."""
    for at, env in enumerate(ids):
        row, share = _row_at(tables, library, clips[env], times[env])
        rows[at] = row + (share > 0.5)
