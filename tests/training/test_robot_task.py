"""A robot's task from standing to standing, within its motors' limits."""

import json
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic.anim.characters.load import load_character
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.leads.standing import Standing
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.cli.main import main
from deepmimic.models.model_file import load_model
from support.helpers import FIXTURES, replay_problem, training_job
from support.robots import quadruped, written

FLAGS = {"character_files": "dog.txt", "motion_file": "clips", "engine": "vector"}
WORDS = [f"--{key}={value}" for key, value in FLAGS.items()]
ROWS = np.arange(400)


@pytest.fixture
def dog():
    """With two clips of different lengths, of which one loops."""
    written("dog.urdf", quadruped())
    joints = {"*_thigh_joint": {"Default": 0.8}, "*_calf_joint": {"Default": -1.6}}
    written("dog.txt", json.dumps({"Robot": "dog.urdf", "Joints": joints}))
    written("agent.txt", '{"Base": "robot.txt", "TestEpisodes": 0, "BatchSize": 128}')
    standing = Standing(load_character(Path("dog.txt")))
    Path("clips").mkdir()
    for name, frames in (("once", 31), ("loop", 16)):
        poses = np.tile(standing.pose, (frames, 1))
        poses[:, 8] += 0.2 * np.cos(np.linspace(0, 2 * np.pi, frames))
        save_motion(
            Motion(name, np.arange(frames) / 30, poses, name == "loop"), Path(f"clips/{name}.txt")
        )
    return standing


def test_each_clip_gets_leads_which_its_model_keeps(dog):
    run = deepmimic.train(**FLAGS, agent_files="agent.txt", max_samples=1, loop_seconds=2)
    stored = load_model(run.model_file).clips
    assert all(dog.matches(clip.poses[:3]) and dog.matches(clip.poses[-3:]) for clip in stored)
    assert stored[0].length - stored[1].length == pytest.approx(1, abs=0.3)
    plain = training_job("--model_files=output", "--leads=false").problem.assets.motions
    assert [clip.length for clip in plain] == pytest.approx([0.5, 1]) and plain[0].loops
    for motion_file in ("clips", "stored"):
        problem = replay_problem(model_files="output", motion_file=motion_file)
        assert problem.policy(problem.spec()) and problem.task(1).world.limits_speeds
        for clip, replayed in zip(stored, problem.assets.motions, strict=True):
            assert (clip.poses == replayed.poses).all()


def test_a_model_of_an_earlier_release_has_neither_leads_nor_speed_limits():
    problem = replay_problem(model_files=FIXTURES / "model_version_4.ckpt")
    assert problem.assets.motions[0].loops and not problem.task(1).world.limits_speeds


def test_some_episodes_start_standing_at_rest_and_all_may_stand_on_after_the_clip(dog):
    task = training_job(
        *WORDS, "--loop_seconds=1", "--time_lim_min=60", "--time_lim_max=60"
    ).problem.task(400)
    task.reset(ROWS, np.random.default_rng(0))
    standing = task.clips.time == 0
    assert 0.1 < standing.mean() < 0.2 and (task.state.velocity.any(axis=1) != standing).all()
    poses = task.state.pose[standing]
    assert body_heights(task.character, poses).min(axis=1) == pytest.approx(0, abs=1e-6)
    assert task.step_limit / 50 == pytest.approx(
        task.clips.length - task.clips.time + 1.5, abs=0.03
    )


def test_standing_starts_cover_the_stance_of_unitrees_runner():
    """Its angles are from that runner's walking policy."""
    task = training_job("--model_files=g1_spinkick.npz").problem.task(400)
    task.reset(ROWS, np.random.default_rng(0), np.zeros(400))
    names = [task.character.robot.links[own].joint_name for own in task.character.driven]
    legs = {"hip_pitch": -0.1, "knee": 0.3, "ankle_pitch": -0.2}
    arms = {"shoulder_pitch": 0.35, "shoulder_roll": 0.18, "elbow": 0.87}
    for stance in (legs, arms):
        angles = task.state.pose[:, [7 + names.index(f"left_{name}_joint") for name in stance]]
        wanted = list(stance.values())
        assert np.abs(angles - wanted).max(axis=1).min() < 0.04
        assert (angles.min(axis=0) < wanted).all() and (wanted < angles.max(axis=0)).all()


def test_the_reward_charges_for_nearing_a_motors_limits_by_hand_worked_amounts(dog):
    task, ids = training_job(*WORDS, "--leads=false").problem.task(3), np.arange(3)
    task.reset(ids, np.random.default_rng(0))
    task.motor_peaks[0] = [[28], [21]]  # 70 % of 40 N m and of 30 rad/s.
    task.motor_peaks[1, 0, 3] = 35
    task.motor_peaks[2, 1, :2] = 31.5
    task.advance(ids, task.state.pose.copy(), task.state.velocity.copy(), task.touched)
    terms = task.reward.by_name()
    assert terms["motor_torque"] == pytest.approx([1, 0.75, 1])
    assert terms["motor_speed"] == pytest.approx([1, 1, -1])
    task.progress = 1.0
    task.reward.compare(task, ids)
    assert terms["motor_torque"][1] == pytest.approx(1 - (0.175 / 0.08) ** 2)


def test_eval_obeys_the_flags_of_randomization(capsys):
    def score(*words):
        flags = [
            "--engine=vector",
            "--episodes=8",
            "--seconds=4",
            "--pushes=false",
            "--whole_clips=false",
        ]
        assert main(["eval", "--model_files=g1_spinkick.npz", *flags, "--json", *words]) == 0
        printed = capsys.readouterr()
        assert "ignored" not in printed.err
        return json.loads(printed.out)["return"]

    plain = score()
    assert score("--randomize=true") != plain
    assert max(score("--shove_speed=4"), score("--random_friction", "0.01", "0.01")) < 0.8 * plain
