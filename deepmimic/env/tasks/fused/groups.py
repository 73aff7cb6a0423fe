"""A group of WIDTH characters in lanes: how its rows come in, and how results go back.

Lanes are float32, so each counts X and Z from where its own character's root is.
"""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character, Skeleton
from deepmimic.anim.kinematics import BODY_COLUMNS, CENTER, JOINT, State
from deepmimic.anim.library import MotionLibrary, frame_at, travel_at
from deepmimic.anim.pose_changes import move_pose
from deepmimic.runtime.references.clip_reference import Playback, carry, time_ahead
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import WIDTH, allocate, as_lanes, splat
from deepmimic.util.rotations import about_y
from deepmimic.util.vectors import put, rotate, subtract, vector_at

ELAPSED, YAW, PACE = range(3)  # Rows of `Group.clock`.


class Group(NamedTuple):
    """Working memory. The states, and the last three, have one row of lanes."""

    envs: Array  # (WIDTH,): the row that each lane stands for.
    origins: Array  # (WIDTH, 3): where each lane counts from, in the world of its clip.
    frame: Array  # A clip's frame, from which a pose is moved on.
    clock: Array
    own: State
    wanted: State
    later: State
    numbers: Array  # Inputs, or targets.
    terms: Array  # Rewards, or actions.
    gaps: Array


def empty_group(character: Character, inputs: int, terms: int) -> Group:
    pose, velocity = character.pose_size, character.velocity_size
    shapes = (1, pose), (1, velocity), (1, len(character.bodies), BODY_COLUMNS), (1,)
    own, wanted, later = (State(*(allocate(*shape) for shape in shapes)) for _ in range(3))
    return Group(
        np.zeros(WIDTH, np.int64), np.zeros((WIDTH, 3)), allocate(pose), allocate(3), own, wanted, later,
        allocate(1, max(inputs, pose)), allocate(1, max(terms, velocity)), allocate(1, 4),
    )  # fmt: skip


@inline
def in_lanes(state: State) -> State:
    return State(
        as_lanes(state.pose),
        as_lanes(state.velocity),
        as_lanes(state.bodies),
        as_lanes(state.ground),
    )


@routine
def take_in(row: Array, lanes: Array, lane: int) -> None:
    for column in range(len(row)):
        lanes[column, lane] = row[column]


@routine
def give_back(lanes: Array, lane: int, row: Array) -> None:
    for column in range(len(row)):
        row[column] = lanes[column, lane]


@routine
def choose_rows(group: Group, playback: Playback, state: State, ids: Array, first: int) -> int:
    """Give the lanes the ids from `first` on, and return how many there are. Spare lanes repeat the last."""
    for lane in range(WIDTH):
        env = group.envs[lane] = ids[min(first + lane, len(ids) - 1)]
        origin = state.pose[env, 0], -state.ground[env], state.pose[env, 2]
        origin = subtract(origin, vector_at(playback.offset[env], 0))
        put(group.origins[lane], 0, rotate(about_y(-playback.yaw[env]), origin))
        group.clock[YAW, lane], group.clock[PACE, lane] = playback.yaw[env], playback.pace[env]
    return min(WIDTH, len(ids) - first)


@routine
def load_characters(group: Group, state: State) -> None:
    """Their poses and velocities, and the ground on which they and their references stand."""
    own = group.own
    for lane, env in enumerate(group.envs):
        take_in(state.pose[env], own.pose[0], lane)
        take_in(state.velocity[env], own.velocity[0], lane)
        # Not plain zeros, so that a place that is not finite still shows.
        own.pose[0, 0, lane] = own.pose[0, 2, lane] = 0 * (state.pose[env, 0] + state.pose[env, 2])
        own.ground[0, lane] = state.ground[env]
        group.wanted.ground[0, lane] = group.later.ground[0, lane] = state.ground[env]


@routine
def look_up(
    skeleton: Skeleton, library: MotionLibrary, playback: Playback, group: Group, seconds: float,
    out: State,
) -> None:  # fmt: skip
    """Write the references' poses and velocities, that many seconds from now, into a state of `group`."""
    for lane, env in enumerate(group.envs):
        clip, time = playback.clip[env], time_ahead(playback, env, seconds)
        frame, elapsed = frame_at(library, clip, time)
        group.clock[ELAPSED, lane] = elapsed
        take_in(library.poses[frame], group.frame, lane)
        take_in(library.velocities[frame], out.velocity[0], lane)
        origin = subtract(vector_at(group.origins[lane], 0), travel_at(library, clip, time))
        for axis in range(3):
            group.frame[axis, lane] = library.poses[frame, axis] - origin[axis]
    pose, velocity, clock = as_lanes(out.pose)[0], as_lanes(out.velocity)[0], as_lanes(group.clock)
    move_pose(skeleton, as_lanes(group.frame), velocity, clock[ELAPSED], pose)
    carry(pose, velocity, clock[YAW], (splat(0.0), splat(0.0), splat(0.0)), clock[PACE])


@routine
def show_bodies(lanes: State, lane: int, x: float, z: float, bodies: Array) -> None:
    """Write one row of `State.bodies`, for a lane that counts from `x` and `z`."""
    for body, row in enumerate(bodies):
        give_back(lanes.bodies[0, body], lane, row)
        for column in (JOINT, CENTER):
            row[column] += x
            row[column + 2] += z
