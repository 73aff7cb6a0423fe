"""One contract for both engines, and the vector engine against PyBullet."""

import contextlib
import json
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.agreement import Shadowed, compare
from deepmimic.anim.character import FIXED, HINGE, ROOT, SPHERICAL, Body, Character, Shape
from deepmimic.anim.kinematics import CENTER, LINEAR, empty_state, place_bodies
from deepmimic.env.engines.bullet import BulletEngine
from deepmimic.env.engines.vector.engine import VectorEngine
from deepmimic.env.engines.vector.lanes import WIDTH
from deepmimic.training.logs import read_rows
from deepmimic.util.errors import InputError
from deepmimic.world import build_task
from tests.helpers import DEEPMIMIC, ONE, random_state, request_for, run, small_agent


@pytest.fixture(params=[BulletEngine, VectorEngine])
def make(request):
    with contextlib.ExitStack() as stack:
        yield lambda character, size: stack.enter_context(
            contextlib.closing(request.param(character, size))
        )


def on_the_clip(engine, height=0.0, still=False):
    size = len(engine.pose)
    task = build_task(request_for(), size)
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
    assert np.median(record.flight or [0]) < 1e-3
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
        VectorEngine(Character("creature", (*bodies[:4], replace(bodies[4], shapes=()))), 1)


def test_the_vector_env_steps_like_single_ones():
    envs = gymnasium.make_vec("DeepMimicWalk-v0", num_envs=WIDTH + 3, engine="vector")
    assert not isinstance(envs, gymnasium.vector.SyncVectorEnv)
    assert isinstance(envs, gymnasium.vector.VectorEnv)
    first, _ = envs.reset(seed=0, options={"phase": 0.2})
    with gymnasium.make("DeepMimicWalk-v0") as single:
        assert single.reset(options={"phase": 0.2})[0] == pytest.approx(first[-1])
        for _ in range(100):
            observations, rewards, terminated, truncated, info = envs.step(
                np.zeros(envs.action_space.shape)
            )
            _, reward, done, _, single_info = single.step(np.zeros(28))
            assert observations in envs.observation_space
            assert (rewards[-1], info["reward_pose"][0]) == pytest.approx(
                (reward, single_info["reward_pose"]), abs=0.01
            )
            assert (terminated == done).all()
            if done:
                break
    # The step after an end only resets.
    observations, rewards, terminated, truncated, _ = envs.step(np.zeros(envs.action_space.shape))
    assert not (rewards.any() or terminated.any() or truncated.any())
    assert len(set(observations[:, 0])) == envs.num_envs
    envs.close()


def test_a_short_walk_learned_in_the_vector_engine_walks_in_pybullet(tmp_path):
    flags = "--arg_file", "train_humanoid3d_walk_args.txt", "--engine", "vector", "--num_workers", 2
    assert (
        "in PyBullet"
        in run(*DEEPMIMIC, "train", *flags, "--max_samples", 400_000, timeout=600).stdout
    )
    scores = json.loads(
        run(
            *DEEPMIMIC,
            "eval",
            "--model_files",
            "output",
            "--episodes",
            8,
            "--seconds",
            5,
            "--pushes",
            "false",
            "--json",
        ).stdout
    )
    assert scores["return"] > 0.85
    assert scores["survival"] > 0.85
    assert read_rows(tmp_path / "output/progress.csv")[0]["Test_Score"] < 0.3


def test_a_run_resumes_on_the_other_engine(tmp_path):
    run(*DEEPMIMIC, "train", *small_agent(), "--max_samples", 128)
    run(*DEEPMIMIC, "train", "--resume", "--engine", "vector", "--max_samples", 512)
    rows = read_rows(tmp_path / "output/progress.csv")
    assert [row["Iteration"] for row in rows] == list(range(len(rows)))
    assert np.isnan(rows[0]["PyBullet_Score"])
    assert rows[-1]["PyBullet_Score"] > 0
