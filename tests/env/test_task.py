import contextlib
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.kinematics import clearances
from deepmimic.anim.library import build_library
from deepmimic.env.tasks.episodes import TimeLimits
from deepmimic.env.tasks.starts import Starts, latest_falls
from deepmimic.interfaces.environment import End
from deepmimic.runtime.falls import MEAN_GAP
from deepmimic.runtime.references.clip_reference import ClipReference
from support import plain_bullet
from support.helpers import ONE, problem_for, stock_clip, stock_link_states

NO_CONTACT = np.zeros((1, 15), bool)


def started(skill="walk", phase=0.2, **settings):
    task = problem_for(skill, **settings).task(1)
    task.reset(ONE, np.random.default_rng(0), np.array([phase]))
    return task


def follow(task, change=lambda pose, velocity: None, touched=NO_CONTACT):
    """Advance with the character exactly on the clip, apart from `change`."""
    reference = task.reference
    time = reference.playback.time[0]
    reference.start(ONE, 0, time + 1 / 30)
    pose, velocity = reference.state.pose.copy(), reference.state.velocity.copy()
    reference.start(ONE, 0, time)
    change(pose[0], velocity[0])
    task.advance(ONE, pose, velocity, touched)
    return task


def test_reward_terms_match_hand_worked_numbers():
    def flip_and_bend_the_neck(pose, velocity):
        pose[3:7] *= -1
        neck = Rotation.from_quat(pose[11:15], scalar_first=True) * Rotation.from_rotvec(
            [0, 0.5, 0]
        )
        pose[11:15] = neck.as_quat(scalar_first=True)
        velocity[10] += 2

    def rise(pose, velocity):
        pose[1] += 0.1
        velocity[0] += 0.5

    assert follow(started()).rewards()[0] == pytest.approx(1)
    errors = -np.log(follow(started(), flip_and_bend_the_neck).reward.terms[0])
    assert errors == pytest.approx([2 * 0.0625 * 0.25, 0.1 * 0.0625 * 4, 0, 0, 0], abs=1e-9)
    task = follow(started(reward_weights=[0, 0, 0, 0, 3]), rise)
    assert -np.log(task.reward.terms[0]) == pytest.approx(
        [0, 0, 10 * 4 * 0.01, 5 * (0.01 + 0.01 * 0.25), 0.25], abs=1e-9
    )
    assert task.rewards()[0] == pytest.approx(math.exp(-0.25))


def test_a_step_and_its_reward_match_plain_pybullet():
    env, random = problem_for().env(1), np.random.default_rng(0)
    env.reset(ONE, random, np.array([0.1]))
    with (
        contextlib.closing(env),
        contextlib.closing(
            plain_bullet.Humanoid(env.engine.pose[0], env.engine.velocity[0])
        ) as plain,
    ):
        for _ in range(5):
            actions = env.spec.action.mean + env.spec.action.deviation * random.normal(
                0, 0.05, (1, 36)
            )
            state = plain.step(env.task.targets(actions, ONE)[0])
            reward, wanted = env.step(actions, ONE).rewards[0], env.task.reference.state
            assert env.engine.pose[0] == pytest.approx(state[0], abs=1e-4)
            assert reward == pytest.approx(
                plain_bullet.reward(state, (wanted.pose[0], wanted.velocity[0])), abs=1e-4
            )
            centres = [
                stock_link_states(pose, state[1])[0] - pose[:3]
                for pose in (state[0], wanted.pose[0])
            ]
            assert env.task.gaps[0, MEAN_GAP] == pytest.approx(
                np.linalg.norm(np.subtract(*centres), axis=1).mean(), abs=1e-4
            )


def test_the_classic_observation_matches_pybullet():
    task = started("cartwheel", 0.3, enable_rand_rot_reset=True)
    pose, observation = task.state.pose[0], task.observe(ONE)[0]
    links = stock_link_states(pose, task.state.velocity[0])
    x, _, z = Rotation.from_quat(pose[3:7], scalar_first=True).apply([1, 0, 0])
    unturn = Rotation.from_rotvec([0, -math.atan2(-z, x), 0])
    rotations = (unturn * Rotation.from_quat(links[1])).as_quat(canonical=True, scalar_first=True)
    places = np.c_[unturn.apply(links[0] - pose[:3]), rotations]
    speeds = np.c_[unturn.apply(links[6]), unturn.apply(links[7])]
    assert observation == pytest.approx(
        np.r_[0.3, pose[1], places.ravel(), speeds.ravel()], abs=1e-4
    )


def test_classic_actions():
    task = started()
    space = task.spec.action
    first = [0, 4, 8, 12, 13, 17, 31, 21]
    assert space.deviation[first] == pytest.approx([4.8, 4, 8.28, 6.28, 6.28, 12.56, 9.28, 6.28])
    assert space.low[first] == pytest.approx([-4.8, -4, -7.78, -7.85, -6.28, -12.56, -8.46, -4.71])
    actions = np.zeros((1, 36))
    actions[0, :5] = math.pi, 0, 5, 0, math.pi
    assert task.targets(actions, ONE)[0, :8] == pytest.approx([0, 0, 1, 0, 0, 1, 0, 0])


def test_an_offset_action_leads_the_clip():
    task = started(action_coding="offset-v1")
    knee = task.targets(np.full((1, 28), 0.25), ONE)[0, 12]
    task.reference.start(ONE, 0, task.reference.playback.time[0] + 1 / 60)
    assert knee == pytest.approx(
        task.reference.state.pose[0, 19] + 0.1 * task.reference.state.velocity[0, 15] + 0.25
    )


def test_episodes_start_all_over_the_clip_and_above_the_ground():
    task, ids = problem_for("backflip").task(400), np.arange(400)
    task.reset(ids, np.random.default_rng(0))
    assert np.histogram(task.reference.playback.time, 4, (0, 1.75))[0].min() > 70
    assert clearances(task.character.skeleton, task.reference.state, ids).min() < -0.01
    assert clearances(task.character.skeleton, task.state, ids).min() == pytest.approx(0)


def test_the_ways_an_episode_ends():
    def touching(body):
        return np.arange(15)[None] == body

    def sink(pose, _):
        pose[1] -= 0.3

    def blow_up(_, velocity):
        velocity[8] = np.nan

    def turn_round(pose, _):
        pose[3:7] = 0, 0, 1, 0

    fallen = follow(started(), touched=touching(4))
    assert (fallen.ends()[0], fallen.rewards()[0]) == (End.FAIL, 0)
    assert follow(started(), touched=touching(5)).ends()[0] == End.RUNNING
    assert follow(started("roll"), touched=touching(0)).ends()[0] == End.RUNNING
    assert follow(started(max_body_gap=0.25), sink).ends()[0] == End.FAIL
    assert follow(started(enable_root_rot_fail=True), turn_round).ends()[0] == End.FAIL
    assert follow(started(), blow_up).ends()[0] == End.EXPLODED
    timed, kick = started(time_lim_max=0.1), started("kick", 1.0, hold_end_frame=0.1)
    assert [follow(timed).ends()[0] for _ in range(3)] == [0, 0, End.TIMEOUT]
    assert [follow(kick).ends()[0] for _ in range(3)] == [0, 0, End.SUCCESS]


def test_time_limits_anneal_with_the_fourth_power():
    random = np.random.default_rng(0)
    assert TimeLimits((1, 1, 1), (17, 17, 1), 100).draw(1, 50, 0, random) == [2]
    assert TimeLimits((1, 1, 1), (17, 17, 1)).draw(1, 0, 0.5, random) == [2]
    drawn = TimeLimits((1, 9, 0.5), (1, 9, 0.5), exponential=True).draw(2000, 0, 0, random)
    assert drawn.mean() == pytest.approx(1.5, abs=0.05)


def test_tracking_errors_vanish_on_the_clip_and_point_back_to_it():
    def bend_the_knee(pose, _):
        pose[19] -= 0.2

    assert follow(started(observation_coding="tracking-v1")).observe(ONE)[
        0, 197:328
    ] == pytest.approx(0, abs=1e-6)
    observation = follow(started(observation_coding="tracking-v1"), bend_the_knee).observe(ONE)[0]
    assert observation[197 + 12] == pytest.approx(0.2)
    knee = observation[238 + 6 * 4 :][:6]
    assert (np.linalg.norm(knee[:3]), *knee[3:]) == pytest.approx(
        (0.4 * math.sin(0.1), 0, 0, 0.2), abs=1e-6
    )


def test_an_early_fall_is_retried_from_the_same_place():
    task = follow(follow(started(phase=0.5, retry_share=0.99)), touched=~NO_CONTACT)
    task.reset(ONE, np.random.default_rng(3))
    assert task.reference.playback.time[0] == pytest.approx(1.2666 / 2, abs=1 / 30)
    follow(task).reset(ONE, np.random.default_rng(3))
    assert task.reference.playback.time[0] != pytest.approx(1.2666 / 2, abs=0.2)


def test_a_long_clip_is_practised_where_it_fails(humanoid):
    walk, ids = stock_clip(), np.arange(400)
    reference = ClipReference(
        humanoid, build_library(humanoid, [replace(walk, times=30 * walk.times)]), 400
    )
    reference.start(ids, 0, 25.0)
    starts, random = (
        Starts(reference, problem_for(retry_share=0.8).task(1).rules),
        np.random.default_rng(0),
    )
    _, times = starts.practise(
        ids, ids < 3, np.full(400, 99), starts.anywhere(400, random, None, None), random
    )
    assert np.mean((times > 22.5) & (times < 24.7)) == pytest.approx(0.25, abs=0.06)
    far = reference.state.pose + 3 * np.eye(43)[2]
    reference.advance(ids, far)
    assert far[0, 2] - reference.state.pose[0, 2] == pytest.approx(0.15, abs=1e-3)


def test_an_impossible_clip_does_not_crowd_out_the_others():
    falls = np.array([[7, 0.5], [2, 1.5], *([4, time] for time in range(300)), [2, 2.5]])
    kept = [[7, 0.5], [2, 1.5], [4, 297], [4, 298], [4, 299], [2, 2.5]]
    assert latest_falls(falls, 100).tolist() == kept
    assert latest_falls(falls[2:-1], 1)[:, 1].tolist() == list(range(44, 300))


@pytest.mark.parametrize(
    ("skill", "permitted", "fallen"),
    [
        ("backflip", {5, 11}, set(range(15)) - {5, 11}),
        ("cartwheel", {5, 8, 11, 14}, {0, 1, 4}),
        ("roll", set(range(15)), set()),
    ],
)
def test_permitted_contacts_come_from_the_clip(skill, permitted, fallen):
    falls = set(
        problem_for(arg_file=None, motion_file=f"humanoid3d_{skill}.txt").task(1).rules.fall_bodies
    )
    assert not falls & permitted and falls >= fallen
