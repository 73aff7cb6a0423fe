"""Timelines, fed poses and the gait: motion alone, with no physics."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.editing import poses_at
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import posed
from deepmimic.anim.live.roaming import Roaming, stock_repertoire
from deepmimic.anim.live.sources import ClipSource, PoseStream
from deepmimic.anim.live.steering import Command
from deepmimic.anim.live.timeline import Timeline
from deepmimic.anim.pose_changes import axis_heights, changes, moved, turned, yaw_from
from support.helpers import random_state, stock_clip


def played(timeline, frames, before=lambda: None):
    poses = []
    for _ in range(frames):
        before()
        poses.append(timeline.window()[0])
        timeline.advance()
    return np.array(poses)


@pytest.mark.parametrize("seed", range(5))
def test_pose_changes_agree_with_scipy(humanoid, seed):
    random = np.random.default_rng(seed)
    start, end = (random_state(humanoid, random)[0][None] for _ in range(2))
    first, last = (Rotation.from_quat(pose[0, 3:7], scalar_first=True) for pose in (start, end))
    change = changes(humanoid, start, end)
    assert change[0, 3:6] == pytest.approx((last * first.inv()).as_rotvec())
    assert changes(humanoid, moved(humanoid, start, change), end) == pytest.approx(0, abs=1e-7)
    assert axis_heights(start[0]) == pytest.approx(first.as_matrix()[1])
    yaw = random.uniform(-3, 3)
    assert math.remainder(
        yaw_from(start[0], turned(start, yaw)[0]) - yaw, math.tau
    ) == pytest.approx(0)


def test_a_change_of_clip_at_any_moment_is_no_faster_than_the_clips(humanoid):
    random = np.random.default_rng(0)
    clips = [stock_clip(name) for name in ("walk", "punch", "dance_a", "crawl")]
    timeline, pieces = Timeline(humanoid, 30, 11, ClipSource(humanoid, clips[0])), []
    for _ in range(60):
        timeline.add(ClipSource(humanoid, clips[random.integers(4)], random.uniform(0, 0.5)))
        pieces.append(played(timeline, random.integers(2, 20)))
    poses = np.vstack(pieces)
    steps = np.abs(changes(humanoid, poses[:-1], poses[1:]))
    assert steps[:, :3].max() < 0.1 and steps[:, 3:].max() < 0.8


def test_a_timeline_of_one_clip_is_that_clip(humanoid):
    clip = stock_clip("kick")
    poses = played(Timeline(humanoid, 30, 11, ClipSource(humanoid, clip)), 40)
    assert poses == pytest.approx(poses_at(humanoid, clip, np.arange(40) / 30))


def test_fed_poses_are_interpolated_and_then_coast_to_rest(humanoid):
    pose = stock_clip().poses[0] * np.r_[0, np.ones(42)]
    stream = PoseStream(humanoid, pose)
    for time in (0.1, 0.25, 0.3):
        stream.add(time, pose + 2 * time * np.eye(43)[0])
    travel = stream.poses(np.array([0.05, 0.2, 0.3, 0.31, 50, 60]))[:, 0]
    assert travel == pytest.approx([0.1, 0.4, 0.6, 0.62, 1.6, 1.6], abs=1e-3)


@pytest.mark.parametrize(("heading", "speed"), [(0, 0), (3, 0.4), (-1.5, 1.5), (2.5, 3)])
def test_the_gait_reaches_its_command_and_stays_above_the_ground(humanoid, heading, speed):
    roaming = Roaming(humanoid, stock_repertoire(humanoid), 30, 11)
    roaming.command = Command(heading, speed)
    poses = played(roaming.timeline, 211, roaming.plan)
    wanted = speed * math.cos(heading), -speed * math.sin(heading)
    assert (poses[-1, 0:3:2] - poses[-91, 0:3:2]) / 3 == pytest.approx(wanted, abs=0.04)
    lowest = body_heights(humanoid, poses).min(axis=1)
    assert lowest.min() > -1e-6 and np.quantile(lowest, 0.2) < 0.02


def commanded(character, commands, frames):
    """The poses under each command in turn, and the rows of their bodies."""
    roaming, pieces = Roaming(character, stock_repertoire(character), 30, 11), []
    for roaming.command in commands:
        pieces.append(played(roaming.timeline, frames, roaming.plan))
    poses = np.vstack(pieces)
    return poses, posed(character, poses).bodies


def sliding(character, poses, bodies):
    """The mean m/s of the lower foot while it is on the ground."""
    heights = body_heights(character, poses)[:, [5, 11]]
    heights = np.maximum(heights[1:], heights[:-1])
    speeds = 30 * np.linalg.norm(np.diff(bodies[:, [5, 11]][..., [3, 5]], axis=0), axis=2)
    lower = np.arange(len(heights)), heights.argmin(axis=1)
    return speeds[lower][heights[lower] < 0.005].mean()


@pytest.mark.parametrize(
    ("bearing", "asked", "reached"),
    [(90, 0.4, 0.4), (-90, 3, 0.6), (180, 0.7, 0.7), (180, 3, 1.2), (45, 1, 1), (-135, 0.8, 0.8)],
)
def test_the_gait_faces_one_way_and_goes_another(humanoid, bearing, asked, reached):
    heading = 1 + math.radians(bearing)
    poses, bodies = commanded(humanoid, [Command(heading, asked, facing=1.0)], 211)
    wanted = reached * math.cos(heading), -reached * math.sin(heading)
    assert (poses[-1, 0:3:2] - poses[-91, 0:3:2]) / 3 == pytest.approx(wanted, abs=0.03)
    chest = Rotation.from_quat(bodies[-91:, 1, 6:10], scalar_first=True).apply([1, 0, 0]).mean(0)
    assert math.atan2(-chest[2], chest[0]) == pytest.approx(1, abs=0.05)
    # A foot that rolls counts too, so the measure is the straight walk at that speed.
    straight = (rows[-91:] for rows in commanded(humanoid, [Command(0, reached)], 150))
    assert sliding(humanoid, poses[-91:], bodies[-91:]) < 1.1 * sliding(humanoid, *straight)


def test_the_feet_never_cross_however_the_way_changes(humanoid):
    random = np.random.default_rng(0)
    commands = [Command(random.integers(8) * math.pi / 4, 1.0, facing=0.0) for _ in range(40)]
    poses, bodies = commanded(humanoid, [*commands, *[Command(facing=0.0)] * 5], 23)
    pelvis = Rotation.from_quat(poses[:, 3:7], scalar_first=True)
    ahead, _, apart = pelvis.inv().apply(bodies[:, 5, :3] - bodies[:, 11, :3]).T
    assert apart.min() > 0 and apart.max() < 0.83  # That is a leg's length.
    assert apart[np.abs(ahead) < 0.18].min() > 0.09  # And those are a foot's length and width.
    assert apart[-1] == pytest.approx(apart[0], abs=0.01)
    assert np.abs(changes(humanoid, poses[:-1], poses[1:])).max() < 0.4


@pytest.mark.parametrize("speed", [2, 3])
def test_a_runner_leans_by_5_to_10_degrees(humanoid, speed):
    poses, bodies = commanded(humanoid, [Command(0, speed)], 150)
    x, y, _ = (bodies[-60:, 2, :3] - poses[-60:, :3]).mean(axis=0)
    assert 5 < math.degrees(math.atan2(x, y)) < 10
