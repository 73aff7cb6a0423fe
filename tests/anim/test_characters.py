import json
import re
from pathlib import Path

import numpy as np
import pybullet
import pytest

from deepmimic.anim.characters.load import load_character
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import posed
from deepmimic.cli.main import main
from deepmimic.env.batch_env import FIRST
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.world import World
from deepmimic.util.errors import InputError
from deepmimic.util.resources import BULLET_DATA, DATA
from support.helpers import DEEPMIMIC, FIXTURES, SHARED, WALK, run
from support.hopper import HOPPER

ORIGINAL = SHARED / "original"
needs_original = pytest.mark.skipif(not ORIGINAL.exists(), reason="needs the original's files")


def written(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return Path(name)


def test_the_originals_formats_give_hand_worked_geometry():
    gains = written("gains.txt", {"PDControllers": [{"ID": 0}, {"ID": 1, "Kp": 70, "Kd": 5}]})
    character = load_character(written("hopper.txt", HOPPER), gains)
    leg, pose = character.bodies[1], np.array([[0, 1, 0, 1, 0, 0, 0, np.pi / 2]])
    assert (leg.stiffness, leg.damping, leg.max_torque, leg.limits) == (70, 5, 30, (-1, 2))
    assert posed(character, pose).bodies[0, 1, 3:6] == pytest.approx([0, 0.8, -0.25])
    assert body_heights(character, pose)[0] == pytest.approx([0.85, 0.75])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("revolute", "prismatic", "Joints[0]: Type"),
        ('"Mass": 3', '"Mass": 0', "Mass"),
        ('"ID": 1', '"ID": 0', "the root must come first"),
        ('"BodyDefs": [', '"BodyDefs": [{}, ', "each of the 2 joints, not 3"),
        ('"Parent": 0', '"Parent": 1', "after its parent"),
    ],
)
def test_bad_characters(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_character(written("hopper.txt", json.dumps(HOPPER).replace(old, new)))


def hopper_in_order(ids=(0, 1), flag=1):
    root, leg = HOPPER["Skeleton"]["Joints"][::-1]
    joints = [root | {"IsEndEffector": 0 * flag}, leg | {"IsEndEffector": flag, "AttachX": None}]
    solids = [solid | {"ID": own} for solid, own in zip(HOPPER["BodyDefs"], ids, strict=True)]
    return written("hopper.txt", {"Skeleton": {"Joints": joints}, "BodyDefs": solids})


@pytest.mark.parametrize("flag", [1, 1.0, 2, True])
def test_the_originals_flags_are_numbers(flag, capsys):
    bodies = load_character(hopper_in_order(flag=flag)).bodies
    assert [body.end_effector for body in bodies] == [False, True]
    assert "hopper.txt" not in capsys.readouterr().err


@pytest.mark.parametrize("ids", [(0, 0), (1, 0), (1, 2)])
def test_the_originals_entries_go_by_their_order(ids, capsys):
    gains = {"PDControllers": [{"ID": ids[0]}, {"ID": ids[1], "Kp": 70}]}
    path = hopper_in_order(ids).absolute()
    bodies = load_character(path, written("gains.txt", gains)).bodies
    assert [(body.mass, body.stiffness) for body in bodies] == [(3, 0), (1, 70)]
    assert "BodyDefs: the IDs do not count up" in capsys.readouterr().err


@needs_original
def test_the_originals_humanoid_is_ours(humanoid):
    data = ORIGINAL / "data"
    theirs = load_character(
        data / "characters/humanoid3d.txt", data / "controllers/humanoid3d_ctrl.txt"
    )
    for name in ("offset", "center", "mass_share", "reward_weight", "shape_geometry"):
        assert getattr(theirs.skeleton, name) == pytest.approx(
            getattr(humanoid.skeleton, name), abs=1e-4
        )
    assert [body.stiffness for body in theirs.bodies] == [
        body.stiffness for body in humanoid.bodies
    ]


@needs_original
@pytest.mark.parametrize(
    "flags",
    ["dog3d_pace --engine vector", "dog3d_pace --recipe fast", "humanoid3d_jog --engine vector"],
)
def test_the_originals_argument_files_train(flags, tmp_path):
    name, *more = flags.split()
    words = (
        "--arg_file",
        f"args/train_{name}_args.txt",
        "--output_path",
        tmp_path,
        "--max_samples",
        256,
    )
    run(*DEEPMIMIC, "train", *words, *more, cwd=ORIGINAL)
    assert (
        main(["eval", "--model_files", str(tmp_path), "--episodes", "1", "--pushes", "false"]) == 0
    )


def test_a_joint_with_a_turned_capsule_settles():
    content = (
        json.dumps(HOPPER)
        .replace("revolute", "spherical")
        .replace('"AttachY": -0.25', '"AttachX": 0.25, "AttachThetaZ": 1.57')
    )
    engine = BulletEngine(World(load_character(written("hopper.txt", content))), 1)
    pose = np.array([[0, 9, 0, 1, 0, 0, 0, 1, 0, 0, 0.0]])
    engine.set_state(FIRST, pose, np.eye(9)[6:7])
    for _ in range(15):
        engine.step(pose[:, 7:], FIRST)
    engine.close()
    assert np.abs(engine.velocity[0, 6:]).max() < 0.1


def test_default_gains_are_near_the_stock_humanoids(humanoid):
    bare = load_character(
        written("bare.txt", {"Version": 2, "Urdf": "humanoid/humanoid.urdf", "Scale": 0.25})
    )
    for index in humanoid.driven:
        assert 0.5 < bare.bodies[index].max_torque / humanoid.bodies[index].max_torque < 2
    assert bare.skeleton.end_effectors.tolist() == [2, 5, 8, 11, 14]


def test_version_1_leaves_unlisted_joints_limp():
    bodies = load_character(FIXTURES / "character_version_1.txt").bodies
    assert [(body.stiffness, body.damping) for body in bodies[1:3]] == [(1000, 100), (0, 0)]


def test_meshes_become_the_boxes_that_pybullet_measures():
    path = BULLET_DATA / "laikago/laikago_toes.urdf"
    client = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
    low, high = pybullet.getAABB(pybullet.loadURDF(str(path), **client), -1, **client)
    pybullet.disconnect(**client)
    robot = load_character(path, written("gains.txt", {"Bodies": {"FR_hip_motor": {"Kp": 7}}}))
    assert len(robot.driven) == 12 and robot.bodies[1].stiffness == 7
    extents = 2 * np.sort(robot.bodies[0].shapes[-1].half_extents)
    assert extents == pytest.approx(np.sort(np.subtract(high, low)), abs=0.02)


def test_a_stock_clip_is_carried_to_other_proportions(humanoid):
    assert (
        main(["motion", "import", str(WALK), "--character_files", "goblin.txt", "-o", "out.txt"])
        == 0
    )
    goblin = load_character(DATA / "characters/goblin.txt")
    (motion,) = load_motions(Path("out.txt"), goblin)
    assert motion.loops and motion.poses[-1, 0] == pytest.approx(1.239 * 0.51 / 0.831, 0.01)
    assert np.abs(body_heights(goblin, motion.poses).min(axis=1)).max() < 0.02
