"""Pushes in training."""

import numpy as np
import pytest

from deepmimic.util.quaternions import to_rotations
from support.helpers import ONE, problem_for

SIZE = 400
EVERY = np.arange(SIZE)


def pushed_task(size, **settings):
    brief = {"min_pertrub_duration": 0.2, "max_perturb_duration": 0.2, "perturb_part_ids": [1]}
    return problem_for("walk", enable_rand_perturbs=True, **brief, **settings).task(size)


def pushes(task, ids, steps):
    """(steps, ids, 3) on the chest, which is the only body that is pushed."""
    forces = np.zeros((steps, len(ids), 15, 3))
    for step in forces:
        task.push(ids, step)
    assert not np.delete(forces, 1, axis=2).any()
    return forces[:, :, 1]


def test_random_pushes_keep_to_their_settings_and_to_training():
    task = pushed_task(1, perturb_time_min=0.3, perturb_time_max=0.3)
    task.reset(ONE, np.random.default_rng(0))
    sizes = np.linalg.norm(pushes(task, ONE, 30)[:, 0], axis=1)
    assert [50 <= size <= 100 for size in sizes] == ([False] * 9 + [True] * 6) * 2
    task.testing = True
    assert not pushes(task, ONE, 15).any()


def test_a_share_of_training_episodes_begins_with_one_level_push():
    task, random = pushed_task(SIZE, start_perturb_share=0.3), np.random.default_rng(0)
    task.reset(EVERY, random)
    forces = pushes(task, EVERY, 200)
    sizes = np.linalg.norm(forces[0], axis=1)
    assert (forces[:6] == forces[0]).all() and not forces[6:].any() and not forces[..., 1].any()
    assert np.mean(sizes > 0) == pytest.approx(0.3, abs=0.07)
    assert sizes[sizes > 0] == pytest.approx(75, abs=25.001)
    task.testing = True
    task.reset(EVERY, random)
    assert not pushes(task, EVERY, 6).any()


def test_start_pushes_settle_where_a_quarter_of_them_fell_the_character():
    """It stands in for a policy that takes 600 N from behind and 200 N from the front."""
    task = pushed_task(SIZE, start_perturb_share=1, max_perturb=1000, enable_rand_rot_reset=True)
    random, rounds = np.random.default_rng(0), []
    for _ in range(100):
        task.reset(EVERY, random)
        force = pushes(task, EVERY, 1)[0]
        forward = (to_rotations(task.state.pose[:, 3:7]).apply([1, 0, 0]) * force).sum(axis=1) > 0
        sizes = np.linalg.norm(force, axis=1)
        task.fallen[:], task.steps[:] = sizes > np.where(forward, 600, 200), 30
        rounds.append((forward, sizes, task.fallen.copy()))
    forward, sizes, fallen = np.concatenate(rounds[-10:], axis=1)
    for side, limit in ((forward == 1, 600), (forward == 0, 200)):
        assert fallen[side].mean() == pytest.approx(0.25, abs=0.05)
        assert sizes[side].mean() == pytest.approx(0.86 * limit, rel=0.1)
