"""Training, replaying and exporting a robot that walks by command."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from scipy.spatial.transform import Rotation

import deepmimic
from deepmimic.anim.pose_changes import moved
from deepmimic.anim.robot_frames import root_link
from deepmimic.assembly.players import build_player
from deepmimic.assembly.problems import ClipSetup
from deepmimic.deployment.servos import servos_of
from deepmimic.export.walking import walking_graph
from deepmimic.util.errors import InputError
from deepmimic.viewer import goal_input
from support import robots
from support.helpers import replay_problem, training_config, training_job


def test_the_graph_gives_the_players_targets_from_the_runners_terms(run):
    problem, random = replay_problem(model_files=run), np.random.default_rng(0)
    player, graph = build_player(problem), walking_graph(problem, Path("policy.onnx"))
    character, session = (
        player.character,
        onnxruntime.InferenceSession(graph.model.SerializeToString()),
    )
    assert graph.period == pytest.approx(0.6)
    assert [*graph.ranges.values()] == [(-0.8, 0.8), (-0.4, 0.4), (-1.2, 1.2)]
    servos, history = servos_of(character), np.zeros((graph.terms["velocity_commands"][1], 3))
    commands = np.repeat(
        [[0, 0, 0], [0.5, -0.3, 0.9], [-2, 0.1, -3], [0.03, 0, -0.04]], [1, 30, 10, 80], 0
    )
    for step, command in enumerate(commands):
        changes, velocity = random.normal(0, 0.1, (2, character.velocity_size))
        pose = moved(character, player.clips.state.pose, changes[None])[0]
        player.sources[0].command(dict(zip(("vx", "vy", "yaw_rate"), command, strict=True)))
        targets, history = player.act(pose, velocity), np.r_[history[1:], [command]]
        unturn, phase = root_link(character, pose[None])[1][0].inv(), 2 * np.pi * step / 30
        observation = np.r_[
            unturn.apply(robots.TO_Y_UP.inv().apply(velocity[3:6])), unturn.apply([0, 0, -1]),
            history.ravel(), np.sin(phase), np.cos(phase), pose[7 + servos.joints] - servos.default,
            velocity[6 + servos.joints],
        ]  # fmt: skip
        (actions,) = session.run(None, {"obs": np.float32([observation])})[0]
        assert servos.offset + servos.scale * actions == pytest.approx(
            targets[servos.joints], abs=2e-4
        )
    assert np.abs(player.actions).max() > 0.02


def test_a_model_keeps_its_gait_unless_it_is_fine_tuned_on_another(run, monkeypatch):
    other = ClipSetup(training_config("--model_files", run, "--gait_period", 0.5))
    assert other.assets.library.length[0] == pytest.approx(0.52, abs=0.041)
    other.policy(other.spec())
    with pytest.raises(InputError, match="--max_command is fixed by the gait"):
        replay_problem(model_files=run, max_command=[1, 1, 1]).spec()
    monkeypatch.setattr("deepmimic.assembly.gaits.gait_clips", None)
    assert training_job("--model_files", run).problem.assets.library.length[0] == pytest.approx(0.6)
    deepmimic.train(output_path=run.parent, resume=True, max_samples=384)


def test_eval_counts_the_whole_command_against_a_robot_that_stays(biped):
    """The errors are worked out by hand from the commands, for a root that drifts at a known velocity."""
    task, ids, commands = biped.task(4), np.arange(4), []
    task.testing, drift = True, np.array([0.1, -0.05, 0.2])
    task.reset(ids, np.random.default_rng(0))
    pose, velocity, goal = task.state.pose.copy(), 0 * task.state.velocity, task.goal_term.goal
    pose[:, 3:7] = (Rotation.from_euler("y", np.pi / 2) * robots.TO_Y_UP).as_quat(scalar_first=True)
    velocity[:, [2, 0, 4]] = drift * [-1, -1, 1]
    for _ in range(10 * goal.gait.cycle_steps):
        commands.append(goal.gait.asked.copy())
        task.follow(ids, pose, velocity)
    assert (
        not np.any(commands[:50])
        and np.all(commands[50:])
        and len(np.unique(commands, axis=0)) == 3
    )
    gaps = drift - np.reshape(commands, (10, -1, 4, 3)).mean(axis=1)
    wanted = np.c_[
        np.hypot(gaps[..., 0], gaps[..., 1]).mean(axis=0), np.abs(gaps[..., 2]).mean(axis=0)
    ]
    assert goal.mean_errors() == pytest.approx(wanted) and not goal.success().any()


def test_keys_steer_within_the_limits(biped):
    task = biped.task(1)
    task.testing, task.goal_term.mode, goal = True, "live", task.goal_term.goal
    task.reset(np.arange(1), np.random.default_rng(0))
    for _ in range(8):
        said = goal_input.obey(goal, {"up", "d", "left"}, None)
    assert said == ["forward 0.8 m/s, left -0.6 m/s, turn 1.0 rad/s"]
    assert goal.gait.asked[0] == pytest.approx([0.8, -0.6, 1])
    goal_input.obey(goal, {"x"}, None)
    assert not goal.gait.asked.any()
    with pytest.raises(InputError, match="vy"):
        goal.command(vx=1, vy=np.nan)
    assert not goal.gait.asked.any()


def test_a_copied_episode_goes_on_alike(biped):
    env, ids, random = biped.env(2), np.arange(2), np.random.default_rng(0)
    env.set_mode(True)
    env.reset(ids, random)
    env.task.reference.asked[0] = 0.5
    actions = np.zeros((2, len(env.spec.action.mean)))
    for step in range(8):
        if step == 4:
            env.copy_rows(ids[:1], ids[1:])
        observations, rewards, _ = env.step(actions, ids)
        assert np.array_equal(*observations) == (step >= 4) == (rewards[0] == rewards[1])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--goal velocity", "is for a robot"),
        ("--goal velocity --character_files biped.xml --max_command 1 1", "takes three numbers"),
        (
            "--goal velocity --character_files biped.xml --observation_coding robot-v1",
            "need each other",
        ),
        (
            "--goal velocity --character_files dog.urdf",
            "Name a clip of its own gait with --motion_file",
        ),
    ],
)
def test_what_cannot_walk_by_command_is_refused(words, message):
    robots.written("biped.xml", robots.biped())
    robots.written("dog.urdf", robots.quadruped())
    with pytest.raises(InputError, match=message):
        training_job(*words.split())
