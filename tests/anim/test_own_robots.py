"""Robots of other builds than the G1: their standing poses and their takes, judged in MuJoCo."""

import itertools
import json
import re
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from deepmimic.anim.clip_files import write_clip
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.editing import close_seam
from deepmimic.anim.formats.registry import write_rigs
from deepmimic.anim.leads.leading import with_leads
from deepmimic.anim.retarget.overrides import Overrides
from deepmimic.anim.retarget.pipeline import retarget, retarget_clip, rig_of_motion
from deepmimic.anim.retarget.robot.limbs import default_pose
from deepmimic.anim.rig_bodies import read_character_file
from deepmimic.cli.main import main
from deepmimic.util.errors import InputError
from deepmimic.util.resources import find
from support.helpers import ROOT, SHARED
from support.robots import TO_Y_UP, biped, placed, quadruped, written

ARMLESS = (ROOT / "examples/biped.xml").read_text()


def without(text, *joints):
    return re.sub(f'<(joint name|motor joint)="\\w*({"|".join(joints)})\\w*"[^>]*>', "", text)


def with_other_zeros(text, **zeros):
    """The same robot, with its angles counted from elsewhere. `zeros` are in degrees, by the ends of names."""
    spec = mujoco.MjSpec.from_string(text)
    for joint in spec.joints:
        for name in filter(joint.name.endswith, zeros):
            joint.ref, joint.range = -zeros[name], joint.range - zeros[name]
    return spec.to_xml()


def dog(bone=0.213, knees='lower="-2.7" upper="-0.8"'):
    text = quadruped().replace("0.213", str(bone)).replace('lower="-2.7" upper="-0.8"', knees)
    ends = '<parent link="world"/><child link="trunk"/>'
    floating = f'<link name="world"/><joint name="free" type="floating">{ends}</joint></robot>'
    return text.replace("</robot>", floating)


BIPEDS = {
    "armless": ARMLESS,
    "no ankle roll": without(ARMLESS, "ankle_roll"),
    "flat legs": without(ARMLESS, "roll", "yaw"),
    "knees that bend both ways": ARMLESS.replace('range="0 140"', 'range="-140 140"'),
    "a bird's knees": ARMLESS.replace('range="0 140"', 'range="-140 0"').replace(
        "-110 50", "-70 90"
    ),
    "sitting at zero": with_other_zeros(ARMLESS, hip_pitch=-75, knee=50, ankle_pitch=-10),
    "arms": biped(),
}
QUADRUPEDS = {
    "dog": dog(),
    "long legs": dog(0.3),
    "free knees": dog(knees='lower="-9" upper="9"'),
}


def robot_and_model(text):
    """The model has a floor as its first shape, which reports whatever comes within 4 mm."""
    is_urdf = text.startswith("<robot")
    spec = mujoco.MjSpec.from_string(text)
    if is_urdf:
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    model = spec.compile()
    model.geom_margin[0] = 0.004
    return read_character_file(written("robot.urdf" if is_urdf else "robot.xml", text)), model


def on_floor(data):
    return [touch for touch in data.contact if touch.geom1 == 0]


def standing(robot, model):
    pose = default_pose(robot)
    data, shapes = placed(model, pose + np.eye(len(pose))[1]), range(1, model.ngeom)
    pose[1] = 1 - min(mujoco.mj_geomDistance(model, data, 0, own, 2, None) for own in shapes)
    return placed(model, pose)


def slides(states, frame_time):
    """In m/s, of each point that touches the floor in two frames running."""
    found = []
    for data, later in itertools.pairwise(states):
        for touch in on_floor(data):
            if [0, shape := touch.geom2] in later.contact.geom.tolist():
                own = (touch.pos - data.geom_xpos[shape]) @ data.geom_xmat[shape].reshape(3, 3)
                moved = later.geom_xpos[shape] + later.geom_xmat[shape].reshape(3, 3) @ own
                found.append(np.linalg.norm((moved - touch.pos)[:2]) / frame_time)
    return np.array(found)


def checked_states(model, motion, slide):
    """Of a clip that keeps to the limits, out of the floor and of itself, with its standing feet still."""
    low, high = model.jnt_range[1:].T
    assert ((low - 1e-3 < motion.poses[:, 7:]) & (motion.poses[:, 7:] < high + 1e-3)).all()
    states = [placed(model, pose) for pose in motion.poses]
    assert min(data.contact.dist.min(initial=0) for data in states) > -0.01
    speeds = slides(states, motion.times[1])
    assert len(speeds) > len(states) / 2 and np.median(speeds) < slide
    return states


def stock(skill, humanoid):
    return load_motions(find(f"humanoid3d_{skill}.txt", "motions"), humanoid)[0]


@pytest.mark.parametrize("name", [*BIPEDS, *QUADRUPEDS])
def test_a_robot_without_a_keyframe_stands_balanced_on_bent_knees(name, capsys):
    robot, model = robot_and_model((BIPEDS | QUADRUPEDS)[name])
    data = standing(robot, model)
    points = np.array([touch.pos for touch in on_floor(data)])
    assert (
        len(points) == (8 if name in BIPEDS else 4) == len(data.contact)
    )  # Soles' corners, or paws.
    assert data.subtree_com[1, :2] == pytest.approx(points.mean(axis=0)[:2], abs=0.01)
    low, high = model.jnt_range[1:].T
    assert ((low + 0.1 < data.qpos[7:]) & (data.qpos[7:] < high - 0.1)).all()
    if name in BIPEDS:
        hip, knee, ankle = (
            data.joint(f"left_{own}").xanchor for own in ("hip_pitch", "knee", "ankle_pitch")
        )
    else:
        hip, knee, ankle = *(data.body(f"FL_{own}").xpos for own in ("thigh", "calf")), points[0]
    ahead = knee[0] - (hip[0] + ankle[0]) / 2
    assert (-ahead if name in QUADRUPEDS or "bird" in name else ahead) > 0.06
    assert "found no pose" not in capsys.readouterr().err


def test_stated_default_angles_are_kept():
    def angles(text, joints):
        written("robot.xml", text)
        settings = json.dumps({"Robot": "robot.xml", "Joints": joints})
        robot = read_character_file(written("robot.txt", settings))
        return {link.joint_name: link.default_angle for link in robot.robot.links}

    elbows = angles(biped(), {"*_elbow": {"Default": 0.123}})
    assert elbows["left_elbow"] == 0.123 and elbows["left_knee"] < -0.5
    assert {*angles(ARMLESS, {"*_knee": {"Default": 0.2}}).values()} == {0, 0.2}
    key = f'<keyframe><key qpos="0 0 1 1 0 0 0{" 0.1" * 12}"/></keyframe></mujoco>'
    assert {*angles(ARMLESS.replace("</mujoco>", key), {}).values()} == {0, 0.1}


def test_a_robot_that_cannot_stand_is_named(capsys):
    robot, _ = robot_and_model(ARMLESS.replace('pos="0 0 0.1"', 'pos="2 0 0.1"'))
    assert "robot.xml: found no pose in which it stands" in capsys.readouterr().err
    assert not default_pose(robot)[7:].any()


@pytest.mark.parametrize("name", [own for own in BIPEDS if own != "arms"])
def test_a_biped_of_any_build_walks(name, humanoid):
    robot, model = robot_and_model(BIPEDS[name])
    walk = stock("walk", humanoid)
    motion = retarget_clip(walk, humanoid, robot, Overrides()).motion
    states = checked_states(model, motion, 0.05)
    # The hips are 0.6 m high, and the human's 0.88.
    travel = [own.poses[-1, 0] - own.poses[0, 0] for own in (motion, walk)]
    assert travel[0] / travel[1] == pytest.approx(0.6 / 0.88, rel=0.05)
    feet = np.array(
        [[data.body(f"{own}_foot").xpos for own in ("left", "right")] for data in states]
    )
    assert (np.ptp(feet[..., 2], axis=0) > 0.03).all() and np.ptp(
        feet[:, 0, 0] - feet[:, 1, 0]
    ) > 0.6
    assert min(data.body("trunk").xmat[8] for data in states) > 0.97
    knees = np.array(
        [
            data.joint("left_knee").qpos - model.qpos0[model.joint("left_knee").qposadr]
            for data in states
        ]
    )
    assert (knees * (-1 if "bird" in name else 1) > -1e-3).all()


def test_where_a_robots_angles_count_from_changes_nothing(humanoid):
    places = []
    for name in ("armless", "sitting at zero"):
        robot, model = robot_and_model(BIPEDS[name])
        motion = retarget_clip(stock("kick", humanoid), humanoid, robot, Overrides()).motion
        places.append(np.array([placed(model, pose).xpos for pose in motion.poses]))
    assert np.abs(places[0] - places[1]).max() < 0.005


@pytest.fixture
def trot(monkeypatch):
    """A robot, and the loop that the example writes for it: 0.28 m a stride, with its hips 0.31 m high."""
    source = read_character_file(written("source.urdf", quadruped()))
    monkeypatch.setattr(sys, "argv", ["trot.py"])
    runpy.run_path(str(ROOT / "examples/trot.py"))
    return source, close_seam(source, load_motions(Path("trot.csv"), source)[0])


def footfalls(model, states):
    """(frames, 4): whether each leg is on the floor, in the order FL, FR, RL, RR."""
    return np.array([
        [any(model.body(model.geom_bodyid[own.geom2]).name[:2] == leg for own in on_floor(data))
         for leg in ("FL", "FR", "RL", "RR")]
        for data in states
    ])  # fmt: skip


@pytest.mark.parametrize("name", ["long legs", "free knees"])
def test_one_quadrupeds_loop_fits_another(name, trot):
    (source, clip), (robot, model) = trot, robot_and_model(QUADRUPEDS[name])
    motion = retarget_clip(clip, source, robot, Overrides()).motion
    down = footfalls(model, checked_states(model, motion, 0.03))
    # The front left and the rear right paw stand for the first half.
    assert down[1:7, [0, 3]].all() and down[8:14, [1, 2]].all()
    assert not down[3:5, [1, 2]].any() and not down[10:12, [0, 3]].any()
    assert motion.loops and motion.poses[0, 7:] == pytest.approx(motion.poses[-1, 7:], abs=1e-6)
    stride = 0.28 * standing(robot, model).qpos[2] / 0.31
    assert motion.poses[-1, 0] - motion.poses[0, 0] == pytest.approx(stride, rel=0.1)


def test_a_fast_loop_gathers_speed_from_standing(trot):
    (source, clip), (robot, model) = trot, robot_and_model(dog())
    clip = retarget_clip(clip, source, robot, Overrides()).motion
    led = with_leads(robot, replace(clip, times=clip.times / 2.8), 3)[0]
    speeds = np.diff(led.poses[:, 0]) / np.diff(led.times)
    assert speeds[len(speeds) // 2] == pytest.approx(
        2.8 * np.ptp(clip.poses[:, 0]) / clip.length, rel=0.05
    )
    assert speeds.max() > 1.8
    # A floor with training's least friction can give 0.3 g.
    sampled = np.interp(np.arange(0, led.length, 0.2), led.times[1:], speeds)
    assert np.abs(np.diff(sampled)).max() / 0.2 < 0.3 * 9.81
    states = [placed(model, pose) for pose in led.poses]
    assert np.ptp([data.qpos[2] for data in states]) < 0.02
    assert np.percentile(slides(states, led.times[1]), 90) < 0.1


@pytest.mark.parametrize("suffix", ["bvh", "glb"])
def test_an_animals_file_needs_no_names_units_or_axes(suffix, trot):
    (source, clip), (robot, _) = trot, robot_and_model(dog())
    rig = rig_of_motion(source, replace(clip, loops=False))
    wanted = retarget(rig, robot, Overrides()).motion
    # In centimetres, facing another way, and for BVH with Z up.
    turn = Rotation.from_euler("y", 160, degrees=True)
    turn = TO_Y_UP.inv() * turn if suffix == "bvh" else turn
    root = turn * Rotation.from_quat(rig.quaternions[0], scalar_first=True)
    rig = replace(
        rig,
        names=[f"bone{index}" for index in range(len(rig.names))],
        translations=[
            100 * own for own in [turn.apply(rig.translations[0]), *rig.translations[1:]]
        ],
        quaternions=[root.as_quat(scalar_first=True), *rig.quaternions[1:]],
    )
    write_rigs([rig], Path(f"take.{suffix}"))
    assert (
        main(["motion", "import", f"take.{suffix}", "--character_files", robot.name, "-o", "a.txt"])
        == 0
    )
    (motion,) = load_motions(Path("a.txt"), robot)
    assert motion.poses[:, 7:] == pytest.approx(wanted.poses[:, 7:], abs=0.01)
    assert motion.poses[:, :3] == pytest.approx(wanted.poses[:, :3], abs=0.002)

    still = rig.select(np.zeros(5, int))
    with pytest.raises(InputError, match=r"cannot tell its head from its tail[^$]*--facing"):
        retarget(replace(still, up=None), robot, Overrides())


def test_a_take_for_another_number_of_legs_is_refused(trot, humanoid, capsys):
    write_clip(*trot, Path("trot.bvh"))
    written("biped.xml", ARMLESS)
    written("stumps.xml", without(ARMLESS, "knee", "ankle", "roll", "yaw"))
    for take, robot, message in (
        ("humanoid3d_walk.txt", "source.urdf", "is not a take of an animal on four legs"),
        ("humanoid3d_crawl.txt", "source.urdf", "is not a take of an animal on four legs"),
        ("trot.bvh", "biped.xml", "trot.bvh: is a take of an animal on four legs"),
        ("humanoid3d_walk.txt", "stumps.xml", "stumps.xml: cannot find its legs"),
    ):
        assert main(["motion", "import", take, "--character_files", robot, "-o", "out.txt"]) == 2
        assert message in capsys.readouterr().err
    assert not Path("out.txt").exists()


@pytest.mark.skipif(not (SHARED / "original").is_dir(), reason="needs DeepMimic's dog")
@pytest.mark.parametrize(("gait", "partner"), [("trot", 3), ("pace", 2)])
def test_the_dogs_gaits_keep_their_footfalls(gait, partner):
    source = read_character_file(SHARED / "original/data/characters/dog3d.txt")
    (clip,) = load_motions(SHARED / f"original/data/motions/dog3d_{gait}.txt", source)
    robot, model = robot_and_model(dog())
    motion = retarget_clip(clip, source, robot, Overrides()).motion
    down = footfalls(model, checked_states(model, motion, 0.1))
    assert ((down.mean(axis=0) > 0.2) & (down.mean(axis=0) < 0.7)).all()
    assert (down[:, 1:] == down[:, :1]).mean(axis=0).argmax() + 1 == partner


@pytest.mark.skipif(not (SHARED / "samples/g1").is_dir(), reason="needs the vendors' files")
def test_a_g1_with_23_joints(humanoid):
    text = (SHARED / "samples/g1/g1_mjlab.xml").read_text()
    text = re.sub("<mesh [^>]*>|<geom [^>]*mesh=[^>]*>", "", text)
    text = text.replace("<worldbody>", '<worldbody><geom type="plane" size="0 0 1"/>')
    robot, model = robot_and_model(
        without(text, "waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw")
    )
    assert len(robot.motors) == 23 and default_pose(robot)[7 + 3] == 0.669
    motion = retarget_clip(stock("spinkick", humanoid), humanoid, robot, Overrides()).motion
    states = checked_states(model, motion, 0.05)
    feet = [f"{side}_ankle_roll_link" for side in ("left", "right")]
    assert max(data.body(foot).xpos[2] for data in states for foot in feet) > 0.7


@pytest.mark.parametrize(("speed", "stiffness"), [(30, 31.58), (5, 126.3), (0.1, 315.8)])
def test_a_slow_motor_without_gains_gets_stiffer_ones(speed, stiffness):
    """0.0002 kg m² for each of its 40 N m, at 10 Hz; then 20 / 5 times that, and at most ten times."""
    text = quadruped().replace('velocity="30"', f'velocity="{speed}"')
    robot = read_character_file(written("dog.urdf", text))
    assert robot.bodies[1].stiffness == pytest.approx(stiffness, rel=1e-3)


def test_a_motor_that_cannot_hold_a_pose_is_named(humanoid):
    weak = 'name="right_shoulder_roll" actuatorfrcrange="-1 1"'
    robot, model = robot_and_model(biped().replace('name="right_shoulder_roll"', weak))
    found = retarget_clip(stock("punch", humanoid), humanoid, robot, Overrides())
    speed = model.joint("right_shoulder_roll").dofadr[0]
    most = max(abs(placed(model, pose).qfrc_bias[speed]) for pose in found.motion.poses)
    (line,) = [own for own in found.report if own.startswith("too weak: right_shoulder_roll needs")]
    assert int(re.search(r"(\d+)%", line)[1]) == pytest.approx(100 * most, rel=0.02)
