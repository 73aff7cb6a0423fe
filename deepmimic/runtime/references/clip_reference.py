"""A reference that plays stored clips."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character, Skeleton
from deepmimic.anim.kinematics import empty_state, place_bodies
from deepmimic.anim.library import (
    MotionLibrary,
    cycle_at,
    frame_at,
    phase_at,
    sample_clip,
    travel_at,
)
from deepmimic.anim.pose_changes import moved_root
from deepmimic.physics.rates import STOCK_PHYSICS, Physics
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel, routine
from deepmimic.util.rotations import about_y, yaw_between
from deepmimic.util.vectors import (
    Quaternion,
    Vector,
    add,
    multiply,
    put,
    quaternion_at,
    rotate,
    vector_at,
)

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


@inline
def time_ahead(playback: Playback, env: int, seconds: float) -> float:
    """The clip's own time, that many seconds from now."""
    return playback.time[env] + seconds * math.sqrt(playback.pace[env])


@inline
def carry(pose: Array, velocity: Array, yaw: float, offset: Vector, pace: float) -> None:
    """Bring a state from its clip's world into the simulation's."""
    rate, turn = math.sqrt(pace), about_y(yaw)
    for index in range(len(velocity)):
        velocity[index] *= pace if index == 0 or index == 2 else rate
    put(pose, 0, add(rotate(turn, vector_at(pose, 0)), offset))
    put(pose, 3, multiply(turn, quaternion_at(pose, 3)))
    put(velocity, 0, rotate(turn, vector_at(velocity, 0)))
    put(velocity, 3, rotate(turn, vector_at(velocity, 3)))


@routine
def _root_now(library: MotionLibrary, playback: Playback, env: int) -> tuple[Vector, Quaternion]:
    """In the simulation's world."""
    clip, time, turn = playback.clip[env], playback.time[env], about_y(playback.yaw[env])
    frame, elapsed = frame_at(library, clip, time)
    position, rotation = moved_root(library.poses[frame], library.velocities[frame], elapsed)
    position = rotate(turn, add(position, travel_at(library, clip, time)))
    return add(position, vector_at(playback.offset[env], 0)), multiply(turn, rotation)


@kernel
def _advance(
    library: MotionLibrary, playback: Playback, phases: Array, ids: Array, seconds: float,
    poses: Array, leeway: Array, move: bool, turn: bool, at_once: bool,
) -> None:  # fmt: skip
    """Advance the clocks. At a new cycle, or `at_once`, anchor the reference to `poses`.

    Otherwise keep it within its clip's `leeway` of them, in metres.
    """
    for env in ids:
        clip = playback.clip[env]
        cycle = cycle_at(library, clip, playback.time[env])
        playback.time[env] = time_ahead(playback, env, seconds)
        phases[env] = phase_at(library, clip, playback.time[env])
        if at_once or cycle_at(library, clip, playback.time[env]) != cycle:
            place, rotation = _root_now(library, playback, env)
            x, z = (poses[env, 0], poses[env, 2]) if move else (place[0], place[2])
            if turn:
                playback.yaw[env] += yaw_between(rotation, quaternion_at(poses[env], 3))
            elif not at_once:
                playback.yaw[env] += library.turn[clip]
            place, _ = _root_now(library, playback, env)
            playback.offset[env, 0] += x - place[0]
            playback.offset[env, 2] += z - place[2]
        elif seconds and leeway[clip] < math.inf:
            place, _ = _root_now(library, playback, env)
            x, z = poses[env, 0] - place[0], poses[env, 2] - place[2]
            share = 1 - leeway[clip] / max(math.hypot(x, z), leeway[clip])
            playback.offset[env, 0] += share * x
            playback.offset[env, 2] += share * z


@kernel
def _look_ahead(
    skeleton: Skeleton, library: MotionLibrary, playback: Playback, ground: Array, ids: Array,
    seconds: float, poses: Array, velocities: Array,
) -> None:  # fmt: skip
    for env in ids:
        pose, velocity, time = poses[env], velocities[env], time_ahead(playback, env, seconds)
        sample_clip(skeleton, library, playback.clip[env], time, pose, velocity)
        offset = vector_at(playback.offset[env], 0)
        carry(pose, velocity, playback.yaw[env], offset, playback.pace[env])
        pose[1] += ground[env]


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
        self.state, self._no_heights = empty_state(character, size), np.zeros(size)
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

    def at_rest(self, ids: Array) -> Array:
        """Those of `ids` that have yet to move, where the clips begin with a lead from standing."""
        return ids[self.time[ids] == 0]

    def _update(self, ids: Array, seconds: float, poses: Array, *anchoring: bool) -> None:
        clock = self.library, self.playback, self.phase
        _advance(*clock, ids, seconds, poses, self._leeway, *anchoring)

    def _sample(self, ids: Array) -> None:
        clips = self.skeleton, self.library, self.playback
        _look_ahead(*clips, self._no_heights, ids, 0.0, self.state.pose, self.state.velocity)

    def _show(self, ids: Array, poses: Array | None) -> None:
        """Bring `state` up to the clocks. It stands on the ground under `poses`, or else under itself."""
        state = self.state
        self._sample(ids)
        poses = state.pose if poses is None else poses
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
        self._show(ids, None)

    def ahead(self, ids: Array, seconds: float) -> tuple[Array, Array]:
        clips = self.skeleton, self.library, self.playback
        _look_ahead(*clips, self.state.ground, ids, seconds, *self._ahead)
        return self._ahead

    def anchor(self, ids: Array, poses: Array) -> None:
        self._update(ids, 0.0, poses, True, True, True)
        self._show(ids, poses)

    def slide(self, ids: Array, places: Array) -> None:
        """Take up changes to `playback`, and move the roots over the first three columns of `places`."""
        self._update(ids, 0.0, np.ascontiguousarray(places), True, False, True)
        self._show(ids, places)

    def tick(self, ids: Array, poses: Array) -> None:
        """`advance`, for a caller that works out `state` itself."""
        self._update(ids, 1 / self.rate, poses, *self._sync, False)

    def advance(self, ids: Array, poses: Array) -> None:
        """Each new cycle forgives the drift of the one before."""
        self.tick(ids, poses)
        self._show(ids, poses)
