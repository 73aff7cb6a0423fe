"""A robot's exported graph acts as its policy does here."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import yaml

import deepmimic
from deepmimic.cli.main import main
from scripts.robot_inputs import PAGE, TABLES, with_tables
from support.helpers import ONE, replay_problem
from support.robot_runners import ask, beyondmimic_targets, session_of
from support.robot_runs import export
from support.robots import biped, turned, with_toes, written


def train(text, coding, clips=("walk",), **flags):
    """A run whose random actions are large enough to compare."""
    written("biped.xml", text)
    written("own.txt", '{"Robot": "biped.xml", "Joints": {"*_knee": {"Default": -0.4}}}')
    written(
        "agent.txt",
        '{"Base": "robot.txt", "TestEpisodes": 0, "BatchSize": 128, "ActorInitOutputScale": 1}',
    )
    for clip in clips:
        words = [
            f"humanoid3d_{clip}.txt",
            "--character_files",
            "own.txt",
            "-o",
            f"clips/{clip}.txt",
        ]
        assert main(["motion", "import", *words]) == 0
    flags |= {"character_files": "own.txt", "motion_file": "clips", "observation_coding": coding}
    deepmimic.train(**flags, agent_files="agent.txt", engine="vector", max_samples=256)


def own_targets(steps, clip=0, frame=0):
    """Those of the run's policy, in a fall from 0.3 m above that frame of the clip."""
    problem = replay_problem(model_files="output")
    env = problem.test_env(1, "vector")
    policy, task = problem.policy(env.spec), env.task
    env.reset(ONE, np.random.default_rng(0), np.zeros(1))
    task.reference.start(ONE, clip, frame / 50)
    pose = task.reference.state.pose + np.eye(task.character.pose_size)[1] * 0.3
    env.engine.set_state(ONE, pose, 0 * env.engine.velocity)
    task.state.pose[:], task.state.velocity[:] = pose, 0
    task._place(ONE)
    observations, moves, targets = task.observe(ONE), [], []
    for _ in range(steps):
        moves.append(policy.act(observations))
        observations = env.step(moves[-1], ONE).observations
        targets.append(task.latest_targets[0, task.character.motors].copy())
    assert np.abs(moves).mean() > 0.01
    return np.array(targets)


@pytest.mark.parametrize(
    ("coding", "others", "text"),
    [
        ("robot-v1", 15, biped()),
        ("robot-onboard-v1", 9, biped()),
        ("robot-v1", 15, turned(with_toes(), [90, 0, 0])),
    ],
    ids=["usual", "onboard", "passive toes and a turned root"],
)
def test_the_export_acts_in_plain_mujoco_as_the_policy_does_here(coding, others, text):
    train(text, coding, leads=False)
    assert export("beyondmimic", "p.onnx", "--unsafe") == 0
    onnx.checker.check_model(file := onnx.load("p.onnx"), full_check=True)
    assert file.opset_import[0].version == 11
    assert file.graph.input[0].type.tensor_type.shape.dim[1].dim_value == 5 * 21 + others
    targets = beyondmimic_targets("p.onnx", text, 6, ahead=0)
    assert beyondmimic_targets("p.onnx", text, 6, ahead=1) == pytest.approx(targets, abs=1e-6)
    assert own_targets(6) == pytest.approx(targets, abs=1e-3)


@pytest.fixture(scope="module")
def two_clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_clips")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        train(biped(), "robot-onboard-v1", ("punch", "walk"), loop_seconds=4)
        assert (
            export("beyondmimic", "p.onnx", "--unsafe") == export("unitree", "p", "--unsafe") == 0
        )
    return folder


def metadata_of(session, key):
    return json.loads(session.get_modelmeta().custom_metadata_map[key])


def test_each_clip_has_its_range_of_steps_and_then_stands(two_clips, monkeypatch):
    monkeypatch.chdir(two_clips)
    session, blank = session_of("p.onnx"), np.zeros(114)
    for number, clip in enumerate(metadata_of(session, "deepmimic_robot")["clips"]):
        start, end = clip["start_step"], clip["start_step"] + clip["frames"] - 1
        targets = beyondmimic_targets("p.onnx", biped(), 6, 1, start + 70)
        assert start == 2_000_000 * number
        assert own_targets(6, number, 70) == pytest.approx(targets, abs=1e-3)
        last, latest = ask(session, blank, end), ask(session, blank, start + 1_999_999)
        assert all(np.array_equal(last[name], latest[name]) for name in last.keys() - {"actions"})
        for frame in (ask(session, blank, start), last):
            assert frame["joint_pos"][[3, 9]] == pytest.approx(-0.4, abs=1e-3)
            assert np.abs(frame["joint_vel"]).max() < 0.05
    assert number == 1


def test_a_model_that_is_away_from_its_files_keeps_its_clips_names(two_clips):
    Path("output").mkdir()
    shutil.copy(two_clips / "output/agent0_model.ckpt", "output")
    assert export("unitree", "p", "--unsafe") == 0
    assert sorted(path.stem for path in Path("p").rglob("*.npz")) == ["punch", "walk"]


def test_unitrees_graph_finds_every_frame_of_every_clip_from_obs_alone(two_clips, monkeypatch):
    """It acts as BeyondMimic's does when that is told the frame, in holds and repeated cycles too."""
    monkeypatch.chdir(two_clips)
    onnx.checker.check_model("p/exported/policy.onnx", full_check=True)
    told, alone = session_of("p.onnx"), session_of("p/exported/policy.onnx")
    assert [(own.name, own.shape) for own in alone.get_inputs()] == [("obs", [1, 114])]
    settings = yaml.safe_load(Path("p/params/deploy.yaml").read_text())
    scale = np.array(settings["actions"]["JointPositionAction"]["scale"])
    told_scale = np.array(
        told.get_modelmeta().custom_metadata_map["action_scale"].split(","), float
    )
    sensors, rows = np.r_[np.eye(3, 2).ravel(), np.random.default_rng(0).normal(0, 0.05, 66)], []
    for number, name in enumerate(["punch", "walk"]):
        clip = np.load(f"p/params/{name}.npz")
        rows += list(commands := np.c_[clip["joint_pos"], clip["joint_vel"]])
        for frame, command in enumerate(commands):
            observation = np.r_[command, sensors]
            wanted = ask(told, observation, 2_000_000 * number + frame)
            assert command == pytest.approx(
                np.r_[wanted["joint_pos"], wanted["joint_vel"]], abs=0.01
            )
            observation[:42] = np.r_[wanted["joint_pos"], wanted["joint_vel"]]
            # Where two frames are alike, that graph takes the one before `time_step`.
            actions = ask(told, observation, 2_000_000 * number + frame + 1)["actions"]
            (found,) = alone.run(None, {"obs": np.float32([np.r_[command, sensors]])})[0]
            assert np.abs(scale * found - told_scale * actions).max() < 2e-3, (name, frame)
    assert len(np.unique(rows, axis=0)) == len(rows)
    steps = np.arange(100_000, dtype=np.float32)
    assert (np.floor(steps * np.float32(settings["step_dt"]) * np.float32(50)) == steps).all()


def test_the_page_and_the_metadata_give_each_inputs_place(two_clips):
    page = PAGE.read_text(encoding="utf-8")
    assert with_tables(page) == page, "run python -m scripts.robot_inputs"
    assert all(f"<!-- inputs: {name} -->\n\n| Term" in page for name in TABLES)
    for path, name in (("p.onnx", "robot-onboard-v1"), ("p/exported/policy.onnx", "unitree")):
        terms = metadata_of(session_of(two_clips / path), "observation_layout")
        assert [term["name"] for term in terms] == list(TABLES[name])
        assert [(term["start"], term["size"], term["axes"]) for term in terms] == [
            (0, 42, ""), (42, 6, "anchor"), (48, 3, "root"), (51, 21, ""), (72, 21, ""), (93, 21, ""),
        ]  # fmt: skip
