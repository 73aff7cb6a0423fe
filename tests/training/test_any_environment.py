"""The commands under --env, and the spaces that they take."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from deepmimic.cli.main import main
from deepmimic.env.gym_batch import GymBatch
from deepmimic.env.gym_spaces import ActionRows, ObservationRows
from deepmimic.interfaces.environment import End
from deepmimic.models.model_file import load_model
from deepmimic.util.errors import InputError
from deepmimic.viewer.players import open_player
from support.gym_toys import QUICK, REACH, SPOT, agent_file
from support.helpers import DEEPMIMIC, FIXTURES, problem_for, run, training_job
from support.runs import rows


def test_logs_eval_and_play(capsys):
    agent = agent_file("td3_her.txt", **QUICK, TestEpisodes=2)
    run(
        *DEEPMIMIC,
        "train",
        "--env",
        REACH,
        "--agent_files",
        agent,
        "--max_samples",
        400,
        "--num_envs",
        2,
    )
    row = rows()[-1]
    assert row["Train_Return_Min"] <= row["Train_Return"] <= row["Train_Return_Max"] <= 0
    assert row["Train_Length_Min"] == 50 and row["Q_Mean"] < 0 <= row["Test_Success"]
    histogram = (
        EventAccumulator("output/histograms").Reload().Histograms("Actions")[-1].histogram_value
    )
    assert histogram.num == sum(histogram.bucket) > 0 and -1 <= histogram.min < histogram.max <= 1
    assert Path("output/agent0_best_model.ckpt").exists()
    assert (
        main(["eval", "--env", REACH, "--model_files", "output", "--episodes", "2", "--json"]) == 0
    )
    assert {"return", "success"} <= json.loads(capsys.readouterr().out).keys()
    assert main(["play", "--model_files", "output", "--video", "arm.gif", "--seconds", "0.1"]) == 0
    assert Path("arm.gif").stat().st_size > 5000
    assert main(["eval", "--env", "CartPole-v1", "--model_files", "output"]) == 2
    assert "has 12 inputs and 3 outputs" in capsys.readouterr().err


def test_an_off_policy_agent_trains_on_a_clip_and_exports():
    import onnxruntime

    agent = agent_file("sac.txt", **QUICK, TestEpisodes=1)
    run(
        *DEEPMIMIC,
        "train",
        "--motion_file",
        "humanoid3d_walk.txt",
        "--agent_files",
        agent,
        "--max_samples",
        350,
    )
    assert math.isfinite(rows()[-1]["Actor_Loss"])
    assert main(["export", "--model_files", "output", "-o", "policy.onnx"]) == 0
    policy, observations = load_model(Path("output")).policy, np.full((2, 340), 0.1, np.float32)
    actions, values = onnxruntime.InferenceSession("policy.onnx").run(
        None, {"observation": observations}
    )
    assert actions == pytest.approx(policy.act(observations), abs=1e-4)
    assert values[:, 0] == pytest.approx(policy.value(observations), abs=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--env CartPole-v1 --agent_files sac.txt", "SAC needs continuous actions"),
        ("--env Unbounded-v0 --agent_files td3.txt", "finite bounds"),
        ("--env Switches-v0", "cannot act in"),
        ("--env Pendulum-v1 --agent_files td3_her.txt", "compute_reward"),
        ("--env Pendlum-v1", "Pendulum"),
        ("--env nowhere:Thing-v0", "No module named 'nowhere'"),
        ("--env Pendulum-v1 --engine vector", "means nothing with --env"),
        (f"--env {SPOT} --agent_files ppo_recurrent.txt", "images"),
        (
            "--motion_file humanoid3d_walk.txt --agent_files ppo_recurrent.txt",
            "MemorySize needs --env",
        ),
        ("--model_files humanoid3d_walk.npz --agent_files sac.txt", "another kind of agent"),
        ("--env Pendulum-v1 --device gpu", "sees no GPU"),
    ],
)
def test_what_cannot_work_is_refused_before_training(capsys, monkeypatch, words, message):
    monkeypatch.setattr("deepmimic.agents.networks.tensorflow_setup.GPUS", [])
    with pytest.raises(InputError, match=message):
        training_job(*words.split())


def test_keys_drive_an_environment():
    result = run(
        *DEEPMIMIC,
        "play",
        "--manual",
        "--env",
        "CartPole-v1",
        stdin=None,
        input="w" + "n" * 15 + "q",
    )
    assert (
        "step 3  action [1]  reward 1  return 3" in result.stdout and "terminated" in result.stdout
    )


def test_sliders_drive_the_character(display):
    player = open_player(problem_for(action_coding="offset-v1"), None, True)
    try:
        for _ in range(3):
            player.advance()
        assert (
            len(player._driver.act(None)[0]) == 28 and 0.5 < float(player.caption().split()[1]) < 1
        )
    finally:
        player.renderer.close()


def test_spaces_become_rows():
    box = spaces.Box(-9, 9, (1,))
    rows = ObservationRows(
        spaces.Dict(
            achieved_goal=box,
            desired_goal=box,
            mode=spaces.Discrete(2, start=3),
            view=spaces.Box(0, 255, (2, 5, 6), np.uint8),
        ),
        "",
    )
    view, row = np.arange(60).reshape(2, 5, 6), np.zeros(64)
    rows.write({"achieved_goal": [7], "desired_goal": [8], "mode": 4, "view": view}, row)
    assert row[:4].tolist() == [0, 30, 1, 31] and row[60:].tolist() == [0, 1, 7, 8]
    assert (rows.space.image, rows.space.goal_size) == ((5, 6, 2), 1)
    actions = ActionRows(spaces.Dict(a=spaces.Box(0, 4, (1, 1)), b=box), "")
    assert {key: value.tolist() for key, value in actions.read(np.array([5.0, -1.0])).items()} == {
        "a": [[4]],
        "b": [-1],
    }


def test_environments_start_differently_and_time_limits_are_not_failures():
    env, ids = GymBatch("Slide-v0", 3), np.arange(3)
    assert len({*env.reset(ids, np.random.default_rng(0))[:, 0]}) == 3
    assert [env.step(np.ones((3, 1)), ids).ends[0] for _ in range(10)] == [End.RUNNING] * 9 + [
        End.TIMEOUT
    ]


def test_version_2_models_and_their_buffers_still_resume():
    shutil.copytree(FIXTURES / "run_version_2", "output")
    run(*DEEPMIMIC, "train", "--resume", "--max_samples", 150)
    assert rows()[-1]["Replay_Size"] == 150 and math.isfinite(rows()[-1]["Critic_Loss"])
    model = load_model(FIXTURES / "model_version_2.ckpt")
    assert (
        model.clips[0].poses.shape == (39, 43)
        and main(["eval", "--model_files", str(model.path), "--episodes", "1", "--pushes", "false"])
        == 0
    )
