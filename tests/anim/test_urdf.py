"""A URDF moves as its file says on both engines, or a note names what was changed."""

import contextlib
import os
import tempfile
from pathlib import Path

import numpy as np
import pybullet
import pytest

from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.poses import zero_pose
from deepmimic.env.batch_env import FIRST
from deepmimic.physics.engines.bullet.client import BulletWorld
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.engines.vector.engine import VectorEngine
from deepmimic.physics.rates import Physics
from deepmimic.physics.world import World
from deepmimic.runtime.stored_inputs import character_content, read_character
from deepmimic.util.errors import InputError
from deepmimic.util.resources import BULLET_DATA, DATA

BALL = '<collision><geometry><sphere radius="0.1"/></geometry></collision>'
both_engines = pytest.mark.parametrize("engine_type", [BulletEngine, VectorEngine])


def link(name, mass=1, shape=BALL, moments=(0.004, 0.004, 0.004)):
    inertia = '<inertia ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"/>'.format(*moments)
    inertial = "" if mass is None else f'<inertial><mass value="{mass}"/>{inertia}</inertial>'
    return f'<link name="{name}">{inertial}{shape}</link>'


def joint(parent, child, kind="revolute", more="", at="0 0 0.3", axis="0 0 1"):
    limit = "" if "<limit" in more else '<limit lower="-2" upper="2"/>'
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    place = f'<origin xyz="{at}"/><axis xyz="{axis}"/>'
    return f'<joint name="to_{child}" type="{kind}">{ends}{place}{limit}{more}</joint>'


def robot(*parts):
    Path("robot.urdf").write_text(f'<robot name="r">{"".join(parts)}</robot>')
    return Path("robot.urdf").absolute()


def driven(engine_type, character, wanted, height=50.0, gravity=9.8):
    """The pose after a second in which the named hinges are asked for the given angles."""
    pose = zero_pose(character)[None].copy()
    pose[0, 1] = height
    for index in character.driven:
        pose[0, character.skeleton.pose_index[index]] = np.clip(0, *character.bodies[index].limits)
    targets = pose[:, 7:].copy()
    for name, angle in wanted.items():
        targets[0, character.skeleton.pose_index[character.body_id(name)] - 7] = angle
    with contextlib.closing(engine_type(World(character, Physics(gravity=gravity)), 1)) as engine:
        engine.set_state(FIRST, pose, np.zeros((1, character.velocity_size)))
        for _ in range(30):
            engine.step(targets, FIRST)
        return engine.pose[0]


def mass_in_pybullet(path):
    scene = BulletWorld()
    body = scene.load(path)
    links = range(-1, scene.call("getNumJoints", body))
    return sum(scene.call("getDynamicsInfo", body, index)[0] for index in links)


@both_engines
@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("a1/a1.urdf", "FR_upper"),
        ("franka_panda/panda.urdf", "panda_link1"),
        ("kuka_iiwa/model.urdf", "lbr_iiwa_link_2"),
        ("cube_rotate.urdf", "baseLink"),
    ],
)
def test_pybullets_robots_reach_a_target(engine_type, file, name):
    character = load_character(BULLET_DATA / file)
    at = character.skeleton.pose_index[character.body_id(name)]
    assert driven(engine_type, character, {name: 0.5})[at] == pytest.approx(0.5, abs=0.01)


@both_engines
@pytest.mark.parametrize("apart", [0.15, 0.4])
def test_siblings_collide_unless_they_overlap_at_rest(engine_type, apart):
    # b swings on a circle of 0.3 m, and c lies on it, a chord `apart` ahead.
    turn = 2 * np.arcsin(apart / 0.6)
    place = f"{0.3 * np.cos(turn)} {0.3 * np.sin(turn)} 0.3"
    arm = BALL.replace("<geometry>", '<origin xyz="0.3 0 0"/><geometry>')
    parts = link("a"), link("b", shape=arm), link("c"), joint("a", "b")
    character = load_character(robot(*parts, joint("a", "c", "fixed", at=place)))
    touching = turn - 2 * np.arcsin(0.2 / 0.6)
    reached = driven(engine_type, character, {"b": 1.5})[7]
    assert reached == pytest.approx(touching if apart > 0.2 else 1.5, abs=0.03)
    assert read_character(character_content(character)).bodies == character.bodies


@pytest.mark.parametrize(
    ("parts", "mass"),
    [
        ((link("a"), link("b", None)), 2),
        ((link("a", None), link("b", 3)), 4),
        ((link("base", 10, ""), link("a"), link("b"), joint("base", "a", "fixed")), 12),
        ((link("base", 0.0625, ""), link("a"), link("b"), joint("base", "a", "fixed")), 2.0625),
        ((link("a"), link("b"), link("tool", 0, ""), joint("b", "tool", "fixed")), 2),
        ((link("a"), link("b", 0, ""), link("c", 2), joint("b", "c", "fixed")), 3),
    ],
)
def test_the_mass_is_pybullets(parts, mass):
    path = robot(*parts, joint("a", "b"))
    assert mass_in_pybullet(path) == mass
    assert sum(body.mass for body in load_character(path).bodies) == pytest.approx(mass, abs=1e-4)


@both_engines
@pytest.mark.parametrize(("axis", "moment"), [("1 0 0", 0.3), ("0 1 0", 0.4), ("0 0 1", 0.5)])
def test_a_shapeless_link_has_its_stated_inertia(engine_type, axis, moment):
    ball = BALL.replace("0.1", "0.5")
    parts = link("a", 10, ball), link("b", 5, "", (0.3, 0.4, 0.5))
    character = load_character(robot(*parts, joint("a", "b", at="0 0 0", axis=axis)))
    pose = driven(engine_type, character, {"b": 1.0}, gravity=0)
    # The ball's own moment is 1, and angular momentum stays zero.
    assert pose[7] == pytest.approx(1, abs=0.01)
    assert 2 * np.arccos(pose[3]) == pytest.approx(moment / (1 + moment), abs=0.005)


@both_engines
def test_a_shapeless_link_touches_nothing(engine_type):
    parts = link("a"), link("b", 5, "", (0.5, 0.5, 0.5)), joint("a", "b", at="0 0 0")
    pose = driven(engine_type, load_character(robot(*parts)), {}, height=0.5)
    assert pose[1] == pytest.approx(0.1, abs=0.005)


@both_engines
@pytest.mark.parametrize(
    ("limit", "angle"),
    [
        ('lower="0" upper="0"', 0),
        ('lower="0.2" upper="0.2"', 0.2),
        ('lower="1" upper="-1"', 1),
        ("", 1),
    ],
)
def test_equal_limits_lock_a_hinge(engine_type, limit, angle):
    path = robot(link("a"), link("b"), joint("a", "b", more=f"<limit {limit}/>"))
    assert driven(engine_type, load_character(path), {"b": 1.0})[7] == pytest.approx(
        angle, abs=0.02
    )


@pytest.mark.parametrize(
    ("last", "its_joint", "words"),
    [
        (link("c"), {"more": '<mimic joint="to_b"/>'}, "motors of their own: to_c (of to_b)"),
        (link("c"), {"kind": "prismatic"}, "prismatic joints are locked at zero: to_c"),
        (link("c"), {"kind": "planar"}, "planar joints are locked at zero: to_c"),
        (link("c"), {"kind": "spherical"}, "spherical joints have no limits: to_c"),
        (link("c"), {"more": '<limit effort="1"/>'}, "place of effort: to_c"),
        (link("c"), {"more": '<limit velocity="inf"/>'}, "velocity limits are not used: to_c"),
        (link("c"), {"more": '<dynamics damping="1"/>'}, "damping is not used: to_c"),
        (link("c"), {"more": '<dynamics friction="1"/>'}, "friction is not used: to_c"),
        (link("c"), {"at": "0 0 1 0"}, "first 3 numbers of xyz are read: c"),
        (link("c", None), {}, "weigh 1 kg: c"),
        (link("c", None), {"kind": "fixed"}, "weigh nothing, not PyBullet's 1 kg: c"),
        (link("c", moments=(1, 1, 1)), {}, "as in PyBullet: c"),
        (link("c", shape="", moments=(1, 1, 5)), {}, "the link's axes: c"),
        (link("c", shape=BALL.replace("sphere", 'cylinder length="1"')), {}, "a capsule: c"),
        (link("c", shape=BALL + "<contact><restitution/></contact>"), {}, "is not used: c"),
    ],
)
def test_a_change_is_named_once(last, its_joint, words, capsys):
    path = robot(link("a"), link("b"), last, joint("a", "b"), joint("b", "c", **its_joint))
    load_character(path)
    load_character(path)
    assert capsys.readouterr().err.count(words + "\n") == 1


@pytest.mark.parametrize(("base", "mass"), [("world", None), ("stand", 0)])
def test_a_fixed_base_is_named(base, mass, capsys):
    parts = link(base, mass, ""), link("a"), link("b"), joint(base, "a", "fixed"), joint("a", "b")
    assert [body.name for body in load_character(robot(*parts)).bodies] == ["a", "b"]
    assert f"a fixed base floats: {base}" in capsys.readouterr().err


def test_no_note_for_what_is_unchanged_or_on_other_ranks(capsys, monkeypatch):
    plain = robot(link("a"), link("b"), joint("a", "b"))
    for path in (plain, DATA / HUMANOID, DATA / "characters/goblin.txt"):
        assert not any(body.passes_through for body in load_character(path).bodies)
    monkeypatch.setenv("PMI_RANK", "1")
    load_character(robot(link("a"), link("b", None), joint("a", "b")))
    assert "changes" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ((link("b"), joint("a", "b", "prismatic")), "link b: the joint is prismatic"),
        ((link("b", -1), joint("a", "b")), "link b: the mass must not be below zero"),
        ((link("b"), link("b", 2), joint("a", "b")), "two links have the same name"),
        ((link("b"), joint("a", "b", at="0,1 0 0")), "link b: origin xyz must hold 3"),
    ],
)
def test_the_rest_is_refused_by_name(parts, words):
    with pytest.raises(InputError, match=words):
        load_character(robot(link("a"), *parts))


@pytest.mark.parametrize("name", [b"caf\xe9", "é %s\\:'\n".encode(), b"/".join([b"x" * 200] * 6)])
def test_any_folder_holds_a_robot_but_not_temporary_files(name, monkeypatch):
    folder = Path(os.fsdecode(name)).absolute()
    folder.mkdir(parents=True)
    (folder / "part.obj").write_text("v 0 0 0\nv 2 0 0\nv 0 4 6\nf 1 2 3\n")
    Path("part.obj").write_text("v 0 0 0\nv 1 1 1\n")
    mesh = '<collision><geometry><mesh filename="part.obj"/></geometry></collision>'
    path = robot(link("a"), link("b", shape=mesh), joint("a", "b")).rename(folder / "robot.urdf")
    character = load_character(path)
    assert character.bodies[1].shapes[0].half_extents == (1, 2, 3)
    assert mass_in_pybullet(path) == 2
    scene = BulletEngine(World(character), 1).bodies[0].scene
    scene.restore(scene.snapshot())
    assert scene.call("getJointInfo", 1, 1)[2] == pybullet.JOINT_REVOLUTE
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with pytest.raises(InputError, match="Set TMPDIR"):
        BulletEngine(World(character), 1)
