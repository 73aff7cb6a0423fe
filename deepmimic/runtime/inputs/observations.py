"""Observation codings. A released name never changes its meaning: policies depend on it."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from deepmimic.anim.character import HINGE, SPHERICAL, Character, Skeleton
from deepmimic.anim.kinematics import (
    ANGULAR,
    CENTER,
    LINEAR,
    ROTATION,
    State,
    mass_mean,
)
from deepmimic.interfaces.spaces import FROZEN, PER_FEATURE, ObservationSpace
from deepmimic.runtime.inputs import general
from deepmimic.runtime.layout import InputRun, Layout, each, joined, width
from deepmimic.runtime.references.reference import Reference
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.lanes import where
from deepmimic.util.rotations import about_y, difference, heading
from deepmimic.util.vectors import (
    inverse,
    multiply,
    put,
    quaternion_at,
    rotate,
    subtract,
    vector_at,
)

HARMONICS = 6


@kernel
def write_phase(phases: Array, ids: Array, out: Array, start: int) -> None:
    for env in ids:
        out[env, start] = phases[env]


@kernel
def write_harmonics(phases: Array, ids: Array, out: Array, start: int) -> None:
    """Sine and cosine of multiples of the phase, which let a small network keep sharp time."""
    for env in ids:
        angle = 2 * math.pi * phases[env]
        sine, cosine = first = math.sin(angle), math.cos(angle)
        for index in range(HARMONICS):
            put(out[env], start + 2 * index, (sine, cosine))
            sine, cosine = sine * first[1] + cosine * first[0], cosine * first[1] - sine * first[0]


def _bodies_layout(character: Character) -> Layout:
    count = len(character.bodies)
    return joined(
        InputRun("root_height", 1),
        each(
            count, InputRun("body_position", 3, "heading"), InputRun("body_rotation", 4, "heading")
        ),
        each(count, InputRun("body_velocity", 3, "heading"), InputRun("body_spin", 3, "heading")),
    )


@kernel
def write_bodies(state: State, ids: Array, out: Array, start: int) -> None:
    """Root height, each body's position and rotation, then its velocities, in heading axes."""
    for env in ids:
        row, root = out[env], vector_at(state.pose[env], 0)
        unturn = about_y(-heading(quaternion_at(state.pose[env], 3)))
        at = put(row, start, (root[1] - state.ground[env],))
        for index in range(state.bodies.shape[1]):
            body = state.bodies[env, index]
            at = put(row, at, rotate(unturn, subtract(vector_at(body, CENTER), root)))
            w, x, y, z = multiply(unturn, quaternion_at(body, ROTATION))
            sign = where(w >= 0, 1.0, -1.0)
            at = put(row, at, (sign * w, sign * x, sign * y, sign * z))
        for index in range(state.bodies.shape[1]):
            at = put(row, at, rotate(unturn, vector_at(state.bodies[env, index], LINEAR)))
            at = put(row, at, rotate(unturn, vector_at(state.bodies[env, index], ANGULAR)))


def _errors_layout(character: Character) -> Layout:
    return joined(
        InputRun("root_rotation_error", 3, "root"),
        InputRun("joint_rotation_errors", character.velocity_size - 6, "body"),
        InputRun("root_position_error", 3, "root"),
        InputRun("mass_velocity_error", 3, "root"),
        InputRun("root_spin_error", 3, "root"),
        InputRun("root_height_error", 1),
    )


@kernel
def write_errors(
    skeleton: Skeleton, state: State, reference: State, ids: Array, out: Array, start: int
) -> None:
    """Reference minus character: rotations, then the root's motion in the root's axes."""
    for env in ids:
        row, pose, wanted = out[env], state.pose[env], reference.pose[env]
        at = put(row, start, difference(quaternion_at(pose, 3), quaternion_at(wanted, 3)))
        for body in range(1, len(skeleton.joint)):
            index = skeleton.pose_index[body]
            if skeleton.joint[body] == SPHERICAL:
                at = put(
                    row, at, difference(quaternion_at(pose, index), quaternion_at(wanted, index))
                )
            elif skeleton.joint[body] == HINGE:
                at = put(row, at, (wanted[index] - pose[index],))
        unturn = inverse(quaternion_at(pose, 3))
        shift = subtract(vector_at(wanted, 0), vector_at(pose, 0))
        drift = subtract(
            mass_mean(skeleton, reference.bodies[env], LINEAR),
            mass_mean(skeleton, state.bodies[env], LINEAR),
        )
        spin = subtract(vector_at(reference.velocity[env], 3), vector_at(state.velocity[env], 3))
        put(
            row,
            at,
            (*rotate(unturn, shift), *rotate(unturn, drift), *rotate(unturn, spin), shift[1]),
        )


def _body_errors_layout(character: Character) -> Layout:
    runs = InputRun("body_position_error", 3, "root"), InputRun("body_rotation_error", 3, "body")
    return each(len(character.bodies), *runs)


@kernel
def write_body_errors(state: State, reference: State, ids: Array, out: Array, start: int) -> None:
    """Reference minus character for each body: its centre in the root's axes, its rotation in its own.

    The roots' horizontal gap is taken out, but not their gap in height.
    """
    for env in ids:
        row, pose, wanted, at = out[env], state.pose[env], reference.pose[env], start
        unturn = inverse(quaternion_at(pose, 3))
        shift = (wanted[0] - pose[0], 0.0, wanted[2] - pose[2])
        for index in range(state.bodies.shape[1]):
            body, goal = state.bodies[env, index], reference.bodies[env, index]
            gap = subtract(vector_at(goal, CENTER), vector_at(body, CENTER))
            at = put(row, at, rotate(unturn, subtract(gap, shift)))
            at = put(
                row, at, difference(quaternion_at(body, ROTATION), quaternion_at(goal, ROTATION))
            )


class Part(NamedTuple):
    """A run of features. `write` takes skeleton, state, reference, ids, output and the first column."""

    layout: Callable[[Character], Layout]
    write: Callable[[Skeleton, State, Reference, Array, Array, int], None]
    group: int = PER_FEATURE
    mean: float = 0.0
    deviation: float = 1.0


PHASE = Part(
    lambda _: [InputRun("phase", 1)],
    lambda _, __, reference, *out: write_phase(reference.phase, *out),
    FROZEN,
    0.5,
    0.5,
)
PHASE_HARMONICS = Part(
    lambda _: each(HARMONICS, InputRun("phase_sine", 1), InputRun("phase_cosine", 1)),
    lambda _, __, reference, *out: write_harmonics(reference.phase, *out),
)
BODIES = Part(
    _bodies_layout,
    lambda _, state, __, *out: write_bodies(state, *out),
)
ERRORS = Part(
    _errors_layout,
    lambda skeleton, state, reference, *out: write_errors(skeleton, state, reference.state, *out),
)

BODY_ERRORS = Part(
    _body_errors_layout,
    lambda _, state, reference, *out: write_body_errors(state, reference.state, *out),
)
POSTURE = Part(
    general.posture_layout,
    lambda skeleton, state, _, *out: general.posture(skeleton, state, *out),
)
GAPS = Part(
    general.gaps_layout,
    lambda skeleton, state, reference, *out: general.gaps(skeleton, state, reference.state, *out),
)
FUTURE = Part(general.future_layout, general.future)

# These know no clip, so their policies can be given any. `AnyBodyCoding` adds to the second.
GENERAL_CODING, ANY_BODY_CODING = GENERAL_CODINGS = "general-v1", "general-v2"
TRACKING_CODINGS = "tracking-v1", "tracking-v2"
OBSERVATION_CODINGS = {
    "bodies-v1": (BODIES,),
    "classic-v1": (PHASE, BODIES),
    TRACKING_CODINGS[0]: (PHASE, BODIES, ERRORS, BODY_ERRORS, PHASE_HARMONICS),
    TRACKING_CODINGS[1]: (BODIES, ERRORS, PHASE_HARMONICS),
    **dict.fromkeys(GENERAL_CODINGS, (POSTURE, ERRORS, GAPS, FUTURE)),
}


class Observer(Protocol):
    space: ObservationSpace

    def encode(self, state: State, reference: Reference, ids: Array, out: Array) -> None:
        """Write its columns of rows `ids` of `out`, which is (batch, features) float32."""


class ObservationCoding:
    """Implements `Observer` with a row of parts."""

    def __init__(self, name: str, character: Character) -> None:
        self._name, self._skeleton, parts = name, character.skeleton, OBSERVATION_CODINGS[name]
        layouts = [part.layout(character) for part in parts]
        self.layout, sizes = joined(*layouts), [*map(width, layouts)]
        self._starts = np.cumsum([0, *sizes[:-1]]).tolist()
        self.size = sum(sizes)
        self.factors = np.ones(self.size, np.float32)  # On what the parts write.
        self.space = ObservationSpace(
            mean=np.repeat([part.mean for part in parts], sizes),
            deviation=np.repeat([part.deviation for part in parts], sizes),
            groups=np.repeat([part.group for part in parts], sizes),
        )

    @property
    def starts(self) -> dict[Part, int]:
        """Each part's first column."""
        return dict(zip(OBSERVATION_CODINGS[self._name], self._starts, strict=True))

    def describe(self, ids: Array, out: Array) -> None:
        """Write any inputs after the parts', which no step changes."""

    def encode(self, state: State, reference: Reference, ids: Array, out: Array) -> None:
        for part, start in self.starts.items():
            part.write(self._skeleton, state, reference, ids, out, start)
