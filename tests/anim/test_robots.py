"""Robots' files and clips against MuJoCo's reading of them, and retargeting onto a robot."""

import itertools
import json
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.characters.fitted_shapes import fitted_shape
from deepmimic.anim.characters.load import load_character
from deepmimic.anim.characters.robot_names import find_character
from deepmimic.anim.clip_files import write_clip
from deepmimic.anim.clip_sets import clip_sources, load_motions
from deepmimic.anim.formats.choice import Choice
from deepmimic.anim.jacobians import inverse_masses
from deepmimic.anim.kinematics import posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import zero_pose
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget_clip
from deepmimic.anim.robot_frames import link_frames
from deepmimic.cli.main import main
from deepmimic.util.errors import InputError
from deepmimic.util.resources import find
from support.helpers import FIXTURES, SHARED
from support.robots import biped, joint, placed, quadruped, random_poses, written


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return load_character(written(tmp_path_factory.mktemp("robot") / "biped.xml", biped()))


def retargeted(skill, humanoid, robot):
    (clip,) = load_motions(find(f"humanoid3d_{skill}.txt", "motions"), humanoid)
    return retarget_clip(clip, humanoid, robot, Overrides()).motion


@pytest.fixture(scope="module")
def walk(humanoid, robot):
    return retargeted("walk", humanoid, robot)


def test_mjcf_links_stand_where_mujoco_puts_them(robot):
    model, poses = (
        mujoco.MjModel.from_xml_string(biped()),
        random_poses(robot, 3, np.random.default_rng(0)),
    )
    links = [robot.body_id(model.body(own).name) for own in range(1, model.nbody)]
    for pose, places, axes in zip(
        poses, *link_frames(robot, posed(robot, poses).bodies, links), strict=True
    ):
        data = placed(model, pose)
        assert places == pytest.approx(data.xpos[1:], abs=1e-9)
        assert axes.reshape(-1, 9) == pytest.approx(data.xmat[1:], abs=1e-9)
    assert robot.bodies[robot.robot.anchor].name == "torso"


def test_a_urdf_keeps_its_stated_masses_and_inertias():
    dog = load_character(written("dog.urdf", quadruped()))
    ends = '<parent link="world"/><child link="trunk"/>'
    floating = f'<link name="world"/><joint name="free" type="floating">{ends}</joint>'
    model = mujoco.MjModel.from_xml_string(quadruped().replace("</robot>", f"{floating}</robot>"))
    bodies, joints = inverse_masses(dog, posed(dog, zero_pose(dog)[None]).bodies[0])
    assert joints == pytest.approx(model.dof_invweight0[6:], rel=1e-4)
    assert bodies == pytest.approx(model.body_invweight0[1:, 0], rel=1e-4)
    body, link = joint(dog, "RL_calf_joint")
    assert (body.max_torque, link.speed_limit, link.default_angle) == (40, 30, -0.8)


def test_a_urdf_without_real_motors_or_under_older_settings_is_a_plain_character():
    written("dog.urdf", quadruped())
    assert not load_character(written("toy.urdf", quadruped().replace('effort="40"', ""))).robot
    assert not load_character(written("dog.txt", '{"Version": 2, "Urdf": "dog.urdf"}')).robot


def test_gains_come_from_the_settings_then_the_file_then_the_armature():
    servos = '<actuator><position joint="waist" kp="300" kv="7" forcerange="-60 60"/></actuator>'
    written("biped.xml", biped(servos))
    robot = load_character(written("own.txt", (FIXTURES / "character_version_3.txt").read_text()))
    for name, wanted in {
        "right_knee": (200, 5, 120),
        "waist": (300, 7, 60),
        "left_elbow": (78.957, 5.0265, 90),
        "left_ankle_roll": (39.478, 2.5133, 90),
    }.items():
        body = joint(robot, name)[0]
        assert (body.stiffness, body.damping, body.max_torque) == pytest.approx(wanted, rel=1e-4)
    assert (robot.robot.actions_per_second, robot.robot.substeps) == (100, 2)
    assert [robot.bodies[own].name for own in robot.robot.tracked] == [
        "pelvis",
        "left_foot",
        "head",
    ]


def test_only_neighbours_and_excluded_pairs_pass_through_each_other():
    excluded = '<contact><exclude body1="left_shin" body2="right_shin"/></contact>'
    robot = load_character(written("biped.xml", biped(excluded)))

    def collide(*names):
        return robot.collide(*sorted(map(robot.body_id, names)))

    assert collide("torso", "left_forearm") and collide("left_foot", "right_shin")
    assert not collide("left_shin", "right_shin") and not collide("left_shin", "left_foot")
    assert not collide("head", "left_arm")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            biped().replace('name="waist"', 'name="waist" type="slide"'),
            "joint waist: a slide joint",
        ),
        (
            biped('<equality><joint name="gear" joint1="waist"/></equality>'),
            "equality gear: closed",
        ),
        (
            biped().replace("<freejoint/>", "<frejoint/>"),
            r"MuJoCo cannot read it .*frejoint.*line 6",
        ),
        ("<mujoco/>", "needs a moving joint"),
    ],
    ids=range(4),
)
def test_what_cannot_be_simulated_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=f"bad.xml.*{message}"):
        load_character(written("bad.xml", text))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"Joints": {"left_nee": {}}}, "no joint is called 'left_nee'. Did you mean left_knee"),
        ({"Joints": {"waist": {"Default": 2}}}, "waist: Default must be a number from"),
        ({"Anchor": "chest"}, "no body is called 'chest'"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    written("biped.xml", biped())
    with pytest.raises(InputError, match=message):
        load_character(written("own.txt", json.dumps({"Robot": "biped.xml", **settings})))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(InputError, match=r"biped.xml: reading MJCF needs .*deepmimic\[mujoco\]"):
        load_character(written("biped.xml", biped()))
    monkeypatch.setattr("deepmimic.anim.characters.robot_names.PACKAGE", "no-such-robots")
    with pytest.raises(InputError, match=r"cannot find the file g1.*deepmimic\[robots\]"):
        find_character("g1")


def test_a_short_name_is_found_in_the_installed_package(monkeypatch, tmp_path):
    (record := tmp_path / "few_robots-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: few-robots\nVersion: 1\n")
    (record / "RECORD").write_text("share/dog.urdf,,\n")
    (tmp_path / "share").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("deepmimic.anim.characters.robot_names.PACKAGE", "few-robots")
    path = written("share/dog.urdf", quadruped())
    assert find_character("Dog") == path


def test_a_mesh_becomes_the_primitive_that_it_resembles(capsys):
    corners = np.array(np.meshgrid(*[[-1, 1]] * 3)).reshape(3, -1).T
    turn = Rotation.from_rotvec([0.5, 0.6, 0])
    ring = np.exp(1j * np.linspace(0, 2 * np.pi, 16, endpoint=False))
    points = np.array([[own.real, end, own.imag] for own in ring for end in (-1, 1)])
    rod = fitted_shape(turn.apply(points * [0.03, 0.2, 0.04]) + 1)
    assert (rod.kind, rod.radius, rod.half_extents[1]) == (
        "capsule",
        *map(pytest.approx, (0.03, 0.17)),
    )
    along = Rotation.from_quat(rod.rotation, scalar_first=True).apply([0, 1, 0])
    assert abs(along @ turn.apply([0, 1, 0])) == pytest.approx(1)
    # A foot with its ankle is as high as it is wide, and has a sole all the same.
    boot = np.r_[corners[corners[:, 2] < 0], [[0, 0, 1]]] * [0.1, 0.05, 0.05]
    assert sorted(fitted_shape(boot).half_extents) == pytest.approx([0.05, 0.05, 0.1])
    vertices = " ".join(map(str, (corners * [0.1, 0.04, 0.015]).ravel()))
    text = biped(f'<asset><mesh name="sole" vertex="{vertices}"/></asset>')
    text = text.replace('type="box" size="0.1 0.04 0.015"', 'type="mesh" mesh="sole"')
    robot = load_character(written("meshes.xml", text))
    (sole,) = robot.bodies[robot.body_id("left_foot")].shapes
    assert sorted(sole.half_extents) == pytest.approx([0.015, 0.04, 0.1], abs=1e-6)
    assert "a collision mesh becomes a fitted box: left_foot, right_foot" in capsys.readouterr().err


@pytest.mark.parametrize("skill", ["walk", "spinkick"])
def test_a_take_fits_the_limits_with_planted_feet_and_no_limb_in_another(skill, humanoid, robot):
    motion, model = retargeted(skill, humanoid, robot), mujoco.MjModel.from_xml_string(biped())
    low, high = model.jnt_range[1:].T
    assert ((low - 1e-3 < motion.poses[:, 7:]) & (motion.poses[:, 7:] < high + 1e-3)).all()
    model.geom_margin[0] = 0.004
    states, slides = [placed(model, pose) for pose in motion.poses], []
    assert min(data.contact.dist.min(initial=0) for data in states) > -0.01
    for data, later in itertools.pairwise(states):
        for touch in data.contact:
            if touch.geom1 == 0 and [0, touch.geom2] in later.contact.geom.tolist():
                own = (touch.pos - data.geom_xpos[touch.geom2]) @ data.geom_xmat[
                    touch.geom2
                ].reshape(3, 3)
                moved = (
                    later.geom_xpos[touch.geom2] + later.geom_xmat[touch.geom2].reshape(3, 3) @ own
                )
                slides.append(np.linalg.norm((moved - touch.pos)[:2]) / motion.times[1])
    assert len(slides) > len(states) / 2
    assert np.median(slides) < 0.05
    highest = max(
        data.body(f"{side}_foot").xpos[2] for data in states for side in ("left", "right")
    )
    assert highest > 0.7 if skill == "spinkick" else 0.08 < highest < 0.25


def test_arms_follow_the_take_though_the_robots_rest_bent(humanoid, robot):
    poses = np.tile(zero_pose(humanoid), (10, 1))
    poses[:, 1] = 0.88
    at = humanoid.quaternion_starts[humanoid.body_id("left_shoulder")]
    poses[:, at : at + 4] = Rotation.from_euler("x", 90, degrees=True).as_quat(scalar_first=True)
    clip = Motion("pose", np.arange(10) / 30, poses, False)
    pose = retarget_clip(clip, humanoid, robot, Overrides()).motion.poses[5]
    data = placed(mujoco.MjModel.from_xml_string(biped()), pose)
    for side, wanted in (("left", [0, 1, 0]), ("right", [0, 0, -1])):
        assert data.body(f"{side}_forearm").xmat[::3] @ wanted > 0.97
        assert -data.body(f"{side}_arm").xmat[2::3] @ wanted > 0.97


@pytest.mark.parametrize("name", ["clip.csv", "clip.npz"])
@pytest.mark.parametrize("joints", ["depth_first", "breadth_first"])
@pytest.mark.parametrize("quaternions", ["xyzw", "wxyz"])
def test_the_data_decides_the_orders(robot, walk, name, joints, quaternions):
    rate = (len(walk.times) - 1) / walk.length
    write_clip(robot, walk, Path(name), Choice(None, None, quaternions, joints), rate)
    if name == "clip.csv":  # Without the comment that states them.
        np.savetxt(name, np.loadtxt(name, delimiter=","), delimiter=",")
    (read,) = load_motions(Path(name), robot)
    read.poses[:, 3:7] *= np.sign(np.sum(read.poses[:, 3:7] * walk.poses[:, 3:7], axis=1))[:, None]
    assert read.poses == pytest.approx(walk.poses, abs=1e-5)


def test_the_written_files_mean_in_mujoco_what_they_should(robot, walk):
    model = mujoco.MjModel.from_xml_string(biped())
    write_clip(robot, walk, Path("clip.csv"))
    write_clip(robot, walk, Path("clip.npz"))
    data, row, arrays = (
        placed(model, walk.poses[0]),
        np.loadtxt("clip.csv", delimiter=",")[0],
        np.load("clip.npz"),
    )
    assert np.abs(row[[0, 1, 2, 6, 3, 4, 5]]) == pytest.approx(np.abs(data.qpos[:7]), abs=1e-6)
    assert row[7:] == pytest.approx(data.qpos[7:], abs=1e-6)
    assert arrays["fps"].tolist() == [50] and len(arrays["joint_pos"]) == int(50 * walk.length) + 1
    assert arrays["body_pos_w"][0, 4] == pytest.approx(data.body("left_shin").xpos, abs=1e-6)
    travel = arrays["body_lin_vel_w"][:, 0].mean(axis=0) * walk.length
    assert travel == pytest.approx([walk.poses[-1, 0] - walk.poses[0, 0], 0, 0], abs=0.05)


def test_a_csv_reads_as_people_save_it_and_faults_are_placed(robot, walk):
    write_clip(robot, walk, Path("clean.csv"))
    text, (clean,) = Path("clean.csv").read_text(), load_motions(Path("clean.csv"), robot)
    header = ",".join(f"column{own}" for own in range(robot.pose_size))
    Path("SAVED.CSV").write_bytes(
        f"\ufeff{header}\n{text}\n".replace("\n", ",\r\n").replace(",", "\t").encode()
    )
    assert (load_motions(Path("SAVED.CSV"), robot)[0].poses == clean.poses).all()
    lines = text.splitlines()
    for line, message in (
        ("1,2,3", "line 3: found 3 values"),
        (lines[2] + "x", "line 3, column 28: .*x' is not a finite number"),
        ("nan," + lines[2].partition(",")[2], "line 3, column 1: 'nan' is not a finite"),
        ("#DIV/0!," + lines[2].partition(",")[2], "line 3, column 1: '#DIV/0!' is not a finite"),
    ):
        with pytest.raises(InputError, match=f"bad.csv, .*{message}"):
            load_motions(written("bad.csv", "\n".join([*lines[:2], line])), robot)
    with pytest.raises(InputError, match="line 1, column 1: 'n/a' is not a finite number"):
        load_motions(written("bad.csv", "n/a," + text.partition(",")[2]), robot)


def test_an_order_that_the_data_leaves_open_is_asked_for(robot, capsys):
    written("open.csv", f"0,0,2,0.5,0.5,0.5,0.5{',0' * len(robot.driven)}\n" * 3)
    words = ["motion", "trim", "open.csv", "--character_files", robot.name, "-o", "out.txt"]
    assert main(words) == 2
    assert "Give --quaternion_order xyzw or wxyz" in capsys.readouterr().err
    assert main([*words, "--quaternion_order", "wxyz"]) == 0


@pytest.mark.skipif(not (SHARED / "samples/g1").is_dir(), reason="needs the vendors' files")
def test_the_vendors_files():
    for name in ("g1_mjlab.xml", "g1_29dof_rev_1_0.urdf"):
        g1 = load_character(SHARED / "samples/g1" / name)
        body, link = joint(g1, "right_knee_joint")
        assert (body.stiffness, body.damping, link.default_angle) == pytest.approx(
            (99.098, 6.309, 0.669), abs=1e-3
        )
        assert len(g1.robot.tracked) == 14 and len(g1.visuals) == 35
    csv, npz = (
        load_motions(SHARED / f"samples/g1/motions/g1moves_fence.{own}", g1)[0]
        for own in ("csv", "npz")
    )
    assert np.abs(csv.poses[:100, 7:] - npz.poses[:100, 7:]).max() < 0.01
    go2 = load_character(SHARED / "samples/go2/go2.urdf")
    assert sum(body.mass for body in go2.bodies) == pytest.approx(15.019, abs=1e-3)


def test_a_folders_csv_files_are_clips_only_where_it_has_no_others(robot, walk):
    Path("clips").mkdir()
    write_clip(robot, walk, Path("clips/a.csv"))
    assert [path.name for path, _ in clip_sources(Path("clips"))] == ["a.csv"]
    write_clip(robot, walk, Path("clips/b.bvh"))
    assert [path.name for path, _ in clip_sources(Path("clips"))] == ["b.bvh"]
