"""The fused task against the plain one, whose float64 terms are tested by hand-worked numbers."""

import math

import numba
import numpy as np
import pytest

from deepmimic.util import lane_math
from deepmimic.util.lanes import WIDTH, allocate, as_lanes
from support.helpers import problem_for

ROWS = WIDTH + 3
GENERAL = {"observation_coding": "general-v1", "fidelity_weights": [1, 1, 1, 1], "max_drift": 0.1}
CASES = {
    "a loop, far from the origin": {"enable_rand_rot_reset": True, "max_body_gap": 0.3},
    "a clip that ends": {"motion_file": "humanoid3d_kick.txt", **GENERAL},
    "terrain": {"terrain": "stairs", "terrain_difficulty": 1, **GENERAL},
    "a goal that paces the clip": {"goal": "heading", "enable_root_rot_fail": True},
    "terms that it lacks": {"observation_coding": "classic-v1", "action_coding": "classic-v1"},
}


@pytest.mark.parametrize("flags", CASES.values(), ids=CASES)
def test_it_gives_what_the_plain_task_gives(flags):
    problem = problem_for(**{"recipe": "fast"} | flags)
    plain, fused = tasks = problem.task(ROWS), problem.task(ROWS, fused=True)
    randoms, noise = [np.random.default_rng(1) for _ in tasks], np.random.default_rng(2)
    ids = ended = np.arange(ROWS)
    seen = set()
    for step in range(50):
        for task, random in zip(tasks, randoms, strict=True):
            task.reset(ended, random)
        assert fused.observe(ended)[ended] == pytest.approx(plain.observe(ended)[ended], abs=2e-4)
        actions = noise.normal(size=(ROWS, len(plain.spec.action.mean)))
        assert fused.targets(actions, ids) == pytest.approx(plain.targets(actions, ids), abs=1e-5)
        if step == 0 and "enable_rand_rot_reset" in flags:
            for task in tasks:
                task.clips.playback.offset[:, ::2] += 5000
        pose, velocity = (values.copy() for values in plain.reference.ahead(ids, 0.07))
        pose[:, :3] += noise.normal(size=(ROWS, 3)) * 0.05
        velocity += noise.normal(size=velocity.shape)
        if step == 20:
            velocity[1, 8], pose[2, 0] = 1e3, math.nan
        touched = noise.random((ROWS, 15)) < 0.001
        for task in tasks:
            task.advance(ids, pose, velocity, touched)
        sound = plain.sound(ids)
        assert fused.ends().tolist() == plain.ends().tolist()
        assert fused.observe(ids)[sound] == pytest.approx(plain.observe(ids)[sound], abs=2e-4)
        assert fused.reward.terms[sound] == pytest.approx(plain.reward.terms[sound], abs=1e-4)
        assert fused.rewards() == pytest.approx(plain.rewards(), abs=1e-4)
        ended = np.flatnonzero(plain.ends())
        seen |= set(plain.end_reasons())
    assert {"", "fall", "exploded"} <= seen
    assert fused.tally.terms == pytest.approx(plain.tally.terms, rel=1e-4)


def test_other_terms_see_the_states():
    problem, ids = problem_for(recipe="fast", enable_root_rot_fail=True), np.arange(ROWS)
    plain, fused = tasks = problem.task(ROWS), problem.task(ROWS, fused=True)
    for task in tasks:
        task.reset(ids, np.random.default_rng(0))
        pose, velocity = task.reference.ahead(ids, 0.3)
        task.advance(ids, pose + 100 * np.eye(43)[2], velocity, np.zeros((ROWS, 15), bool))
    for own, wanted in zip(
        fused.state + fused.clips.state, plain.state + plain.clips.state, strict=True
    ):
        assert own == pytest.approx(wanted, abs=1e-4)


def apply_functions(first, second, out):
    x, y, out = as_lanes(first), as_lanes(second), as_lanes(out)
    for at in range(len(x)):
        out[0, at], out[1, at], out[2, at] = math.sin(x[at]), math.cos(x[at]), math.exp(x[at])
        out[3, at], out[4, at] = math.atan2(y[at], x[at]), math.copysign(x[at], y[at])


def test_lanes_agree_with_numpys_functions():

    x, y, out = allocate(200), allocate(200), allocate(5, 200)
    x[:], y[:] = np.random.default_rng(0).uniform(lane_math.LEAST_EXPONENT, 15, (2, *x.shape))
    x[0], y[0], x[1], y[2] = 0, 0, 0, 0
    numba.njit(apply_functions)(x, y, out)
    x, y = x.astype(float), y.astype(float)
    assert out[:2] == pytest.approx(np.array([np.sin(x), np.cos(x)]), abs=3e-6)
    assert out[2] == pytest.approx(np.exp(x), rel=2e-5)
    assert out[3:] == pytest.approx(np.array([np.arctan2(y, x), np.copysign(x, y)]), abs=1e-6)
