"""Timelines, fed poses and the gait: motion alone, with no physics."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.editing import poses_at
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.live.gait import Command
from deepmimic.anim.live.roaming import Roaming, stock_repertoire
from deepmimic.anim.live.sources import ClipSource, PoseStream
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
