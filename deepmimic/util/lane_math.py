"""The functions of `math`, and `min` and `max`, on `Lanes`.

With these, a kernel that never branches on a value compiles for plain float64 rows and for lanes alike.
"""

import math
from collections.abc import Callable
from typing import Any

from deepmimic.util.compiled import inline, overload_for
from deepmimic.util.lanes import (
    Lanes,
    is_lanes,
    maximum,
    minimum,
    nearest_whole,
    splat,
    sqrt,
    where,
)

LEAST_EXPONENT = -30.0  # Below it, `exp` stays at about 1e-13.


@inline
def cosine_and_sinc(square: Lanes) -> tuple[Lanes, Lanes]:
    """cos x and sin x / x from x², by Taylor's series. Good to float32 for |x| ≤ π / 2."""
    cosine = sinc = splat(1.0)
    for order in range(12, 0, -2):
        cosine = 1.0 - cosine * square * (1 / (order * (order - 1)))
        sinc = 1.0 - sinc * square * (1 / (order * (order + 1)))
    return cosine, sinc


@inline
def arctangent_ratio(square: Lanes) -> Lanes:
    """atan t / t from t². Good to float32 for |t| ≤ tan(π / 8)."""
    series = splat(0.0)
    for order in range(15, 0, -2):
        series = 1 / order - square * series
    return series


@inline
def within_half_turn(angle: Lanes) -> Lanes:
    """The same angle, from -π to π."""
    return angle - 2 * math.pi * nearest_whole(angle * (0.5 / math.pi))


@inline
def _sine_and_cosine(angle: Lanes) -> tuple[Lanes, Lanes]:
    half = 0.5 * within_half_turn(angle)
    cosine, sinc = cosine_and_sinc(half * half)
    sine = half * sinc
    return 2.0 * sine * cosine, 1.0 - 2.0 * sine * sine


def _atan2(y: Lanes, x: Lanes) -> Lanes:
    low, high = minimum(abs(x), abs(y)), maximum(abs(x), abs(y))
    half = low / maximum(high + sqrt(x * x + y * y), 1e-30)  # The tangent of half the angle.
    angle = 2.0 * half * arctangent_ratio(half * half)
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = where(x < 0.0, math.pi - angle, angle)
    return where(y < 0.0, -angle, angle)


def _exp(value: Lanes) -> Lanes:
    """For values up to about 20: the series of a 64th, squared six times. The relative error is 1e-5."""
    small, power = maximum(value, LEAST_EXPONENT) * (1 / 64), splat(1.0)
    for order in range(7, 0, -1):
        power = 1.0 + power * small * (1 / order)
    for _ in range(6):
        power = power * power
    return power


_VERSIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    math.sqrt: lambda value: sqrt(value),
    math.hypot: lambda x, y: sqrt(x * x + y * y),
    math.sin: lambda angle: _sine_and_cosine(angle)[0],
    math.cos: lambda angle: _sine_and_cosine(angle)[1],
    math.atan2: _atan2,
    math.exp: _exp,
    math.copysign: lambda size, sign: where(sign < 0.0, -abs(size), abs(size)),
}
for _function, _version in _VERSIONS.items():
    overload_for(_function, is_lanes, _version)
