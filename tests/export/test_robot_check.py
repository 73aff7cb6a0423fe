"""`export` tries a robot's policy first, and a refusal leaves every file as it was."""

import re
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest
import yaml

from deepmimic.cli.main import main
from deepmimic.deployment.check import check
from deepmimic.deployment.opening import open_export
from deepmimic.deployment.trial import Trial
from support.helpers import FIXTURES
from support.robot_runs import BEND, export, train_dog
from support.robots import quadruped, with_servos

FORMATS = [("beyondmimic", "dog.onnx"), ("unitree", "dog")]
ONE_CLIP = [("crouch", 0.3)]


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_a_sound_policy_is_written_with_its_figures(dog, capsys):
    assert export("beyondmimic", "new/p.onnx", "--trials", 3) == 0
    said = capsys.readouterr()
    assert said.out.count("finished     3 of 3 trials") == 2 and "warning" not in said.err
    assert all(0 < float(own) < 0.02 for own in re.findall(r"pose error +(\S+) m", said.out))
    assert (
        len(re.findall(r"peak (torque|speed) +\d\d? % of the limit, in \w+_joint", said.out)) == 4
    )
    assert "start_step: 0 for crouch, 2000000 for still" in said.out
    assert Path("new/p.onnx").read_bytes() == Path("dog.onnx").read_bytes()


@pytest.mark.parametrize(
    ("joints", "fault"),
    [
        ({"*": {"Kp": 1, "Kd": 0.1}}, "it falls in 1 of 1 trials"),
        ({"FR_calf_joint": {"SpeedLim": 1}}, r"takes FR_calf_joint to \d{3} % of its speed limit"),
        (
            {"RL_calf_joint": {"TorqueLim": 11}},
            r"takes RL_calf_joint to \d{3,} % of its torque limit",
        ),
    ],
    ids=["fall", "speed", "torque"],
)
def test_a_fall_or_a_passed_limit_is_refused_unless_the_user_insists(dog, capsys, joints, fault):
    train_dog("bad", joints, ONE_CLIP)
    before = contents()
    for form, name in [*FORMATS, ("unitree", "new/folder")]:
        assert export(form, name, model="bad") == 2
        said = capsys.readouterr()
        assert re.search(f"error: {name}: was not written, because .*{fault}.*--unsafe", said.err)
        assert "Wrote" not in said.out and contents() == before
    assert export("beyondmimic", "dog.onnx", "--unsafe", model="bad") == 0
    assert re.search(f"warning: do not run dog.onnx on a robot: .*{fault}", capsys.readouterr().err)
    assert open_export(Path("dog.onnx")).clips == ["crouch"]


def test_the_check_decides_on_models_of_version_0_4_which_have_no_leads(capsys):
    assert export("beyondmimic", "p.onnx", model=FIXTURES / "project_of_0.4/on_robot") == 2
    error = capsys.readouterr().err
    assert "it falls" in error and "no lead-in" in error and not contents()
    trotting = FIXTURES / "model_version_4.ckpt"
    assert export("beyondmimic", "p.onnx", "--seconds", 1, model=trotting) == 0
    assert len(open_export(Path("p.onnx")).clip_poses(0)) == 52


def test_the_peaks_are_those_of_the_robots_own_file_in_mujoco(dog):
    """The same targets drive the URDF as MuJoCo itself reads it."""
    trial, targets = Trial(runner := open_export(Path("dog.onnx"))), []
    trial.begin()
    for _ in range(trial.length):
        trial.step()
        targets.append(trial.targets)
    spec = mujoco.MjSpec.from_string(quadruped())
    names = [joint.name for joint in spec.joints]
    for joint, link in zip(spec.joints, runner.character.mechanics.links[1:], strict=True):
        joint.armature = link.armature
    spec.body("trunk").add_freejoint()
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], priority=1, friction=[0.8, 0, 0]
    )
    data = mujoco.MjData(model := with_servos(spec, names, [100] * 12, [3] * 12))
    data.qpos[2], data.qpos[7:] = 0.426 * np.cos(BEND) + 0.022, [0, BEND, -2 * BEND] * 4
    rows = []
    for data.ctrl in np.repeat(targets, 4, axis=0):
        mujoco.mj_step(model, data)
        rows.append([np.abs(data.actuator_force) / 40, np.abs(data.qvel[6:]) / 30])
    assert check(runner, 1)[0].loads[0] == pytest.approx(np.max(rows, axis=0), abs=0.003)


def test_only_the_first_trial_is_calm_and_a_verdict_repeats(dog):
    first, again = (check(open_export(Path("dog")), 3)[1] for _ in range(2))
    calm, *disturbed = (loads[1].max() for loads in first.loads)
    assert np.array_equal(first.loads, again.loads) and len({calm, *disturbed}) == 3


def test_a_folder_replaces_its_earlier_export_whole_and_nothing_else(dog, capsys):
    Path("dog/params/mine.npz").write_text("mine")
    assert export("unitree", "dog", "--clip", 2) == 0
    assert {path.name for path in Path("dog/params").iterdir()} == {
        "deploy.yaml",
        "mine.npz",
        "still.npz",
    }
    Path("dog/params/crouch.npz").write_text("mine")
    Path("theirs/params").mkdir(parents=True)
    Path("theirs/params/deploy.yaml").write_text("mine")
    before = contents()
    for folder in ("dog", "theirs"):
        assert export("unitree", folder) == 2
        assert "is not from an earlier export" in capsys.readouterr().err and contents() == before


def test_unitrees_folder_numbers_a_go2s_motors_from_the_front_right(dog, capsys):
    train_dog("own", {"FR_hip_joint": {"Kp": 90, "Kd": 3}}, ONE_CLIP)
    assert export("unitree", "go2", model="own") == 0
    settings = yaml.safe_load(Path("go2/params/deploy.yaml").read_text())
    assert settings["joint_ids_map"] == [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
    assert settings["stiffness"] == [90] + [100] * 11
    assert open_export(Path("go2")).servos.stiffness.tolist() == [100] * 3 + [90] + [100] * 8
    assert "takes joints 12 to 14 for the waist" in capsys.readouterr().err


def test_misuse_gets_one_message_and_changes_nothing(dog, capsys, monkeypatch):
    train_dog("estimated", clips=ONE_CLIP, observation_coding="robot-v1", leads=True)
    train_dog("many", clips=[(f"clip{number}", 0.01 * number) for number in range(10)])
    before, _ = contents(), capsys.readouterr()
    for words, message in {
        "estimated --format unitree -o new": "Train with --observation_coding robot-onboard-v1",
        "estimated --format beyondmimic -o p.onnx --seconds 1": "--seconds would cut that off",
        "many --format beyondmimic -o p.onnx": "holds at most 9. Choose some with --clip",
        "output --format unitree -o p.onnx": "writes a folder",
        "output --format unitree -o dog.urdf": "writes a folder",
        "output --format unitree": "writes a folder",
        "output --format unitree -o dog.urdf/new": "cannot be written",
        "output --format beyondmimic -o new": "ends in .onnx",
        "output --format beyondmimic -o p.onnx --clip stil": "Did you mean still?",
        "output --format beyondmimic -o p.onnx --trials 0": "a whole number from 1",
        "output -o p.onnx --unsafe": "--unsafe is for --format beyondmimic or unitree",
    }.items():
        assert main(["export", "--model_files", *words.split()]) == 2, words
        assert message in capsys.readouterr().err and contents() == before
    for module in ("onnxruntime", "yaml"):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, module, None)
            assert export("unitree", "new") == 2
        assert "pip install 'deepmimic[robots]'" in capsys.readouterr().err
