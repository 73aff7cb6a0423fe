"""Leads from and to standing, measured with MuJoCo's own kinematics."""

import json
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from deepmimic.anim.characters.load import load_character
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.leads.leading import with_leads
from deepmimic.anim.leads.standing import Standing
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import turned, yaw_from
from deepmimic.anim.robot_speeds import slowed_joints
from deepmimic.cli.main import main
from deepmimic.util.errors import InputError
from support.robots import biped, placed, quadruped, written

BENT = {"*_hip_pitch": -0.3, "*_knee": -0.6, "*_ankle_pitch": -0.3}


def robot_of(folder, name, text, defaults, **others):
    joints = {joint: {"Default": angle} for joint, angle in defaults.items()}
    settings = {"Robot": str(written(folder / name, text)), "Joints": joints | others}
    return load_character(written(folder / "robot.txt", json.dumps(settings)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("leads")


@pytest.fixture(scope="module")
def robot(folder):
    return robot_of(folder, "biped.xml", biped(), BENT)


@pytest.fixture(scope="module")
def walk(robot, folder):
    flags = ["--character_files", str(folder / "robot.txt"), "-o", str(folder / "walk.txt")]
    assert main(["motion", "import", "humanoid3d_walk.txt", *flags]) == 0
    return load_motions(folder / "walk.txt", robot)[0]


def soles(robot, poses):
    """(poses, 2 feet, 4 corners, 3), and the centres of mass. Z is up."""
    model = mujoco.MjModel.from_xml_string(biped())
    names = [robot.robot.links[own].joint_name for own in robot.driven]
    assert names == [model.joint(own).name for own in range(1, model.njnt)]
    corners = np.array([[x, y, -0.015] for x in (-0.1, 0.1) for y in (-0.04, 0.04)])
    boxes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_BOX)
    found, centers = [], []
    for pose in poses:
        data = placed(model, pose)
        found.append(
            [data.geom_xpos[box] + corners @ data.geom_xmat[box].reshape(3, 3).T for box in boxes]
        )
        centers.append(data.subtree_com[1].copy())
    return np.array(found), np.array(centers)


def lead_lengths(led, motion):
    first = np.abs(led.poses - motion.poses[0]).max(axis=1).argmin()
    return first, len(led.poses) - first - len(motion.poses)


@pytest.mark.parametrize("seed", range(4))
def test_any_cut_of_a_walk_is_reached_from_rest_and_left_for_it_by_real_steps(robot, walk, seed):
    random = np.random.default_rng(seed)
    frames = slice(random.integers(15), random.integers(20, len(walk.times)))
    poses = turned(walk.poses[frames], random.uniform(-3, 3))
    cut = Motion("cut", walk.times[: len(poses)], poses, False)
    led, words = with_leads(robot, cut, 10)
    before, after = lead_lengths(led, cut)
    assert led.poses[before:-after] == pytest.approx(poses) and not words
    default = robot.mechanics.column("default_angle")[robot.driven]
    for lead in (led.poses[: before + 1], led.poses[-after - 1 :][::-1]):
        assert lead[0, 7:] == pytest.approx(default) and (lead[:5] == lead[0]).all()
        corners, centers = soles(robot, lead)
        heights = corners[..., 2]
        assert np.abs(heights[0]).max() < 1e-3 and heights.min() > -1e-3
        travel = np.linalg.norm(np.diff(corners.mean(axis=2)[..., :2], axis=0), axis=2)
        flat = heights.max(axis=2) < 0.004
        assert (travel * (flat[1:] & flat[:-1])).sum(axis=0).max() < 0.02 < travel.sum(axis=0).min()
        assert (heights.min(axis=2).max(axis=0) > 0.03).all()
        assert heights.min(axis=(1, 2))[:-5].max() < 0.005  # It never leaves the ground.
        # A pendulum's centre of pressure stays near the feet that are down.
        path = centers[:-4:2, :2]
        pressures = (
            path[1:-1] - np.diff(path, 2, axis=0) / (2 * walk.times[1]) ** 2 * centers[0, 2] / 9.81
        )
        for pressure, own in zip(pressures, corners[2::2], strict=False):
            down = own[own[..., 2].min(axis=1) < 0.02].reshape(-1, 3)[:, :2]
            assert (down.min(axis=0) - 0.08 < pressure).all() and (
                pressure < down.max(axis=0) + 0.08
            ).all()
    assert np.abs(np.diff(led.poses[:, 7:], axis=0)).max() < 0.45


def test_a_loop_is_repeated_and_a_led_clip_is_left_alone(robot, walk):
    short, long = (with_leads(robot, walk, seconds)[0] for seconds in (0.1, 5 * walk.length))
    assert not long.loops and long.length - short.length == pytest.approx(4 * walk.length)
    stride = walk.poses[-1, 0] - walk.poses[0, 0]
    assert long.poses[-1, 0] - short.poses[-1, 0] == pytest.approx(4 * stride, abs=1e-3)
    assert (with_leads(robot, long, 1)[0].poses == long.poses).all()
    bend = replace(walk, poses=turned(walk.poses, np.linspace(0, 0.5, len(walk.poses))))
    once, thrice = (with_leads(robot, bend, count * walk.length)[0] for count in (1, 3))
    assert yaw_from(once.poses[-1], thrice.poses[-1]) == pytest.approx(1, abs=0.02)


def test_feet_that_already_stand_right_take_no_step(robot):
    poses = np.tile(Standing(robot).pose, (10, 1))
    poses[:, -1] += 0.5  # An elbow.
    led = with_leads(robot, Motion("wave", np.arange(10) / 30, poses, False), 10)[0]
    assert led.length > 2 and np.ptp(soles(robot, led.poses)[0], axis=0).max() < 2e-3


def test_a_quadruped_steps_in_diagonal_pairs(tmp_path):
    dog = robot_of(tmp_path, "dog.urdf", quadruped(), {"*_thigh_joint": 0.8, "*_calf_joint": -1.6})
    standing = Standing(dog)
    names = [dog.bodies[foot].name[:2] for foot in standing.feet[standing.groups == 0]]
    assert sorted(names) in (["FL", "RR"], ["FR", "RL"])
    poses = np.tile(standing.pose, (10, 1))
    poses[:, 0] = np.arange(10) * 0.03
    led = with_leads(dog, Motion("glide", np.arange(10) / 30, poses, False), 10)[0]
    assert standing.matches(led.poses[:3]) and standing.matches(led.poses[-3:])
    assert led.poses[0, 0] < -0.03 and led.poses[-1, 0] > 0.3


def test_a_clip_that_does_not_end_on_its_feet_is_refused(robot, walk):
    poses = walk.poses.copy()
    poses[-1, 1] = 0.3
    with pytest.raises(InputError, match=r"walk.txt: ends with \w+ on the ground.*--leads false"):
        with_leads(robot, replace(walk, poses=poses, loops=False), 10)


def test_a_joint_that_is_too_quick_sets_off_earlier_and_arrives_later(tmp_path):
    slow = robot_of(tmp_path, "biped.xml", biped(), BENT, right_elbow={"SpeedLim": 4})
    poses = np.tile(Standing(slow).pose, (41, 1))
    poses[20:, -1] += 0.9
    motion = Motion("jerk", np.arange(41) / 30, poses, False)
    slowed, words = slowed_joints(slow, motion)
    angles = slowed.poses[:, -1] - poses[0, -1]
    assert np.diff(angles).max() == pytest.approx(3 / 30) and angles[
        [0, 11, 28, 40]
    ] == pytest.approx([0, 0, 0.9, 0.9])
    assert (
        angles[19] + angles[20] == pytest.approx(0.9)
        and (slowed.poses[:, :-1] == poses[:, :-1]).all()
    )
    assert "right_elbow by 0.40 rad" in words and slowed_joints(slow, slowed) == (slowed, "")
