"""What a robot's file and its settings state is what is simulated."""

import json
import re
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from deepmimic.anim.characters.load import load_character
from deepmimic.anim.characters.robot_names import find_character
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import CENTER, ROTATION, posed
from deepmimic.anim.poses import zero_pose
from deepmimic.anim.retarget.robot.limbs import find_limbs
from deepmimic.util.errors import InputError
from deepmimic.util.files import write_text
from deepmimic.util.protection import protecting_inputs
from support.helpers import FIXTURES
from support.robots import biped, joint, quadruped, turned, with_toes, written

SOLE = '<geom type="box" size="0.1 0.04 0.015" pos="0.03 0 -0.035"/>'
TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
_LEG = "hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll"
_ARM = "shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll"
G1_JOINTS = [f"{side}_{part}_joint" for side in ("left", "right") for part in _LEG + _ARM]
G1_JOINTS.append("waist_yaw_joint")


def loaded(text, name="robot.xml", **settings):
    path = written(name, text)
    if settings:
        path = written("settings.txt", json.dumps({"Robot": name, **settings}))
    return load_character(path)


def motor(robot, name):
    body, link = joint(robot, name)
    return body.stiffness, body.damping, body.max_torque, link.armature


def like_a_g1(knee="", actuators=""):
    """With the weight and the names of the G1 of 23 joints."""
    links = "".join(
        f"""<body pos="{at / 10} 0 -0.1"><geom size="0.02" mass="1"/>
        <joint name="{name}" {knee if name == "left_knee_joint" else ""}/></body>"""
        for at, name in enumerate(G1_JOINTS)
    )
    root = f'<body><freejoint/><geom size="0.02" mass="10"/>{links}</body>'
    return f"<mujoco><worldbody>{root}</worldbody><actuator>{actuators}</actuator></mujoco>"


WEAK_KNEE = like_a_g1(
    'armature="0.2" actuatorfrcrange="-40 40"',
    '<position joint="left_knee_joint" kp="500" kv="10"/>',
)


def test_the_g1s_usual_values_only_fill_what_its_file_leaves_out():
    robot = loaded(WEAK_KNEE)
    assert motor(robot, "left_knee_joint") == (500, 10, 40, 0.2)
    assert motor(robot, "right_knee_joint") == pytest.approx((99.098, 6.309, 139, 0.0251), 1e-3)
    token = loaded(like_a_g1('armature="0.01"'))
    assert motor(token, "left_knee_joint") == pytest.approx((99.098, 6.309, 139, 0.01), 1e-3)


def test_a_g1s_urdf_keeps_its_limits():
    inertial = '<inertial><mass value="1.4"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial>'
    ball = '<collision><geometry><sphere radius="0.02"/></geometry></collision>'
    parts = [
        f"""<link name="{at}">{inertial}</link><joint name="{name}" type="revolute">
        <parent link="pelvis"/><child link="{at}"/><origin xyz="0 0 -0.1"/><dynamics armature="0.3"/>
        <limit lower="-1" upper="1" effort="40" velocity="5"/></joint>"""
        for at, name in enumerate(G1_JOINTS)
    ]
    text = f'<robot><link name="pelvis">{inertial}{ball}</link>{"".join(parts)}</robot>'
    body, link = joint(loaded(text, "g1.urdf"), "left_knee_joint")
    assert (body.max_torque, link.speed_limit, link.armature) == (40, 5, 0.3)
    assert link.default_angle == 0.669


def test_settings_of_version_4_put_the_preset_before_the_file():
    written("g1.xml", WEAK_KNEE)
    robot = load_character(written("g1.txt", (FIXTURES / "character_version_4.txt").read_text()))
    assert motor(robot, "left_knee_joint") == pytest.approx((99.098, 0, 139, 0.0251), 1e-3)
    with pytest.raises(InputError, match="Preset is for a robot whose joints have the G1's names"):
        loaded(biped(), Preset="unitree_g1")


@pytest.mark.parametrize(
    ("joints", "wanted"),
    [
        ({"left_knee_joint": {"Kp": 300, "Kd": 9}, "*": {"Armature": 0.03}}, (300, 9, 40, 0.03)),
        ({"*": {"Kd": 9}, "*_knee_*": {"Kp": 300}}, (300, 9, 40, 0.2)),
        ({"*": {"Armature": 0.03}}, (500, 10, 40, 0.03)),
        ({"left_knee_joint": {"Kp": 300}, "*": {"Kp": 50}}, (300, 10, 40, 0.2)),
        ({"*_knee_*": {"Kp": 300}, "left_*": {"Kp": 50}}, (50, 10, 40, 0.2)),
    ],
)
def test_a_setting_changes_only_its_own_value(joints, wanted):
    assert motor(loaded(WEAK_KNEE, Joints=joints), "left_knee_joint") == wanted


@pytest.mark.parametrize(
    "actuators",
    [
        '<position joint="waist" kp="100"/>',
        '<position joint="waist" kp="100"/><velocity joint="waist" kv="1"/>',
        '<position joint="waist" kp="30" dampratio="1" gear="2"/><position joint="waist" kp="9"/>',
        '<position jointinparent="waist" kp="100" kv="2" gear="-3" forcerange="-2 8"/>',
        '<position joint="waist" kp="100" kv="2" gear="10" armature="0.001" damping="0.02"/>',
    ],
)
def test_a_servo_gives_the_torques_that_mujoco_gives(actuators):
    text = biped(f"<actuator>{actuators}</actuator>")
    model, robot = mujoco.MjModel.from_xml_string(text), loaded(text)
    (body, link), data = joint(robot, "waist"), mujoco.MjData(model)
    waist, limits = data.joint("waist"), np.multiply(link.torque_shares, body.max_torque)
    for angle, speed in ((0.001, 0), (0, 0.01), (5, 0), (-5, 0)):
        waist.qpos, waist.qvel = angle, speed
        mujoco.mj_forward(model, data)
        torque = np.clip(-body.stiffness * angle - body.damping * speed, *limits)
        assert torque == pytest.approx(waist.qfrc_actuator[0])
        assert -link.passive_damping * speed == pytest.approx(waist.qfrc_passive[0])
    bare, at = mujoco.MjModel.from_xml_string(biped()), model.joint("waist").dofadr[0]
    assert link.armature - 0.02 == pytest.approx(model.dof_M0[at] - bare.dof_M0[at])


def test_motors_add_up_and_a_limit_may_be_one_sided():
    pulls = '<motor joint="waist" gear="10" ctrlrange="0 3"/><motor joint="waist" gear="-2" ctrlrange="0 3"/>'
    robot = loaded(biped(f"<actuator>{pulls}</actuator>").replace("-90 90", "-5 50"))
    at = robot.driven.index(robot.body_id("torso"))
    assert pytest.approx(np.array([[-5, 50], [-5, 30]])) == robot.torque_limits[:, [0, at]].T


def test_a_hinge_without_an_actuator_is_passive_until_it_is_given_a_gain(capsys):
    robot = loaded(with_toes(), Joints={"*": {"Kp": 50}})
    assert (len(robot.driven), len(robot.motors)) == (23, 21)
    body, link = joint(robot, "left_toe")
    assert (body.stiffness, body.max_torque, link.spring) == (0, 0, 20)
    assert link.spring_angle == pytest.approx(np.radians(-3))
    assert robot.bodies[find_limbs(robot).bodies["left_ankle"]].name == "left_foot"
    assert len(loaded(with_toes(), Joints={"*_toe": {"Kp": 5}}).motors) == 23
    assert len(loaded(WEAK_KNEE).motors) == 23
    assert "most hinges have no actuator, so these get a motor" in capsys.readouterr().err


@pytest.mark.parametrize("by_pairs", [True, False])
def test_only_the_shapes_that_meet_the_files_floor_stand_on_it(by_pairs):
    guard = '<geom type="box" size="0.1 0.05 0.08" contype="2" conaffinity="2"/>'
    text = biped().replace(SOLE, SOLE + guard)
    if by_pairs:
        pairs = '<pair geom1="floor" geom2="sole0"/><pair geom1="sole1" geom2="floor"/>'
        text = biped(f'<contact>{pairs}<pair geom1="guard0" geom2="guard1"/></contact>')
        text = text.replace('condim="1"', 'contype="0" conaffinity="0"')
        text = text.replace('type="plane"', 'name="floor" type="plane"')
        for side in range(2):
            named = SOLE.replace("<geom", f'<geom name="sole{side}"')
            text = text.replace(SOLE, f'{named}<geom name="guard{side}" size="0.08"/>', 1)
    robot = loaded(text)
    assert body_heights(robot, zero_pose(robot)[None]).min() == pytest.approx(-0.8, abs=0.002)
    assert robot.collide(*map(robot.body_id, ("left_foot.guard", "right_foot.guard")))
    assert not robot.collide(*map(robot.body_id, ("left_foot.guard", "right_foot")))


@pytest.mark.parametrize(
    ("compiler", "inertial", "mass"),
    [
        ('inertiafromgeom="true"', '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>', ""),
        ("", "", 'density="0" mass="3"'),
    ],
)
def test_a_mesh_that_is_only_drawn_still_weighs_what_mujoco_says(compiler, inertial, mass):
    written("shell.obj", TETRAHEDRON)
    text = biped(f'<compiler {compiler}/><asset><mesh file="shell.obj" scale="4 4 4"/></asset>')
    shell = f'<geom type="mesh" mesh="shell" contype="0" conaffinity="0" {mass}/>'
    robot = loaded(text.replace("<freejoint/>", f"<freejoint/>{inertial}{shell}"))
    pelvis = mujoco.MjModel.from_xml_path("robot.xml").body("pelvis")
    assert robot.bodies[0].mass == pytest.approx(pelvis.mass[0])
    assert robot.bodies[0].center == pytest.approx(pelvis.ipos)


def centers(robot):
    return posed(robot, zero_pose(robot)[None]).bodies[0, :, CENTER:ROTATION]


@pytest.mark.parametrize("degrees", [(90, 0, 0), (0, -90, 0), (0, 0, 90), (0, 0, 180), (90, 0, 90)])
def test_a_root_with_a_turned_frame_stands_as_in_mujoco(degrees):
    robot, plain = loaded(turned(biped(), degrees)), loaded(biped())
    assert centers(robot) == pytest.approx(centers(plain), abs=1e-7)
    axes = Rotation.from_quat(robot.robot.links[0].axes, scalar_first=True)
    assert axes.approx_equal(Rotation.from_euler("xyz", degrees, degrees=True))


@pytest.mark.parametrize("heading", [30, 90, 180])
def test_a_robot_that_is_only_placed_at_a_heading_still_faces_its_own_way(heading):
    placed = biped().replace('pos="0 0 0.8">', f'pos="0 0 0.8" euler="0 0 {heading}">')
    assert centers(loaded(placed)) == pytest.approx(centers(loaded(biped())))


def test_a_urdf_stands_as_it_is_mounted_on_its_base():
    ends = '<parent link="base"/><child link="trunk"/><origin rpy="3.14159265358979 0 0"/>'
    mount = f'<link name="base"/><joint name="mount" type="floating">{ends}</joint></robot>'
    flipped = loaded(quadruped().replace("</robot>", mount), "flipped.urdf")
    assert centers(flipped) == pytest.approx(centers(loaded(quadruped(), "dog.urdf")) * [1, -1, -1])


ATTACHED = """<asset><model name="m" file="parts/biped.xml"/></asset>
<worldbody><attach model="m" body="pelvis" prefix="a/"/></worldbody>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("top.mjcf", '<include file="parts/biped.xml"/>'),
        ("TOP.XML", '<include file="middle.xml"/>'),
        ("top.xml", ATTACHED),
    ],
)
def test_the_files_that_an_mjcf_pulls_in_are_found_and_protected(name, content):
    Path("robot/parts").mkdir(parents=True)
    shell = '<geom type="mesh" mesh="shell" contype="0" conaffinity="0" density="0"/>'
    text = biped('<asset><mesh name="shell" file="shell.obj"/></asset>')
    pulled = [
        written("robot/parts/biped.xml", text.replace("<freejoint/>", f"<freejoint/>{shell}")),
        written("robot/parts/shell.obj", TETRAHEDRON),
    ]
    written("robot/middle.xml", '<mujoco><include file="parts/biped.xml"/></mujoco>')
    with protecting_inputs():
        robot = load_character(written(f"robot/{name}", f"<mujoco>{content}</mujoco>"))
        for path in pulled:
            with pytest.raises(InputError, match="is the input of this command"):
                write_text(path, "")
    assert len(robot.driven) == 21 and [mesh.path for mesh in robot.visuals] == [str(pulled[1])]


@pytest.mark.parametrize("effort", ['effort="40"', ""], ids=["robot", "plain"])
def test_a_urdfs_meshes_and_textures_are_protected(effort):
    material = '<material name="m"><texture filename="package://dog/skin.png"/></material>'
    visual = f'<visual><geometry><mesh filename="shell.dae"/></geometry>{material}</visual>'
    text = quadruped().replace("<collision>", f"{visual}<collision>", 1)
    pulled = written("skin.png", "a picture"), written("shell.dae", "a mesh")
    with protecting_inputs():
        loaded(text.replace('effort="40"', effort), "dog.urdf")
        for path in pulled:
            with pytest.raises(InputError, match="is the input of this command"):
                write_text(path, "")


def test_a_weld_that_is_switched_off_and_a_comment_in_another_encoding_are_harmless():
    text = biped('<!-- 90° --><equality><weld body1="pelvis" active="false"/></equality>')
    Path("gantry.xml").write_bytes(text.encode("latin-1"))
    Path("dog.urdf").write_bytes(f"<!-- 90° -->{quadruped()}".encode("latin-1"))
    assert [len(load_character(Path(name)).motors) for name in ("gantry.xml", "dog.urdf")] == [
        21,
        12,
    ]


def test_only_names_that_load_are_suggested(monkeypatch):
    monkeypatch.setattr("deepmimic.anim.characters.robot_names.PACKAGE", "no-such-robots")
    written("arms.txt", "A note on arms.")
    written("dog.urdf", quadruped())
    Path("t2").mkdir()
    offered = {}
    for name in ("arm", "t1", "human", "humanoid", "dgo.urdf"):
        with pytest.raises(InputError, match=f"cannot find the file {name}") as refusal:
            find_character(name)
        for suggested in re.findall(r"Did you mean (\S+)\?", str(refusal.value)):
            offered[name] = Path(load_character(find_character(suggested)).name).name
    assert offered == {
        "human": "humanoid3d.txt",
        "humanoid": "humanoid.urdf",
        "dgo.urdf": "dog.urdf",
    }


def test_a_dae_collision_mesh_is_read_in_its_own_units_and_place(monkeypatch):
    slab = trimesh.creation.box([20, 8, 3]).export(file_type="dae").decode()
    slab = slab.replace("<up_axis>", '<unit meter="0.01"/><up_axis>')
    written(
        "slab.dae",
        slab.replace("<instance_geometry", "<translate>5 0 0</translate><instance_geometry"),
    )
    written(
        "dog.urdf",
        quadruped().replace('<box size="0.36 0.09 0.1"/>', '<mesh filename="slab.dae"/>'),
    )
    (shape,) = load_character(Path("dog.urdf")).bodies[0].shapes
    assert sorted(shape.half_extents) == pytest.approx([0.015, 0.04, 0.1])
    assert shape.position == pytest.approx((0.05, 0, 0))
    for broken in ("", slab[: len(slab) // 2], "<COLLADA/>", "PK"):
        written("slab.dae", broken)
        with pytest.raises(InputError, match=r"slab\.dae: "):
            load_character(Path("dog.urdf"))
    written("slab.dae", slab)
    monkeypatch.setitem(sys.modules, "collada", None)
    with pytest.raises(InputError, match=r"slab\.dae: a DAE mesh needs .*deepmimic\[robots\]"):
        load_character(Path("dog.urdf"))
