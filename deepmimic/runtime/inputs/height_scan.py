"""The heights that a policy sees. A released name never changes its meaning: policies depend on it."""

import math
from dataclasses import replace

import numpy as np

from deepmimic.anim.bodies.layout import body_size, has_humanoid_layout
from deepmimic.anim.character import Character
from deepmimic.anim.editing import body_twins
from deepmimic.anim.footfalls import feet_of, next_footfalls
from deepmimic.anim.kinematics import CENTER, State
from deepmimic.anim.library import MotionLibrary
from deepmimic.interfaces.spaces import FROZEN, ObservationSpace
from deepmimic.physics.terrain.ground import Ground
from deepmimic.runtime.layout import InputRun, each, joined, width
from deepmimic.runtime.references.clip_reference import ClipReference, Playback
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.errors import InputError
from deepmimic.util.rotations import about_y, heading
from deepmimic.util.vectors import quaternion_at, rotate, vector_at

NEAR, FOOTFALLS, STEPS = HEIGHT_SCANS = "near-v1", "footfalls-v1", "steps-v1"
LOWEST, HIGHEST, UNIT = -0.5, 1.0, 0.2  # Metres. Inputs are clipped heights, in units of the last.


def _grid(ahead: Array | list[float], aside: Array | list[float]) -> Array:
    """(points, 2): metres forward and to the right."""
    return np.array([(x, z) for x in ahead for z in aside], float)


_SIDES = _grid([0.3, 0.7, 1.1, 1.5], [-0.6, -0.3, 0.3, 0.6])
AROUND_ROOT = np.vstack([_grid(np.linspace(-0.3, 3, 23), [0]), _SIDES])
AROUND_FOOT = _grid(np.linspace(-0.15, 0.55, 8), [0])
AROUND_FOOTFALL = np.vstack(
    [
        _grid(np.linspace(-0.48, 0.48, 17), [0]),
        _grid([0], [-0.4, -0.3, -0.2, -0.1, 0.1, 0.2, 0.3, 0.4]),
    ]
)
# Those of `steps-v1`, for a body of the stock size.
STEPS_AT_ROOT = np.vstack([_grid([-0.6, 0.5, 0.8, 1.1, 1.5], [0]), _grid([0.4], [-0.5, 0.5])])
STEPS_AT_FOOT = np.vstack(
    [
        _grid([-0.3, -0.15, -0.05, 0.04, 0.11, 0.18, 0.25, 0.33, 0.42, 0.52, 0.65], [0]),
        _grid([0.05], [-0.2, 0.2]),
    ]
)


def _flipped(pattern: Array) -> Array:
    """For each point, the number of the one on the other side."""
    return np.abs(pattern[:, None] - pattern * [1, -1]).sum(axis=2).argmin(axis=1)


@inline
def _spread(
    pattern: Array, x: float, z: float, base: float, angle: float, points: Array, at: int
) -> int:
    """Write X, Z and the height that counts as 0 into the columns of `points` from `at` on."""
    cosine, sine = math.cos(angle), math.sin(angle)
    for index in range(len(pattern)):
        ahead, aside = pattern[index, 0], pattern[index, 1]
        points[0, at + index] = x + ahead * cosine + aside * sine
        points[1, at + index] = z - ahead * sine + aside * cosine
        points[2, at + index] = base
    return at + len(pattern)


@kernel
def _near(
    state: State, feet: Array, at_root: Array, at_foot: Array, from_feet: bool, ids: Array,
    points: Array,
) -> None:  # fmt: skip
    for row, env in enumerate(ids):
        pose, angle = state.pose[env], heading(quaternion_at(state.pose[env], 3))
        at = _spread(at_root, pose[0], pose[2], state.ground[env], angle, points[:, row], 0)
        for foot in feet:
            x, y, z = vector_at(state.bodies[env, foot], CENTER)
            base = y if from_feet else state.ground[env]
            at = _spread(at_foot, x, z, base, angle, points[:, row], at)


@kernel
def _at_footfalls(
    state: State, library: MotionLibrary, playback: Playback, phases: Array, footfalls: Array,
    ids: Array, points: Array,
) -> None:  # fmt: skip
    for row, env in enumerate(ids):
        clip, at = playback.clip[env], points.shape[2] - footfalls.shape[1] * len(AROUND_FOOTFALL)
        first, time = library.first_frame[clip], phases[env] * library.length[clip]
        times = library.times[first : library.first_frame[clip + 1]]
        frame = first + max(np.searchsorted(times, time) - 1, 0)
        late, stretch = time - library.times[frame], math.sqrt(playback.pace[env])
        # The added 0.1 m makes a clip that stays in place count as travelling along +X.
        angle = playback.yaw[env] + math.atan2(
            -library.stride[clip, 2], library.stride[clip, 0] + 0.1
        )
        for foot in range(footfalls.shape[1]):
            x = stretch * (footfalls[frame, foot, 0] - late * library.velocities[frame, 0])
            z = stretch * (footfalls[frame, foot, 1] - late * library.velocities[frame, 2])
            x, _, z = rotate(about_y(playback.yaw[env]), (x, 0.0, z))
            x, z = x + state.pose[env, 0], z + state.pose[env, 2]
            at = _spread(AROUND_FOOTFALL, x, z, state.ground[env], angle, points[:, row], at)


@kernel
def _write(heights: Array, bases: Array, size: float, ids: Array, out: Array, start: int) -> None:
    for row, env in enumerate(ids):
        for at in range(heights.shape[1]):
            height = (heights[row, at] - bases[row, at]) / size
            out[env, start + at] = min(max(height, LOWEST), HIGHEST) / UNIT


class HeightScan:
    """Heights around the root and each foot. `footfalls-v1` adds where each foot is to land next in the clips.

    The last make one rule serve at every phase, which a map around the root would have to learn for each.
    `steps-v1` goes with the body's size, and counts all from the level under the root, so a plane gives zeros.
    """

    def __init__(
        self, name: str, character: Character, ground: Ground, clips: ClipReference | None = None
    ) -> None:
        self._character, self._ground, self._feet = character, ground, feet_of(character)
        self._clips, self.from_feet = clips if name == FOOTFALLS else None, name != STEPS
        self._size, self._patterns = 1.0, (AROUND_ROOT, AROUND_FOOT)
        if name == STEPS:
            self._size = body_size(character) if has_humanoid_layout(character) else 1.0
            # Short legs have long feet, and meet the same stairs.
            spread = max(self._size, self._size**0.5)
            self._patterns = spread * STEPS_AT_ROOT, spread * STEPS_AT_FOOT
        feet, (at_root, at_foot) = len(self._feet), self._patterns
        self.layout = joined(
            self._run("heights_at_root", at_root, "heading"),
            each(
                feet,
                self._run(
                    "heights_at_foot" if self.from_feet else "steps_at_foot", at_foot, "heading"
                ),
            ),
            each(feet, self._run("heights_at_footfall", AROUND_FOOTFALL, "travel"))
            if self._clips
            else [],
        )
        self.size = width(self.layout)
        if self._clips:
            self._footfalls = next_footfalls(character, self._clips.library, self._feet)

    def _run(self, name: str, pattern: Array, axes: str) -> InputRun:
        heights = (self._size * height for height in (LOWEST, HIGHEST, UNIT))
        return InputRun(name, len(pattern), axes, (*heights, *pattern.ravel().tolist()))

    def arrays(self) -> dict[str, Array]:
        """What it has worked out from the character and the clips."""
        return {"feet": self._feet} | ({"footfalls": self._footfalls} if self._clips else {})

    def extend(self, space: ObservationSpace) -> ObservationSpace:
        # Frozen, since the curriculum keeps changing their statistics.
        return replace(space.extended(self.size, FROZEN), scan_size=self.size)

    def mirrored_order(self) -> Array | None:
        """The column that each one reads in a mirror, or None for a lopsided character."""
        try:
            twins = np.take(body_twins(self._character), self._feet)
        except InputError:
            return None
        feet, order = np.searchsorted(self._feet, twins), [_flipped(self._patterns[0])]
        for pattern in (self._patterns[1], AROUND_FOOTFALL) if self._clips else self._patterns[1:]:
            first = sum(map(len, order))
            order += [first + foot * len(pattern) + _flipped(pattern) for foot in feet]
        return np.concatenate(order)

    def observe(self, state: State, ids: Array, out: Array, start: int) -> None:
        """Write its columns of rows `ids` of `out`."""
        points = np.empty((3, len(ids), self.size))
        _near(state, self._feet, *self._patterns, self.from_feet, ids, points)
        if clips := self._clips:
            _at_footfalls(
                state, clips.library, clips.playback, clips.phase, self._footfalls, ids, points
            )
        heights = self._ground.height(points[0], points[1], ids)
        _write(heights, points[2], self._size, ids, out, start)
