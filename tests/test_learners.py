"""Every agent on Gymnasium environments: its arithmetic, that it learns, and that it survives a kill."""

import json
import math
import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from deepmimic.agents.bounded_actions import Squashed
from deepmimic.agents.device import CPU, Device
from deepmimic.agents.distributions import Categorical
from deepmimic.agents.initial_policy import initial_policy
from deepmimic.agents.kinds import AGENTS
from deepmimic.agents.memory import in_runs
from deepmimic.agents.network import Network
from deepmimic.agents.network_settings import NetworkSettings
from deepmimic.agents.path import Path as StepPath
from deepmimic.agents.ppo_loss import CriticBatch
from deepmimic.agents.replay_buffer import ReplayBuffer
from deepmimic.agents.samplers import Priorities, in_hindsight
from deepmimic.agents.settings import load_agent_settings
from deepmimic.agents.solver import Optimizer
from deepmimic.agents.transitions import TransitionBuffer
from deepmimic.cli.main import main
from deepmimic.cli.replay_options import _manual_request
from deepmimic.env.gym_batch import GymBatch
from deepmimic.env.gym_spaces import ActionRows, ObservationRows
from deepmimic.model_file import load_model
from deepmimic.playback import open_player
from deepmimic.records import End
from deepmimic.request import training_request
from deepmimic.training.start import starting_policy
from deepmimic.util.arguments import from_values, parse_command_line
from deepmimic.util.communicator import SerialCommunicator
from deepmimic.util.errors import InputError
from tests.helpers import DEEPMIMIC, FIXTURES, run, start, wait_until
from tests.test_runs import alive, check_logs_are_whole, rows, workers
from tests.toy import EchoEnv, toy_agent

RECALL = "benchmarks.toy_envs:Recall-v0"
SPOT = "benchmarks.toy_envs:Spot-v0"
REACH = "DeepMimicReach-v0"
SMALL = {"ActorNet": [32, 32], "CriticNet": [32, 32]}
QUICK = {**SMALL, "MiniBatchSize": 64, "InitSamples": 200, "WarmupSamples": 200}


class Shaped(gymnasium.Env):
    """Pays for pushing a point towards zero. Its spaces can be anything that a test wants."""

    def __init__(self, observation_space=None, action_space=None):
        self.observation_space = observation_space or spaces.Box(-9, 9, (1,))
        self.action_space = action_space or spaces.Box(0, 4, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 1)
        return self.place, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.place = self.place + (action - 2) / 4
        return self.place, -abs(self.place[0]), False, False, {}


gymnasium.register("Slide-v0", Shaped, max_episode_steps=10)
gymnasium.register(
    "Unbounded-v0", Shaped, kwargs={"action_space": spaces.Box(-np.inf, np.inf, (1,))}
)
gymnasium.register("Switches-v0", Shaped, kwargs={"action_space": spaces.MultiBinary(3)})


def agent_file(base, **changes):
    Path("agent.json").write_text(json.dumps({"Base": base, **changes}))
    return Path("agent.json")


def gym_agent(name, base, size=4, device=CPU, **changes):
    env, settings = GymBatch(name, size), load_agent_settings(agent_file(base, **changes))
    policy = initial_policy(env.spec, settings, np.random.default_rng(0))
    return AGENTS[settings.kind](env, policy, settings, SerialCommunicator(), 0, device)


@pytest.mark.parametrize(
    ("name", "base", "changes", "samples", "figure", "bar"),
    [
        (
            "Slide-v0",
            "ppo.txt",
            {"BatchSize": 256, "ValueClip": 0.5, "EntropyWeight": 0.001},
            4000,
            "Return",
            -0.8,
        ),
        ("CartPole-v1", "ppo.txt", {"BatchSize": 512}, 6000, "Return", 200),
        ("Slide-v0", "pg.txt", {**SMALL, "ActorStepsize": 0.002}, 5000, "Return", -0.8),
        ("Slide-v0", "ddpg.txt", QUICK, 1500, "Return", -0.8),
        ("Slide-v0", "td3.txt", {**QUICK, "PriorityExponent": 0.6}, 2000, "Return", -0.8),
        ("Slide-v0", "sac.txt", {**QUICK, "Temperature": 0.1}, 1500, "Return", -0.8),
        (
            REACH,
            "td3_her.txt",
            {**QUICK, "ActorNet": [64, 64], "CriticNet": [64, 64], "PriorityExponent": 0.3},
            5000,
            "Success",
            0.6,
        ),
        (
            RECALL,
            "ppo_recurrent.txt",
            {"BatchSize": 512, "MemorySize": 16},
            14_000,
            "Success",
            0.95,
        ),
        (
            SPOT,
            "ppo.txt",
            {"BatchSize": 512, "Epochs": 4, "MiniBatchSize": 128, "ActorStepsize": 0.002},
            8000,
            "Success",
            0.7,
        ),
    ],
)
def test_it_learns(name, base, changes, samples, figure, bar):
    agent = gym_agent(name, base, 1 if name == REACH else 8, **changes)
    assert agent.test(agent.env, 20)[figure] < bar
    while agent.samples < samples:
        agent.train()
    assert agent.test(agent.env, 20)[figure] > bar


@pytest.mark.parametrize("base", ["ppo", "ppo_recurrent", "pg", "ddpg", "td3", "sac", "td3_her"])
def test_it_resumes_after_a_kill_and_its_ranks_agree(base):
    changes = {
        **SMALL,
        "BatchSize": 100,
        "InitSamples": 100,
        "OutputIters": 2,
        "IntOutputIters": 4,
        "TestEpisodes": 1,
    }
    keeps = not base.startswith("ppo")
    agent = agent_file(
        f"{base}.txt", **changes, **({"SaveReplay": True} if keeps else {"Epochs": 1})
    )
    # The worker compares the ranks' weights at every checkpoint, and fails if they differ.
    flags = (
        "--env",
        REACH if "her" in base else "Pendulum-v1",
        "--agent_files",
        agent,
        "--num_workers",
        2,
    )
    job = start(*DEEPMIMIC, "train", *flags, "--num_envs", 2, "--max_samples", 10**6)
    wait_until(lambda: len(rows()) >= 6 or job.poll() is not None)
    ranks = workers(job)
    os.kill(ranks[-1], signal.SIGKILL)
    assert "--resume" in job.communicate(timeout=60)[0] and job.returncode
    wait_until(lambda: not any(map(alive, ranks)), 30)
    before = load_model(Path("output"))
    run(*DEEPMIMIC, "train", "--resume", "--max_samples", before.record["samples"] + 200)
    check_logs_are_whole()
    after = load_model(Path("output"))
    assert after.training["critic_steps"] > before.training["critic_steps"] > 0
    assert (after.policy.actor.parameters != before.policy.actor.parameters).any()
    if "Replay_Size" in rows()[-1]:
        assert rows()[-1]["Replay_Size"] > before.record["samples"]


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
    monkeypatch.setattr("deepmimic.agents.tensors.GPUS", [])
    with pytest.raises(InputError, match=message):
        starting_policy(training_request(parse_command_line(words.split())))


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
    player = open_player(
        _manual_request(from_values({"motion_file": "humanoid3d_walk.txt"}, "")), True, True
    )
    try:
        for _ in range(3):
            player.advance()
        assert (
            len(player._driver.act(None)[0]) == 28 and 0.5 < float(player.caption().split()[1]) < 1
        )
    finally:
        player.stage.scene.close()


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


@pytest.mark.parametrize(
    ("name", "base"), [("Pendulum-v1", "sac.txt"), (SPOT, "ppo.txt"), (RECALL, "ppo_recurrent.txt")]
)
def test_tensorflow_gives_numpys_outputs_and_gradients(name, base):
    network, random = gym_agent(name, base, 1).policy.critic, np.random.default_rng(0)
    inputs = random.normal(size=(5, network.input_size)).astype("f")
    slopes = random.normal(size=(5, 1)).astype("f")
    inputs[:, -1] = 1
    trace = Device("tensorflow").tracer(network)(inputs)
    assert trace.outputs == pytest.approx(network(inputs), abs=1e-4)
    if isinstance(network, Network):
        assert trace.gradient(slopes) == pytest.approx(
            network.trace(inputs).gradient(slopes), abs=1e-4
        )
        assert trace.input_gradient(slopes, 3) == pytest.approx(
            network.trace(inputs).input_gradient(slopes, 3), abs=1e-5
        )


def test_a_recurrent_update_sees_the_memories_that_acting_had():
    agent = gym_agent(
        RECALL, "ppo_recurrent.txt", BatchSize=64, NormalizerSamples=0, ActorInitOutputScale=1
    )
    agent.train()
    batch = agent.latest_batch
    order = in_runs(batch.rows, 4, np.random.default_rng(0))
    inputs = agent._gather(agent.policy.normalizer.normalize(batch.observations), batch.rows[order])
    assert 0.1 < inputs[:, -1].mean() < 0.6
    inputs[inputs[:, -1] == 0, 2:-1] = 9
    assert CPU.tracer(agent.policy.actor)(inputs).outputs == pytest.approx(
        batch.steps["output"][order], abs=1e-5
    )


def slope(function, values):
    steps = 1e-3 * np.eye(values.size).reshape(-1, *values.shape)
    return (
        np.reshape(
            [function(values + step) - function(values - step) for step in steps], values.shape
        )
        / 2e-3
    )


def test_squashed_actions_match_scipy_and_finite_differences():
    outputs = np.random.default_rng(1).normal(0, 0.5, (3, 4))

    def draw(values):
        return Squashed(values, np.random.default_rng(0))

    drawn = draw(outputs)
    density = stats.norm.logpdf(np.arctanh(drawn.actions), outputs[:, :2], np.exp(outputs[:, 2:]))
    assert drawn.log_chances == pytest.approx(
        np.sum(density - np.log(1 - drawn.actions**2), axis=1), abs=1e-5
    )
    expected = slope(
        lambda values: 3 * draw(values).actions.sum() + 0.7 * draw(values).log_chances.sum(),
        outputs,
    )
    assert drawn.slopes(np.full((3, 2), 3), 0.7) == pytest.approx(expected, abs=1e-3)


def test_categorical_matches_scipy_and_finite_differences():
    (new, old) = np.random.default_rng(0).normal(size=(2, 4, 3))
    actions = np.array([[0], [2], [1], [2]])

    def compare(values):
        return Categorical().compare(values, old, actions)

    found = compare(new)
    assert found.entropy == pytest.approx(stats.entropy(np.exp(new), axis=1).sum())
    assert found.kl == pytest.approx(stats.entropy(np.exp(old), np.exp(new), axis=1).sum())
    assert found.scores == pytest.approx(
        slope(lambda values: compare(values).log_ratios.sum(), new), abs=1e-5
    )
    assert found.entropy_slopes == pytest.approx(
        slope(lambda values: compare(values).entropy, new), abs=1e-5
    )


def test_ppo_options():
    def trained(**changes):
        agent = toy_agent(**changes)
        return agent, [agent.train() for _ in range(6)][-1]

    assert trained(StopKL=1e-9)[0].solver.optimizers["actor"].steps == 6 * 2
    assert (
        trained(LearnNoise=True, EntropyWeight=5)[1]["Entropy"]
        > trained(LearnNoise=True)[1]["Entropy"] + 0.05
    )
    agent, _ = trained(ValueClip=0.5)
    # Past the clip and nearer to the target: no pull. Past it and further: the full one.
    judged = CriticBatch(None, np.array([3.0, 3, 3]), np.zeros(3))
    errors, loss = agent._loss._value_errors(np.array([0.2, 1, -1]), judged)
    assert errors == pytest.approx([-2.8, 0, -4]) and loss == pytest.approx(
        (2.8**2 + 2.5**2 + 16) / 2
    )
    before = agent.policy.value(agent.env.observations)
    agent.policy.rescale_values(-40, 7)
    assert agent.policy.value(agent.env.observations) == pytest.approx(before, abs=1e-4)
    weights = np.zeros(2, np.float32)
    Optimizer(weights, "momentum", NetworkSettings((), 1, 0, 0, 0.5)).step(np.float32([6, 8]), 2)
    assert weights == pytest.approx([-0.3, -0.4])


def test_priorities_match_hand_worked_chances():
    priorities = Priorities(5, 0.5)
    priorities.revise(np.arange(3), np.array([1, -4, 25]))
    drawn, weights = priorities.draw(800, 1, np.random.default_rng(0))
    assert np.bincount(drawn) == pytest.approx([100, 200, 500], abs=2)
    assert weights == pytest.approx(np.take([1, 0.5, 0.2], drawn), 1e-4)


def test_hindsight_goals_come_from_later_in_the_same_episode():
    step = np.dtype([("reward", np.float32)])
    paths = ReplayBuffer(7, 2, step)
    buffer = TransitionBuffer(paths, whole_episodes=True)
    # Two episodes, interleaved and cut, the second of which wraps round the ring.
    for env, first, count, end in [
        (0, 10, 2, End.CUT),
        (1, 20, 2, End.CUT),
        (0, 12, 2, End.TIMEOUT),
        (1, 22, 3, End.FAIL),
    ]:
        places = np.float32([[first + index, -1] for index in range(count + 1)])
        paths.store(StepPath(places, np.full(count, -1, step), end, env))
        buffer.add(paths.batch())
        paths.clear()
    buffer.save(Path("replay.npz"))
    reloaded = TransitionBuffer(paths)
    reloaded.load(Path("replay.npz"))
    spec = replace(
        EchoEnv.spec, goal_rule=lambda achieved, wanted: (1.0 * (achieved == wanted)[:, 0], None)
    )
    for source in (buffer, reloaded):
        drawn = in_hindsight(source, np.arange(700) % 7, spec, 1, np.random.default_rng(0))
        pairs = {tuple(row) for row in drawn.following.tolist()}
        assert pairs == {
            (a, b) for span in (range(13, 15), range(21, 26)) for a in span for b in span if b >= a
        }
        assert (drawn.steps["reward"] == (drawn.following[:, 0] == drawn.following[:, 1])).all()
    assert (buffer.stored.following[:, 1] == -1).all()


def test_version_2_models_and_their_buffers_still_resume():
    shutil.copytree(FIXTURES / "run_version_2", "output")
    run(*DEEPMIMIC, "train", "--resume", "--max_samples", 150)
    assert rows()[-1]["Replay_Size"] == 150 and math.isfinite(rows()[-1]["Critic_Loss"])
    model = load_model(FIXTURES / "model_version_2.ckpt")
    assert (
        model.clip.poses.shape == (39, 43)
        and main(["eval", "--model_files", str(model.path), "--episodes", "1", "--pushes", "false"])
        == 0
    )
