"""A reference that plays stored clips."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character, Skeleton
from deepmimic.anim.kinematics import State, empty_state, place_bodies
from deepmimic.anim.library import MotionLibrary, cycle_at, phase_at, sample_clip
from deepmimic.physics.rates import STOCK_PHYSICS, Physics
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel, routine
from deepmimic.util.rotations import about_y, yaw_between
from deepmimic.util.vectors import add, multiply, put, quaternion_at, rotate, vector_at

# A clip this long lets drift build up beyond any that short training episodes meet. So its reference
# is dragged along, within this many metres.
LONG_SECONDS, MAX_DRIFT = 10.0, 0.15


class Playback(NamedTuple):
    """Per environment: a clip and a time in it, turned about Y by `yaw`, then moved by `offset`.

    At a `pace` other than 1 it travels that much faster, half by quicker steps and half by longer ones.
    """

    clip: Array
    time: Array
    yaw: Array
    offset: Array
    pace: Array


@routine
def sample_reference(
    skeleton: Skeleton,
    library: MotionLibrary,
    playback: Playback,
    env: int,
    ahead: float,
    pose: Array,
    velocity: Array,
) -> None:
    """Write one environment's reference, `ahead` seconds from now, in the simulation's world."""
    rate = math.sqrt(playback.pace[env])
    time = playback.time[env] + ahead * rate
    sample_clip(skeleton, library, playback.clip[env], time, pose, velocity)
    if rate != 1:
        for index in range(len(velocity)):
            velocity[index] *= playback.pace[env] if index == 0 or index == 2 else rate
    turn = about_y(playback.yaw[env])
    put(pose, 0, add(rotate(turn, vector_at(pose, 0)), vector_at(playback.offset[env], 0)))
    put(pose, 3, multiply(turn, quaternion_at(pose, 3)))
    put(velocity, 0, rotate(turn, vector_at(velocity, 0)))
    put(velocity, 3, rotate(turn, vector_at(velocity, 3)))


@kernel
def _advance(
    skeleton: Skeleton, library: MotionLibrary, playback: Playback, state: State, phases: Array,
    ids: Array, seconds: float, poses: Array, leeway: Array, move: bool, turn: bool, at_once: bool,
) -> None:  # fmt: skip
    """Advance the clocks. At a new cycle, or `at_once`, anchor the reference to `poses`.

    Otherwise keep it within its clip's `leeway` of them, in metres.
    """
    for env in ids:
        clip, pose, velocity = playback.clip[env], state.pose[env], state.velocity[env]
        cycle = cycle_at(library, clip, playback.time[env])
        playback.time[env] += seconds * math.sqrt(playback.pace[env])
        phases[env] = phase_at(library, clip, playback.time[env])
        sample_reference(skeleton, library, playback, env, 0.0, pose, velocity)
        if at_once or cycle_at(library, clip, playback.time[env]) != cycle:
            x, z = (poses[env, 0], poses[env, 2]) if move else (pose[0], pose[2])
            if turn:
                playback.yaw[env] += yaw_between(
                    quaternion_at(pose, 3), quaternion_at(poses[env], 3)
                )
            elif not at_once:
                playback.yaw[env] += library.turn[clip]
            sample_reference(skeleton, library, playback, env, 0.0, pose, velocity)
            playback.offset[env, 0] += x - pose[0]
            playback.offset[env, 2] += z - pose[2]
            pose[0], pose[2] = x, z
        elif seconds and leeway[clip] < math.inf:
            x, z = poses[env, 0] - pose[0], poses[env, 2] - pose[2]
            share = 1 - leeway[clip] / max(math.hypot(x, z), leeway[clip])
            playback.offset[env, 0] += share * x
            playback.offset[env, 2] += share * z
            pose[0], pose[2] = pose[0] + share * x, pose[2] + share * z


@kernel
def _look_ahead(
    skeleton: Skeleton, library: MotionLibrary, playback: Playback, ground: Array, ids: Array,
    seconds: float, poses: Array, velocities: Array,
) -> None:  # fmt: skip
    for env in ids:
        sample_reference(skeleton, library, playback, env, seconds, poses[env], velocities[env])
        poses[env, 1] += ground[env]


class ClipReference:
    """Implements `Reference` with a batch of clip players."""

    def __init__(
        self,
        character: Character,
        library: MotionLibrary,
        size: int,
        sync_position: bool = True,
        sync_heading: bool = False,
        physics: Physics = STOCK_PHYSICS,
        ground: Ground = FLOOR,
        max_drift: float | None = None,
    ) -> None:
        """`max_drift`, in metres, takes the place of `sync_position`."""
        self.skeleton, self.library, self.rate = (
            character.skeleton,
            library,
            physics.actions_per_second,
        )
        self.time, self.phase = (
            np.zeros(size),
            np.zeros(size),
        )  # The time is in seconds of the clip.
        self.playback = Playback(
            np.zeros(size, np.int64), self.time, np.zeros(size), np.zeros((size, 3)), np.ones(size)
        )
        self.state = empty_state(character, size)
        self._ahead = self.state.pose.copy(), self.state.velocity.copy()
        self._sync, self._ground = (sync_position and not max_drift, sync_heading), ground
        dragged = sync_position & (library.length > LONG_SECONDS)
        self._leeway = np.where(dragged | bool(max_drift), max_drift or MAX_DRIFT, math.inf)

    @property
    def length(self) -> Array:
        """(batch,): seconds of each row's present clip."""
        return self.library.length[self.playback.clip]

    @property
    def loops(self) -> Array:
        """(batch,): whether each row's present clip does."""
        return self.library.loops[self.playback.clip]

    def _update(self, ids: Array, seconds: float, poses: Array, *anchoring: bool) -> None:
        state, clips = self.state, (self.skeleton, self.library, self.playback)
        _advance(*clips, state, self.phase, ids, seconds, poses, self._leeway, *anchoring)
        state.ground[ids] = heights = self._ground.height(poses[ids, 0], poses[ids, 2], ids)
        state.pose[ids, 1] += heights
        place_bodies(self.skeleton, state, ids)

    def start(
        self, ids: Array, clips: Array | int, times: Array | float, yaws: Array | float = 0.0
    ) -> None:
        """Show those clips at `times` seconds, turned by `yaws` radians about +Y."""
        for array, values in zip(self.playback, (clips, times, yaws, 0.0, 1.0), strict=True):
            array[ids] = values
        self._update(ids, 0.0, self.state.pose, False, False, False)

    def ahead(self, ids: Array, seconds: float) -> tuple[Array, Array]:
        clips = self.skeleton, self.library, self.playback
        _look_ahead(*clips, self.state.ground, ids, seconds, *self._ahead)
        return self._ahead

    def anchor(self, ids: Array, poses: Array) -> None:
        self._update(ids, 0.0, poses, True, True, True)

    def slide(self, ids: Array, places: Array) -> None:
        """Take up changes to `playback`, and move the roots over the first three columns of `places`."""
        self._update(ids, 0.0, np.ascontiguousarray(places), True, False, True)

    def advance(self, ids: Array, poses: Array) -> None:
        """Each new cycle forgives the drift of the one before."""
        self._update(ids, 1 / self.rate, poses, *self._sync, False)
