"""The plain terms' own source, compiled for lanes and run group by group while its data is in the cache.

A reference's bodies are worked out again at each step. On lanes, that costs less than fetching them would.
"""

from typing import NamedTuple

import numpy as np

import deepmimic.util.lane_math  # noqa: F401
from deepmimic.anim.character import Skeleton
from deepmimic.anim.kinematics import State, place_bodies
from deepmimic.anim.library import MotionLibrary
from deepmimic.env.tasks import endings, fidelity, reward
from deepmimic.env.tasks.fused.groups import (
    Group,
    choose_rows,
    give_back,
    in_lanes,
    load_characters,
    look_up,
    show_bodies,
    take_in,
)
from deepmimic.runtime import actions, falls
from deepmimic.runtime.inputs import general, observations
from deepmimic.runtime.references.clip_reference import Playback
from deepmimic.runtime.references.reference import LOOK_AHEAD
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import callable_inside, kernel, routine
from deepmimic.util.lanes import WIDTH, as_lanes

_place = callable_inside(place_bodies)
_phase = callable_inside(observations.write_phase)
_harmonics = callable_inside(observations.write_harmonics)
_bodies = callable_inside(observations.write_bodies)
_errors = callable_inside(observations.write_errors)
_body_errors = callable_inside(observations.write_body_errors)
_posture = callable_inside(general.posture)
_gaps = callable_inside(general.gaps)
_changes = callable_inside(general.changes)
_standard = callable_inside(reward.reward_terms)
_fidelity = callable_inside(fidelity.fidelity_terms)
_measure = callable_inside(falls.measure_gaps)
_explosions = callable_inside(endings.find_explosions)
_decode = callable_inside(actions.decode_offsets)

_ONE = (0,)  # The ids of a group's one row.
# In the order of `Columns.parts`.
PARTS = (
    observations.PHASE, observations.PHASE_HARMONICS, observations.BODIES, observations.ERRORS,
    observations.BODY_ERRORS, observations.POSTURE, observations.GAPS, observations.FUTURE,
)  # fmt: skip
LIKENESSES = reward.reward_terms, fidelity.fidelity_terms


class Columns(NamedTuple):
    parts: Array  # The first input of each of PARTS, or -1 for one that the coding lacks.
    factors: Array  # One for each input that they write.
    terms: int  # Of the standard reward, and of the fidelity terms if they follow it.


class Results(NamedTuple):
    """The task's own arrays."""

    inputs: Array
    terms: Array
    gaps: Array
    exploded: Array


@routine
def _observe(
    skeleton: Skeleton, library: MotionLibrary, playback: Playback, phases: Array, group: Group,
    starts: Array,
) -> None:  # fmt: skip
    own, wanted, out = in_lanes(group.own), in_lanes(group.wanted), as_lanes(group.numbers)
    for lane, env in enumerate(group.envs):
        group.gaps[0, 0, lane] = phases[env]
    phase = as_lanes(group.gaps)[0]
    if starts[0] >= 0:
        _phase(phase, _ONE, out, starts[0])
    if starts[1] >= 0:
        _harmonics(phase, _ONE, out, starts[1])
    if starts[2] >= 0:
        _bodies(own, _ONE, out, starts[2])
    if starts[3] >= 0:
        _errors(skeleton, own, wanted, _ONE, out, starts[3])
    if starts[4] >= 0:
        _body_errors(own, wanted, _ONE, out, starts[4])
    if starts[5] >= 0:
        _posture(skeleton, own, _ONE, out, starts[5])
    if starts[6] >= 0:
        _gaps(skeleton, own, wanted, _ONE, out, starts[6])
    if starts[7] >= 0:
        later = in_lanes(group.later)
        for index, seconds in enumerate(LOOK_AHEAD):
            look_up(skeleton, library, playback, group, seconds, group.later)
            _place(skeleton, later, _ONE)
            start = starts[7] + index * general.changes_width(skeleton)
            _changes(skeleton, own, wanted, later, _ONE, out, start)


@routine
def _judge(skeleton: Skeleton, group: Group, count: int, terms: int, results: Results) -> None:
    own, wanted, out = in_lanes(group.own), in_lanes(group.wanted), as_lanes(group.terms)
    _standard(skeleton, own, wanted, _ONE, out, 0)
    if terms > len(reward.REWARD_WEIGHTS):
        _fidelity(skeleton, own, wanted, _ONE, out, len(reward.REWARD_WEIGHTS))
    _explosions(own, _ONE, as_lanes(group.gaps)[0])
    for lane in range(count):
        results.exploded[group.envs[lane]] |= group.gaps[0, 0, lane] != 0
    _measure(own, wanted, _ONE, as_lanes(group.gaps))
    for lane in range(count):
        give_back(group.terms[0], lane, results.terms[group.envs[lane]][:terms])
        give_back(group.gaps[0], lane, results.gaps[group.envs[lane]])


@routine
def _show(group: Group, count: int, state: State, reference: State) -> None:
    for lane in range(count):
        env = group.envs[lane]
        x, z = state.pose[env, 0], state.pose[env, 2]
        show_bodies(group.own, lane, x, z, state.bodies[env])
        show_bodies(group.wanted, lane, x, z, reference.bodies[env])
        give_back(group.wanted.pose[0], lane, reference.pose[env])
        give_back(group.wanted.velocity[0], lane, reference.velocity[env])
        reference.pose[env, 0] += x
        reference.pose[env, 2] += z
        reference.ground[env] = state.ground[env]


@kernel
def run_terms(
    skeleton: Skeleton, library: MotionLibrary, playback: Playback, phases: Array, state: State,
    reference: State, columns: Columns, group: Group, results: Results, ids: Array, judges: bool,
    shows: bool,
) -> None:  # fmt: skip
    """Write the inputs of rows `ids`, and if it `judges` the other results.

    If it `shows`, it also fills in `state.bodies` and all of `reference`.
    """
    for first in range(0, len(ids), WIDTH):
        count = choose_rows(group, playback, state, ids, first)
        load_characters(group, state)
        look_up(skeleton, library, playback, group, 0.0, group.wanted)
        _place(skeleton, in_lanes(group.own), _ONE)
        _place(skeleton, in_lanes(group.wanted), _ONE)
        _observe(skeleton, library, playback, phases, group, columns.parts)
        for column, factor in enumerate(columns.factors):
            as_lanes(group.numbers)[0, column] *= factor
        for lane in range(count):
            row = results.inputs[group.envs[lane]]
            give_back(group.numbers[0], lane, row[: len(columns.factors)])
        if judges:
            _judge(skeleton, group, count, columns.terms, results)
        if shows:
            _show(group, count, state, reference)


@kernel
def find_targets(
    skeleton: Skeleton, library: MotionLibrary, playback: Playback, state: State, group: Group,
    leads: Array, seconds: float, offsets: Array, ids: Array, targets: Array,
) -> None:  # fmt: skip
    """As `OffsetActions.decode`, which aims `seconds` ahead."""
    later = in_lanes(group.later)
    for first in range(0, len(ids), WIDTH):
        count = choose_rows(group, playback, state, ids, first)
        look_up(skeleton, library, playback, group, seconds, group.later)
        for lane, env in enumerate(group.envs):
            take_in(offsets[env], group.terms[0], lane)
        moves, out = as_lanes(group.terms), as_lanes(group.numbers)
        _decode(skeleton, leads, later.pose, later.velocity, moves, _ONE, out)
        for lane in range(count):
            give_back(group.numbers[0], lane, targets[group.envs[lane]])


def columns_of(starts: dict[observations.Part, int], factors: Array, terms: int) -> Columns:
    return Columns(np.array([starts.get(part, -1) for part in PARTS]), factors, terms)
