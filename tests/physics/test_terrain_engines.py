"""Boxes, fields and the ball: the vector engine against PyBullet, and both against hand-worked numbers."""

import contextlib
import copy

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.kinematics import CENTER, posed
from deepmimic.anim.poses import zero_pose
from deepmimic.physics.engines.bullet import course as bullet_course
from deepmimic.physics.engines.registry import build_engine
from deepmimic.physics.objects import ball_in_hand, take_hold
from deepmimic.physics.rates import STOCK_PHYSICS
from deepmimic.physics.terrain.course import Course, HeightField, Terrain
from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.world import World
from support.helpers import ONE, replay_problem

ENGINES = ["pybullet", "vector"]


def gaps_after_one_action(problem, steps):
    """The largest difference in any coordinate, with the vector engine put back on PyBullet's path each time."""
    with contextlib.closing(problem.test_env(1)) as judge:
        ours, policy, gaps = problem.test_env(1, "vector"), problem.policy(judge.spec), []
        observations, _ = (env.reset(ONE, np.random.default_rng(3)) for env in (judge, ours))
        for _ in range(steps):
            ours.engine.pose[:], ours.engine.velocity[:] = judge.engine.pose, judge.engine.velocity
            observations, _, ends = judge.step(policy.act(observations), ONE)
            ours.engine.step(judge.task.latest_targets, ONE)
            gaps.append(np.abs(ours.engine.pose - judge.engine.pose).max())
            assert not ends[0]
    return gaps


@pytest.mark.parametrize(
    ("skill", "flags", "median"),
    [
        ("gaps", {}, 1e-4),
        ("stairs", {}, 1e-2),
        ("beam", {}, 1e-3),
        ("walk", {"terrain": "ramps", "terrain_difficulty": 0.3}, 1e-4),
        ("walk", {"terrain": "bumps", "terrain_difficulty": 0.2}, 1e-2),
    ],
)
def test_the_engines_agree_on_a_course(skill, flags, median):
    gaps = gaps_after_one_action(replay_problem(f"run_humanoid3d_{skill}_args.txt", **flags), 120)
    assert np.median(gaps) < median and np.percentile(gaps, 90) < 0.03


@contextlib.contextmanager
def scene(name, character, course=None, field=None, ball=None, place=(0, 50, 0), turn=(1, 0, 0, 0)):
    """Gives a function that goes on for some seconds, holding the zero pose, and returns the engine."""
    courses = Courses(Terrain(field=field, floor=-0.02), 1)
    courses.lay(ONE, [course or Course()])
    pose = np.r_[place, turn, zero_pose(character)[7:]][None]
    if ball and ball.held[0]:
        take_hold(ball, ONE, posed(character, pose).bodies)
    with contextlib.closing(
        build_engine(name, World(character, STOCK_PHYSICS, courses, (ball,) if ball else ()), 1)
    ) as engine:
        engine.set_state(ONE, pose, np.zeros((1, character.velocity_size)))

        def run(seconds, targets=pose[:, 7:]):
            for _ in range(round(30 * seconds)):
                engine.step(targets, ONE)
            return engine

        yield run


def tilted(degrees, halves=(5, 0.5, 5), middle=(0, 2, 0)):
    turn = Rotation.from_euler("z", degrees, degrees=True).as_quat(scalar_first=True)
    return Course(np.r_[middle, turn, halves][None])


def test_a_body_comes_to_lie_alike_on_a_tilted_box_and_across_an_edge(humanoid):
    lying = Rotation.from_euler("z", 90, degrees=True).as_quat(scalar_first=True)
    for course, height in ((tilted(15), 2.9), (tilted(0, (0.45, 0.5, 2)), 2.7)):
        results = []
        for name in ENGINES:
            with scene(name, humanoid, course, place=(0, height, 0), turn=lying) as run:
                engine = run(1)
                results.append((engine.pose[0, :3].copy(), engine.touched[0, :2].copy()))
        assert results[0][0] == pytest.approx(results[1][0], abs=0.02) and results[0][0][1] > 2.5
        assert results[0][1].tolist() == results[1][1].tolist() and results[0][1].any()


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("on_field", [False, True])
def test_a_ball_rolls_down_a_slope_at_five_sevenths_of_its_pull(humanoid, name, on_field):
    slope, ball = np.radians(20), ball_in_hand(humanoid, 1, 8, 0.1, 0.5)
    heights = 2 + 0.5 / np.cos(slope) + np.tan(slope) * np.outer([-5, 5], [1, 1])
    ground = (
        {"field": HeightField(heights.astype(np.float32), 10)}
        if on_field
        else {"course": tilted(20)}
    )
    ball.pose[0, :3] = 0, 2 + 0.6 / np.cos(slope), 3
    with scene(name, humanoid, ball=ball, **ground) as run:
        run(1)
    speed = 5 / 7 * 9.8 * np.sin(slope)
    assert ball.velocity[0, :3] == pytest.approx(
        -speed * np.array([np.cos(slope), np.sin(slope), 0]), abs=0.04
    )
    assert ball.velocity[0, 5] == pytest.approx(speed / 0.1, rel=0.03)


def test_a_ball_swings_with_the_hand_and_then_flies_alike(humanoid):
    raised, flights = zero_pose(humanoid)[None, 7:], []
    at = humanoid.quaternion_starts[humanoid.body_id("right_shoulder")] - 7
    raised[0, at : at + 4] = np.cos(1), 0, 0, np.sin(1)
    for name in ENGINES:
        ball = ball_in_hand(humanoid, 1, 8, 0.037, 0.145)
        ball.held[0] = True
        with scene(name, humanoid, ball=ball) as run:
            hand = posed(humanoid, run(0.1, raised).pose).bodies[0, 8, CENTER : CENTER + 3]
            assert np.linalg.norm(ball.pose[0, :3] - hand) == pytest.approx(0.037, abs=0.01)
            ball.held[0], before = False, np.r_[ball.pose[0, :3], ball.velocity[0, :3]]
            run(0.5, raised)
        assert before[3] > 1 and ball.velocity[0, :3] == pytest.approx(
            before[3:6] - [0, 4.9, 0], abs=1e-3
        )
        flights.append(np.r_[ball.pose[0, :3], ball.velocity[0, :3]])
    assert flights[0] == pytest.approx(flights[1], abs=0.03)


@pytest.mark.parametrize("name", ENGINES)
def test_a_ball_that_hits_the_character_gives_it_momentum(humanoid, name):
    ball = ball_in_hand(humanoid, 1, 8, 0.1, 5.0)
    ball.pose[0, :3], ball.velocity[0, 0] = (-0.5, 50.07, 0), 4
    with scene(name, humanoid, ball=ball) as run:
        engine = run(0.3)
        centres = [
            humanoid.skeleton.mass_share @ posed(humanoid, run(seconds).pose).bodies[0, :, CENTER]
            for seconds in (0, 0.1)
        ]
    assert ball.velocity[0, 0] < 1 and not engine.touched.any()
    assert 45 * (centres[1] - centres[0]) / 0.1 + 5 * ball.velocity[0, 0] == pytest.approx(
        20, rel=0.03
    )


def test_a_character_is_not_changed_by_its_neighbours_or_by_being_copied():
    problem, ids = replay_problem("run_humanoid3d_stairs_args.txt"), np.arange(5)
    env = problem.test_env(5, "vector")
    policy, observations = problem.policy(env.spec), env.reset(ids, np.random.default_rng(0))
    for _ in range(45):
        observations = env.step(policy.act(observations), ids).observations
    twin, actions = copy.deepcopy(env), policy.act(observations)
    assert len({course.boxes[5, 1] for course in env.task.courses.current}) == 5
    env.engine.pose[0] = np.nan
    for _ in range(5):
        env.step(actions, ids)
        twin.step(actions, ids[3:4])
    assert np.array_equal(env.engine.pose[3], twin.engine.pose[3])


def test_pybullet_goes_on_alike_in_the_client_that_replaces_a_full_one(monkeypatch):
    monkeypatch.setattr(bullet_course, "MAX_ADDED", 10)
    problem, ends, clients = replay_problem("run_humanoid3d_gaps_args.txt"), [], []
    with contextlib.closing(problem.test_env(1)) as env:
        for _ in range(2):
            policy, observations = (
                problem.policy(env.spec),
                env.reset(ONE, np.random.default_rng(0)),
            )
            for _ in range(30):
                observations = env.step(policy.act(observations), ONE).observations
            ends.append(env.engine.pose.copy())
            clients.append(env.engine.bodies[0].scene)
        assert clients[0].client == -1 and ends[0] == pytest.approx(ends[1], abs=1e-6)


@pytest.mark.parametrize("skill", ["stairs", "throw"])
def test_a_copy_in_pybullet_has_the_course_and_the_ball(skill):
    problem = replay_problem(f"run_humanoid3d_{skill}_args.txt")
    with contextlib.closing(problem.test_env(1)) as env:
        policy, observations = problem.policy(env.spec), env.reset(ONE, np.random.default_rng(0))
        for _ in range(36):
            observations = env.step(policy.act(observations), ONE).observations
        with contextlib.closing(copy.deepcopy(env)) as twin:
            for own in (twin, env):
                seen = observations
                for _ in range(10):
                    seen = own.step(policy.act(seen), ONE).observations
            assert twin.engine.pose[0, :3] == pytest.approx(env.engine.pose[0, :3], abs=0.02)
            for ball, copied in zip(env.task.world.others, twin.task.world.others, strict=True):
                assert copied.pose[0, :3] == pytest.approx(ball.pose[0, :3], abs=0.1)
