"""A robot's exported graph acts as its policy does here."""

import numpy as np
import onnx
import pytest

import deepmimic
from deepmimic.cli.main import main
from support.helpers import ONE, replay_problem
from support.robot_runners import beyondmimic_targets
from support.robots import biped, turned, with_toes, written

ANYWAY = ["--unsafe", "--trials", "1"]


def train(text, coding, clips=("walk",)):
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
    flags = {"character_files": "own.txt", "motion_file": "clips", "observation_coding": coding}
    deepmimic.train(**flags, agent_files="agent.txt", engine="vector", max_samples=256, leads=False)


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
    train(text, coding)
    words = ["--model_files", "output", "--format", "beyondmimic", *ANYWAY]
    assert main(["export", *words, "-o", "p.onnx"]) == 0
    onnx.checker.check_model(file := onnx.load("p.onnx"), full_check=True)
    assert file.opset_import[0].version == 11
    assert file.graph.input[0].type.tensor_type.shape.dim[1].dim_value == 5 * 21 + others
    targets = beyondmimic_targets("p.onnx", text, 6, ahead=0)
    assert beyondmimic_targets("p.onnx", text, 6, ahead=1) == pytest.approx(targets, abs=1e-6)
    assert own_targets(6) == pytest.approx(targets, abs=1e-3)
