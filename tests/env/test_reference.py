import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.kinematics import CENTER, LINEAR
from deepmimic.anim.library import build_library
from deepmimic.runtime.references.clip_reference import ClipReference
from deepmimic.util.resources import find
from support.helpers import ONE


def reference_for(character, skill, **options):
    motions = load_motions(find(f"humanoid3d_{skill}.txt", "motions"), character)
    return ClipReference(character, build_library(character, motions), 1, **options)


@pytest.mark.parametrize("skill", ["roll", "backflip", "kick"])
def test_clips_blend_as_scipy_does(humanoid, skill):
    frames = np.array(json.loads(find(f"humanoid3d_{skill}.txt", "motions").read_text())["Frames"])
    times, reference = np.r_[0, np.cumsum(frames[:-1, 0])], reference_for(humanoid, skill)
    for time in np.random.default_rng(0).uniform(0, times[-1], 20):
        reference.start(ONE, 0, time)
        pose = reference.state.pose[0]
        for column in (0, 1, 2, 19):
            assert pose[column] == pytest.approx(np.interp(time, times, frames[:, column + 1]))
        for start in humanoid.quaternion_starts.values():
            expected = Slerp(
                times, Rotation.from_quat(frames[:, start + 1 : start + 5], scalar_first=True)
            )(time)
            assert expected.approx_equal(
                Rotation.from_quat(pose[start : start + 4], scalar_first=True), 1e-7
            )


def test_reference_velocities_are_the_motion_of_its_bodies(humanoid):
    reference = reference_for(humanoid, "cartwheel")
    reference.start(ONE, 0, 1.005, yaws=2.0)
    before = reference.state.bodies[0].copy()
    reference.start(ONE, 0, 1.005 + 1e-6, yaws=2.0)
    moved = (reference.state.bodies[0] - before)[:, CENTER : CENTER + 3] / 1e-6
    assert moved == pytest.approx(before[:, LINEAR : LINEAR + 3], abs=1e-3)


def test_wrapping_travels_level_and_none_holds_still(humanoid):
    walk, getup = reference_for(humanoid, "walk"), reference_for(humanoid, "getup_facedown")
    walk.start(ONE, 0, 0.3)
    first = walk.state.pose[0].copy()
    walk.start(ONE, 0, 0.3 + 2 * walk.library.length[0])
    assert walk.state.pose[0, :2] - first[:2] == pytest.approx([2 * 1.239, 0], abs=2e-3)
    getup.start(ONE, 0, 100.0)
    assert getup.state.pose[0] == pytest.approx(getup.library.poses[-1])
    assert not getup.state.velocity.any()


def test_root_sync_acts_only_at_a_new_cycle(humanoid):
    reference = reference_for(humanoid, "walk", sync_heading=True)
    reference.start(ONE, 0, 1.27, yaws=1.0)
    poses = reference.state.pose + np.r_[5, 5, 5, np.zeros(40)]
    reference.start(ONE, 0, 1.21)
    reference.advance(ONE, poses)
    assert reference.state.pose[0, 0] < 2
    reference.advance(ONE, poses)
    assert reference.state.pose[0, :3] == pytest.approx(poses[0, :3] - [0, 5, 0], abs=0.01)
    assert reference.playback.yaw[0] == pytest.approx(1, abs=0.02)
