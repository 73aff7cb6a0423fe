"""One contract for all engines, and the vector engine against PyBullet."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, ROOT, SPHERICAL, Body, Character, Shape
from deepmimic.anim.kinematics import CENTER, LINEAR, empty_state, place_bodies
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.engines.mujoco.engine import MujocoEngine
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.world import World
from deepmimic.util.errors import InputError
from support.agreement import Shadowed, compare
from support.helpers import ONE, problem_for, random_state


@pytest.fixture(params=[BulletEngine, VectorEngine, MujocoEngine])
def make(request):
    with contextlib.ExitStack() as stack:
        yield lambda character, size: stack.enter_context(
            contextlib.closing(request.param(World(character), size))
        )


def on_the_clip(engine, height=0.0, still=False):
    size = len(engine.pose)
    task = problem_for().task(size)
    task.reset(np.arange(size), np.random.default_rng(0))
    task.state.pose[:, 1] += height
    engine.set_state(np.arange(size), task.state.pose, task.state.velocity * (not still))
    return task.state.pose[:, 7:].copy()


def mass_mean(character, engine, column):
    state = empty_state(character, 1)
    state.pose[:], state.velocity[:] = engine.pose[:1], engine.velocity[:1]
    place_bodies(character.skeleton, state, ONE)
    return character.skeleton.mass_share @ state.bodies[0, :, column : column + 3]


def test_free_fall_and_a_push_follow_newton(make, humanoid):
    engine = make(humanoid, 1)
    targets = on_the_clip(engine, height=2, still=True)
    start = mass_mean(humanoid, engine, CENTER)
    engine.pushes[0, 8] = 0, 0, 45
    engine.step(targets, ONE)
    assert mass_mean(humanoid, engine, LINEAR) == pytest.approx([0, -9.8 / 30, 1 / 30], abs=2e-3)
    assert (mass_mean(humanoid, engine, CENTER) - start)[1] == pytest.approx(
        -9.8 * 36 / 240**2, abs=1e-5
    )
    assert not engine.touched.any()


def test_motors_reach_their_targets_but_not_past_a_hinge_stop(make, humanoid):
    engine = make(humanoid, 1)
    targets = on_the_clip(engine, height=50)
    targets[0, 12], targets[0, 21] = 0.5, 1.0
    for _ in range(40):
        engine.step(targets, ONE)
    assert engine.pose[0, [19, 28]] == pytest.approx([0, 1], abs=0.04)


def test_a_character_comes_to_rest_on_the_ground_and_a_reset_forgets_it(make, humanoid):
    engine = make(humanoid, 1)
    targets = on_the_clip(engine)
    engine.step(targets, ONE)
    first = engine.pose.copy()
    assert set(np.flatnonzero(engine.touched[0])) <= {5, 11}
    for _ in range(150):
        engine.step(targets, ONE)
    assert 0.05 < engine.pose[0, 1] < 0.4
    assert np.abs(engine.velocity[0, :3]).max() < 0.05
    assert engine.touched[0].sum() >= 3
    on_the_clip(engine)
    assert not engine.touched.any()
    engine.step(targets, ONE)
    assert (engine.pose == first).all()


def test_neighbours_are_untouched_by_nan_and_by_being_skipped(make, humanoid):
    def rollout(ids, spoil):
        targets = on_the_clip(engine)
        start = engine.pose.copy()
        targets[1] = np.nan if spoil else targets[1]
        engine.pushes[2, 0, 0] = 1e7 * spoil
        for _ in range(20):
            engine.step(targets, np.array(ids))
        return start, engine.pose.copy()

    engine = make(humanoid, 5)
    _, healthy = rollout([0, 1, 2, 3, 4], False)
    start, spoiled = rollout([1, 2, 0, 4], True)
    assert np.isnan(spoiled[1]).any()
    assert (spoiled[[0, 4]] == healthy[[0, 4]]).all()
    assert (spoiled[3] == start[3]).all()
    assert (rollout([0, 1, 2, 3, 4], False)[1] == healthy).all()


def test_distance_from_the_origin_costs_no_precision(make, humanoid):
    engine = make(humanoid, 2)
    targets = on_the_clip(engine)[[0, 0]]
    pose = engine.pose[[0, 0]]
    pose[1, 0] += 300
    engine.set_state(np.arange(2), pose, engine.velocity[[0, 0]])
    engine.step(targets, np.arange(2))
    assert engine.pose[1] - engine.pose[0] == pytest.approx(np.r_[300, np.zeros(42)], abs=1e-3)


@pytest.mark.parametrize("skill", ["jump", "spinkick", "roll", "cartwheel"])
def test_one_step_matches_pybullet_along_real_rollouts(skill):
    record, _, _ = compare(skill, episodes=4, seconds=2)
    if skill != "cartwheel":  # It always has a hand or a foot down.
        assert len(record.flight) >= 5 and np.median(record.flight) < 1e-3
    assert np.median(record.contact) < 0.01
    assert np.mean(record.same_contacts) > 0.95


def odd_creature():
    """Turned joints, a turned box, a fixed link and shapes away from the centre of mass."""
    turn = tuple(Rotation.from_rotvec([0.3, -0.8, 0.5]).as_quat(scalar_first=True))
    motor = {"stiffness": 60, "damping": 6, "max_torque": 20}
    limb = Shape("capsule", 0.04, (0, 0.1, 0), (0, -0.15, 0))
    bodies = (
        Body(
            "trunk", -1, ROOT, 5, (0, 0.02, 0), (Shape("box", 0, (0.2, 0.06, 0.1), (0, 0.02, 0)),)
        ),
        Body("hip", 0, SPHERICAL, 1, (0, -0.15, 0), (limb,), (0.2, 0, 0.1), **motor),
        Body("knee", 1, HINGE, 1, (0, -0.12, 0), (limb,), (0, -0.3, 0), turn, (-1, 1), **motor),
        Body("paw", 2, FIXED, 0.3, (0, 0, 0), (Shape("sphere", 0.05),), (0, -0.3, 0)),
        Body(
            "tail",
            0,
            SPHERICAL,
            1,
            (0, 0.1, 0),
            (Shape("box", 0, (0.03, 0.1, 0.05), (0, 0.1, 0), turn),),
            (-0.2, 0, 0),
            turn,
            **motor,
        ),
    )
    return Character("creature", bodies)


def test_another_character_matches_pybullet():
    character, random = odd_creature(), np.random.default_rng(0)
    bullet = Shadowed(character, 4)
    pose, velocity = map(
        np.array, zip(*(random_state(character, random) for _ in range(4)), strict=True)
    )
    pose[:, 1], pose[:, 11] = 1.0, 0
    bullet.set_state(np.arange(4), pose, velocity)
    targets = np.array([random_state(character, random)[0][7:] for _ in range(4)])
    for _ in range(40):
        bullet.step(targets, np.arange(4))
    bullet.close()
    assert np.median(bullet.flight) < 1e-3
    assert np.median(bullet.contact) < 0.03


def test_what_it_cannot_simulate_is_refused_by_name():
    bodies = odd_creature().bodies
    with pytest.raises(InputError, match=r"body tail: .*--engine pybullet"):
        VectorEngine(
            World(
                Character("creature", (*bodies[:4], replace(bodies[4], shapes=(Shape("cone"),))))
            ),
            1,
        )
