"""A robot from its file to an ONNX policy that plain MuJoCo runs."""

import json
import re
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import deepmimic
from deepmimic.assembly.problems import ClipSetup
from deepmimic.cli.main import main
from deepmimic.config.resolve import resolve_keywords
from deepmimic.config.schema import Purpose
from deepmimic.env.tasks.robot_reward import ROBOT_TERMS
from deepmimic.models.migrations import character_as_trained
from deepmimic.models.model_file import load_model, read_header, save_model
from deepmimic.render.look import Look
from deepmimic.util.errors import InputError
from deepmimic.viewer.players import open_player
from support.helpers import FIXTURES, ONE, ROOT, replay_problem, training_config, training_job
from support.robots import quadruped, written

FLAGS = {
    "character_files": "dog.urdf",
    "motion_file": "trot.txt",
    "engine": "vector",
    "leads": False,
}
WORDS = [f"--{key}={value}" for key, value in FLAGS.items()]


@pytest.fixture
def trot(monkeypatch):
    written("dog.urdf", quadruped())
    monkeypatch.setattr(sys, "argv", ["trot.py"])
    runpy.run_path(str(ROOT / "examples/trot.py"))
    assert main(["motion", "loop", "trot.csv", "--whole", WORDS[0], "-o", "trot.txt"]) == 0


def test_a_quadruped_learns_to_trot_and_does_so_in_every_engine(trot, capsys):
    def scores(run, engine):
        return deepmimic.evaluate(
            model_files=run.model_file, engine=engine, episodes=2, seconds=2, pushes=False
        )

    # On top of the balancing controller, there would be next to nothing left to learn.
    keys = {"TestEpisodes": 0, "BatchSize": 2048, "Arguments": {"action_coding": "robot-v1"}}
    written("agent.txt", json.dumps({"Base": "robot.txt", **keys}))
    before = scores(
        deepmimic.train(**FLAGS, agent_files="agent.txt", max_samples=1, output_path="a"), "vector"
    )
    run = deepmimic.train(**FLAGS, agent_files="agent.txt", max_samples=100_000)
    Path("dog.urdf").unlink()
    returns = [scores(run, engine)["return"] for engine in ("vector", "mujoco", "pybullet")]
    assert min(returns) > before["return"] + 0.05 and len(set(returns)) == 3
    assert (
        main(
            [
                "eval",
                "output",
                "--engine",
                "mujoco",
                "--episodes",
                "1",
                "--seconds",
                "1",
                "--pushes",
                "false",
            ]
        )
        == 0
    )
    lines = capsys.readouterr().out.splitlines()
    name, torque, limit, speed, top = lines[-1].split()
    assert (name, limit, top) == ("RR_calf_joint", "40.0", "30.0")
    assert 1 < float(torque) <= 40 and 1 < float(speed) < 30
    assert read_header(run.model_file)["physics"]["actions_per_second"] == 50


def task_of(*words, size=200):
    task = training_job(*WORDS, *words).problem.task(size)
    task.reset(np.arange(size), np.random.default_rng(0), np.zeros(size))
    return task


def test_training_is_randomized_by_default_and_each_flag_sets_its_own(trot):
    task, ids, forces = task_of("--random_mass", 0.3), np.arange(200), np.zeros((200, 13, 3))
    drawn = task.variation
    for values, low, high in zip(
        drawn, (0.3, 0.7, -0.025, 0.9, 0.9, 0), (1.3, 1.3, 0.025, 1.1, 1.1, 2), strict=True
    ):
        assert (values.min(), values.max()) == pytest.approx((low, high), abs=0.05 * (high - low))
    assert np.ptp(task.targets(np.zeros((200, 12)), ids), axis=0) == pytest.approx(0.02, abs=0.002)
    assert np.abs(task.observe(ids).copy() - task.observe(ids))[:, 27:39].max() == pytest.approx(
        1, abs=0.1
    )
    shoves = []
    for _ in range(20):
        task.push(ids, forces)
        shoves += list(forces.sum(axis=1)[forces.any(axis=(1, 2)), 0] / 14.2 / 50)
    assert 0.3 < np.abs(shoves).max() <= 0.4
    task.testing = True
    task.reset(ids, np.random.default_rng(0), np.zeros(200))
    for plain in (task, task_of("--randomize", "false")):
        assert not any(np.ptp(values) for values in plain.variation)
        assert not np.ptp(plain.observe(ids), axis=0).any()


def test_the_reward_charges_for_jerks_and_limits_by_hand_worked_amounts(trot):
    task, ids = task_of("--randomize", "false", size=3), np.arange(3)
    touched, actions = np.zeros((3, 13), bool), np.zeros((3, 12))
    for step in range(2):
        actions[1] = 0.3 * step
        earlier = task.latest_targets.copy()
        task.targets(actions, ids)
        pose, velocity = (own.copy() for own in task.reference.ahead(ids, 0.02))
        pose[2, 7] = 0.98  # The free range ends at 0.9.
        task.advance(ids, pose, velocity, touched)
    terms, steps = task.reward.by_name(), task.latest_targets - earlier
    assert terms["smoothness"] == pytest.approx(np.exp(-np.mean(steps**2, axis=1) / 0.2**2))
    assert terms["smoothness"][1] < 0.2 < 0.7 < terms["smoothness"][0]
    assert terms["joint_limits"] == pytest.approx([1, 1, np.exp(-0.64)])
    assert [terms[name][0] for name in ROBOT_TERMS[:6]] == pytest.approx([1] * 6, abs=1e-6)
    assert terms["link_position"][2] < 0.8


def test_robot_flags_and_formats_are_refused_elsewhere(trot, capsys):
    for words, message in (
        (
            ["--motion_file", "humanoid3d_walk.txt", "--robot_weights", *[1] * 8],
            "--robot_weights is for a robot",
        ),
        (["--motion_file", "trot.csv"], "Name the robot with --character_files"),
        ([*WORDS, "--max_delay", 0.1], "--max_delay is longer than one action"),
        ([*WORDS, "--action_coding", "offset-v1"], "does not go with"),
    ):
        with pytest.raises(InputError, match=message):
            training_job(*words)
    flags = ["--model_files", "humanoid3d_walk.npz", "--format", "beyondmimic"]
    assert main(["export", *flags, "-o", "policy.onnx"]) == 2
    assert "needs a robot's policy" in capsys.readouterr().err


def test_a_model_of_a_plain_character_keeps_its_urdf_plain(trot):
    written("plain.txt", '{"Version": 2, "Urdf": "dog.urdf"}')
    written("agent.txt", '{"Base": "ppo_fast.txt", "TestEpisodes": 0, "BatchSize": 128}')
    run = deepmimic.train(
        **FLAGS | {"character_files": "plain.txt"}, agent_files="agent.txt", max_samples=1
    )
    model = load_model(run.model_file)
    model.settings["character_files"] = "dog.urdf"  # As it was saved when a URDF was never a robot.
    save_model(model, Path("old.npz"))
    problem = replay_problem(model_files="old.npz")
    assert problem.policy(problem.spec()) and not problem.assets.character.robot
    assert training_config("--model_files", "old.npz").physics.actions_per_second == 30


def test_a_stored_robot_still_opens():
    problem = replay_problem(model_files=FIXTURES / "model_version_4.ckpt")
    env = problem.test_env(1, "vector")
    observations = env.reset(ONE, np.random.default_rng(0), np.full(1, 0.3))
    wanted = json.loads((FIXTURES / "model_version_4.json").read_text())
    assert problem.policy(env.spec).act(observations)[0] == pytest.approx(wanted, abs=1e-4)


def test_training_names_a_speed_and_export_a_rate_that_the_robot_cannot_keep(trot, capsys):
    written("agent.txt", '{"Base": "robot.txt", "TestEpisodes": 0, "BatchSize": 128}')
    slow = {"ActionsPerSecond": 100, "Joints": {"FR_calf_joint": {"SpeedLim": 0.05}}}
    for name, settings in (("sound", {"Joints": {"*": {"SpeedLim": 500}}}), ("slow", slow)):
        written(f"{name}.txt", json.dumps({"Robot": "dog.urdf", **settings}))
        flags = FLAGS | {"character_files": f"{name}.txt", "output_path": name}
        deepmimic.train(**flags, agent_files="agent.txt", max_samples=1)
        training = capsys.readouterr().err
        words = ["--model_files", name, "--format", "beyondmimic", "--unsafe", "--trials", "1"]
        assert main(["export", *words, "-o", f"{name}.onnx"]) == 0
        export = capsys.readouterr().err
        speed = r"warning: .* FR_calf_joint reaches [\d.]+ rad/s, over its speed limit of 0.05\."
        assert bool(re.search(speed, training)) == (name == "slow")
        assert ("must be run 100 times a second" in export) == (name == "slow")
    metadata = onnxruntime.InferenceSession("slow.onnx").get_modelmeta().custom_metadata_map
    assert metadata["actions_per_second"] == "100"


def test_a_model_keeps_the_robot_that_an_earlier_version_read_from_its_file():
    model = load_model(FIXTURES / "model_version_4.ckpt")
    stored = model.character
    bodies = tuple(replace(body, damping=0.0) for body in stored.bodies)
    now = replace(stored, name=f"/robots/{stored.name}", bodies=bodies, reader_version=1)
    assert character_as_trained(now, stored, model.path).bodies == stored.bodies != bodies
    assert character_as_trained(replace(now, name="other.xml"), stored, model.path).bodies == bodies
    assert character_as_trained(now, replace(stored, reader_version=1), model.path).bodies == bodies


def test_the_shipped_g1_performs_in_mujoco():
    flags = {"engine": "mujoco", "episodes": 2, "seconds": 4, "pushes": False}
    scores = deepmimic.evaluate("run_g1_spinkick_args.txt", **flags)
    assert scores["survival"] == scores["finished"] == 1 and scores["pose_error"] < 0.06
    assert scores["peak_torque"] < 1 and scores["peak_speed"] < 1


def test_the_shipped_g1_passes_the_check_of_both_runners():
    for form, name in (("beyondmimic", "kick.onnx"), ("unitree", "kick")):
        words = ["--arg_file=run_g1_spinkick_args.txt", f"--format={form}", "--trials=2"]
        assert main(["export", *words, "-o", name]) == 0


def test_the_shipped_g1_stands_for_a_minute_after_its_clip():
    problem = replay_problem("run_g1_spinkick_args.txt", sensor_noise=0.5, random_mass=0.05)
    env, ids = problem.test_env(4, "vector"), np.arange(4)
    policy, observations = (
        problem.policy(env.spec),
        env.reset(ids, np.random.default_rng(0), 0.0 * ids),
    )
    places = []
    for _ in range(50 * 68):
        observations = env.step(policy.act(observations), ids).observations
        places.append(env.task.state.pose[:, :3].copy())
    standing = np.array(places[50 * 8 :])
    assert standing[..., 1].min() > 0.7 and np.ptp(standing, axis=0).max() < 0.1


def test_a_video_shows_a_robots_own_meshes(trot):
    written("shell.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    mesh = '<geometry><mesh filename="shell.obj" scale="0.3 0.3 0.3"/></geometry>'
    visual = f'<visual>{mesh}<material name="m"><color rgba="0 1 0 1"/></material></visual>'
    written("dog.urdf", quadruped().replace("<collision>", f"{visual}<collision>", 1))
    problem = ClipSetup(resolve_keywords(Purpose.ENVIRONMENT, "test", **FLAGS))
    player = open_player(problem, Look((64, 64)))
    red, green, blue = player.renderer.picture().reshape(-1, 3).T
    player.renderer.close()
    assert np.sum((green > 100) & (red < 30) & (blue < 30)) > 30
