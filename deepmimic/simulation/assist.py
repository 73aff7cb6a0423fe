"""The helping force. It moves the character as one rigid whole, so every bend is left to the joints."""

import math

from deepmimic.anim.character import Skeleton
from deepmimic.anim.kinematics import CENTER, LINEAR, State, mass_mean
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.vectors import Vector, add, cross, dot, put, scale, subtract, vector_at

DAMPING = 1.5  # Times the frequency.
# Errors that it lets be, which the ground would only push back: m, m/s, radians and rad/s.
GAP_PLAY, SPEED_PLAY, TILT_PLAY, SPIN_PLAY = 0.012, 0.1, 0.015, 0.2
MAX_GAP = 0.15  # Metres. From further off it pulls no harder.
OWN_INERTIA = 0.005  # Of the bodies about their own centres, in m² for each kilogram.
ZERO = (0.0, 0.0, 0.0)


@inline
def _beyond(error: Vector, play: float, most: float) -> Vector:
    size = math.sqrt(dot(error, error))
    return scale(error, min(size - play, most) / size) if size > play else ZERO


@inline
def _solved(x: Vector, y: Vector, z: Vector, moment: Vector) -> Vector:
    """For a symmetric matrix with those rows."""
    first, second, third = cross(y, z), cross(z, x), cross(x, y)
    return scale((dot(first, moment), dot(second, moment), dot(third, moment)), 1 / dot(x, first))


@kernel
def add_helping_forces(
    skeleton: Skeleton, masses: Array, state: State, wanted: Array, slack: Array, frequency: float,
    ids: Array, pushes: Array, sizes: Array,
) -> None:  # fmt: skip
    """Add them to `pushes`, and the sum of their sizes in newtons to each lane's entry of `sizes`.

    `wanted` is (3, bodies, 3): each centre's place, which a lane's `slack` moves; its velocity; and the
    acceleration for which the ground cannot account. The spring's `frequency` is in rad/s.
    """
    for lane in ids:
        bodies = state.bodies[lane]
        middle = mass_mean(skeleton, bodies, CENTER)
        gap = lag = push = tilt = spin = twist = ZERO
        x, y, z = (OWN_INERTIA, 0.0, 0.0), (0.0, OWN_INERTIA, 0.0), (0.0, 0.0, OWN_INERTIA)
        for body, share in enumerate(skeleton.mass_share):
            place = vector_at(bodies[body], CENTER)
            lever = a, b, c = subtract(place, middle)
            off = scale(subtract(vector_at(wanted[0, body], 0), place), share)
            slow = scale(
                subtract(vector_at(wanted[1, body], 0), vector_at(bodies[body], LINEAR)), share
            )
            unaided = scale(vector_at(wanted[2, body], 0), share)
            gap, lag, push = add(gap, off), add(lag, slow), add(push, unaided)
            tilt, spin = add(tilt, cross(lever, off)), add(spin, cross(lever, slow))
            twist = add(twist, cross(lever, unaided))
            x = add(x, scale((b * b + c * c, -a * b, -a * c), share))
            y = add(y, scale((-a * b, a * a + c * c, -b * c), share))
            z = add(z, scale((-a * c, -b * c, a * a + b * b), share))
        gap = _beyond(add(gap, vector_at(slack[lane], 0)), GAP_PLAY, MAX_GAP)
        tilt = _beyond(_solved(x, y, z, tilt), TILT_PLAY, math.inf)
        spin = _beyond(_solved(x, y, z, spin), SPIN_PLAY, math.inf)
        spring, damper = frequency * frequency, DAMPING * frequency
        linear = add(
            add(scale(gap, spring), scale(_beyond(lag, SPEED_PLAY, math.inf), damper)), push
        )
        angular = add(add(scale(tilt, spring), scale(spin, damper)), _solved(x, y, z, twist))
        for body, mass in enumerate(masses):
            lever = subtract(vector_at(bodies[body], CENTER), middle)
            force = scale(add(linear, cross(angular, lever)), mass)
            put(pushes[lane, body], 0, add(vector_at(pushes[lane, body], 0), force))
            sizes[lane] += math.sqrt(dot(force, force))
