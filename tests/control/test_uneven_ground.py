"""What the roaming character makes of stairs, ramps and walls, with no physics."""

import math

import numpy as np
import pytest

from deepmimic.control.scene_axes import SceneAxes
from deepmimic.control.scene_ground import SceneGround
from deepmimic.control.uneven_ground import look_ahead


def outlook(heights, x, speed=1.0, size=1.0, course=0.0):
    ground = SceneGround(lambda places: heights(places[:, 0]), SceneAxes())
    return look_ahead(ground, np.array([x, 0.0, 0.0]), course, speed, size)


@pytest.mark.parametrize("size", [0.5, 1, 1.6])
@pytest.mark.parametrize("rise", [0.15, -0.15])
def test_it_slows_for_stairs_in_time_and_steps_high_on_them(size, rise):
    def stairs(x):
        return size * rise * np.ceil(x / size / 0.3).clip(0, 8)

    assert outlook(stairs, -6 * size, 3 * size, size).top_speed > 3 * size
    assert outlook(stairs, -2.5 * size, 3 * size, size).top_speed < 2.5 * size
    for x in (-0.5, 1.0, 2.4):
        assert outlook(stairs, x * size, size, size) == (1, pytest.approx(0.6 * size), True)
    assert outlook(stairs, 3 * size, size, size) == (0, math.inf, False)
    assert outlook(stairs, -size, size, size, course=math.pi) == (0, math.inf, False)


@pytest.mark.parametrize(
    "heights",
    [
        lambda x: 0.4 * x,
        lambda x: -0.4 * x,
        lambda x: 0.04 * (x % 0.7 > 0.3),
        lambda x: 2.0 * (x > 1),
    ],
    ids=["up", "down", "bumps", "wall"],
)
def test_other_ground_does_not_slow_it(heights):
    assert outlook(heights, 0.0, 3.0).top_speed == math.inf
