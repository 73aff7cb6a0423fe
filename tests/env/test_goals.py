"""Goals, and steering between several clips."""

import json
import math

import gymnasium
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import deepmimic
from deepmimic.cli.main import main
from deepmimic.control.scene_axes import SceneAxes
from deepmimic.models.model_file import load_model
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.world import World
from deepmimic.util.errors import InputError
from deepmimic.util.resources import find
from support.helpers import (
    DEEPMIMIC,
    ONE,
    problem_for,
    run,
    small_agent,
    training_job,
)


def on_clip(task, steps):
    """Carry the character along on its own reference, as a perfect tracker would."""
    for _ in range(steps):
        wanted = task.reference.state
        pose = wanted.pose.copy()
        pose[:, :3] += wanted.velocity[:, :3] / 30
        task.follow(ONE, pose, wanted.velocity.copy())


def live_task(name):
    task = problem_for(name).task(1)
    task.goal_term.mode = "live"
    task.reset(ONE, np.random.default_rng(0), np.zeros(1))
    return task, task.goal_term.goal


def test_the_reference_turns_and_changes_gait_on_command():
    task, goal = live_task("heading")
    goal.command(heading=math.pi / 2, speed=3)
    on_clip(task, 60)
    before = task.state.pose[0, :3].copy()
    on_clip(task, 52)
    assert (task.state.pose[0, :3] - before) * 30 / 52 == pytest.approx([0, 0, -3], abs=0.15)
    assert task.reference.playback.clip[0] == 1 and goal.reward()[0] > 0.6
    assert task.observe(ONE)[0, -3:] == pytest.approx([1, 0, 3], abs=0.3)
    with pytest.warns(UserWarning, match=r"0\.6\d to 1\.1\d and 2\.\d+ to 4\.2\d m/s"):
        goal.command(speed=99)
    assert goal.pace.speed[0] == pytest.approx(1.2 * 2.85 / 0.8, 0.01)


def test_a_target_is_seen_in_heading_axes_and_reached():
    task, goal = live_task("target")
    task.state.pose[0, :7] = [1, 0.9, 1, math.sqrt(0.5), 0, math.sqrt(0.5), 0]  # Facing -Z.
    goal.command(target=[-1, 0, 1])
    assert goal.observe()[0, [0, 1, 3]] == pytest.approx([0, 1, 2]) and not goal.success()[0]
    on_clip(task, 150)
    assert goal.success()[0]


def test_a_strike_counts_the_path_between_two_actions():
    task, goal = live_task("strike")
    foot = goal.characters.body(5)[0].copy()
    for miss, hit in ((0.21, False), (0.19, True)):
        goal.command(target=foot + np.array([0.5, miss, 0]))
        task.state.bodies[0, 5, 3] += 1
        goal.advance(ONE)
        task.state.bodies[0, 5, 3] -= 1
        assert goal.success()[0] == hit
        assert goal.reward()[0] == pytest.approx(1 if hit else 0.6 * math.exp(-4 * miss**2))


def test_a_clip_that_turns_goes_on_turning():
    reference = problem_for("walker").task(1).reference
    assert len(reference.library.length) == 5
    reference.start(ONE, 3, 0.0)
    turns = []
    for _ in range(120):
        reference.advance(ONE, reference.state.pose.copy())
        turns.append(reference.state.pose[0, 3:7].copy())
    turns = Rotation.from_quat(turns, scalar_first=True)
    assert (
        (turns[:-1].inv() * turns[1:]).magnitude().max() < 0.3 < abs(reference.playback.yaw[0]) / 10
    )


def test_a_policy_that_gains_a_goal_keeps_the_scales_of_its_other_inputs():
    before = load_model(find("humanoid3d_walk.npz", "policies")).policy.normalizer
    trained = deepmimic.train(
        model_files="humanoid3d_walk.npz", goal="heading", engine="vector", max_samples=8192
    )
    after, count = load_model(trained.model_file).policy.normalizer, len(before.mean)
    assert after.mean[:count] == pytest.approx(before.mean)
    assert after.deviation[:count] == pytest.approx(before.deviation)
    assert (after.deviation[count:] != 1).all()


def test_a_goal_of_ones_own_trains_from_a_policy_without_one(capsys):
    own = "--goal", "examples.crouch:Crouch"
    run(
        *DEEPMIMIC,
        "train",
        *small_agent(),
        "--model_files",
        "humanoid3d_walk.npz",
        *own,
        "--max_samples",
        64,
    )
    assert (
        main(["eval", "--model_files", "output"]) == 2 and " ".join(own) in capsys.readouterr().err
    )
    assert (
        main(
            [
                "eval",
                "--model_files",
                "output",
                *own,
                "--episodes",
                "2",
                "--seconds",
                "2",
                "--pushes",
                "false",
                "--json",
            ]
        )
        == 0
    )
    figures = json.loads(capsys.readouterr().out)
    assert figures["survival"] == 1 and "success" in figures
    controller = deepmimic.load_controller(model_file="output", goal=own[1])
    controller.set_goal(height=1.3)
    controller.act(*controller.reference_state())
    assert controller._player.sources[0].goal_term.goal.height[0] == 1.3
    with pytest.raises(InputError, match="takes height, not speed"):
        controller.set_goal(speed=1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--scene dribble_amp", "'dribble_amp' is not a scene"),
        ("--goal haeding", "Did you mean heading"),
        ("--goal json:dumps", "subclass of deepmimic.Goal"),
        ("--goal strike --strike_bodies 99", "has no body 99"),
        ("--goal target --model_files humanoid3d_heading.npz", "trained with the goal heading"),
        ("--agent_files amp_fast.txt", "AMP needs one of the _amp scenes"),
        ("--scene imitate_amp --agent_files ppo_fast.txt", "has no reference"),
    ],
)
def test_bad_goals(words, message):
    with pytest.raises(InputError, match=message):
        training_job(*["--motion_file", "humanoid3d_walk.txt", *words.split()])


def test_goals_reach_gymnasium():
    with gymnasium.make("DeepMimicHeading-v0") as env:
        env.reset(seed=0)
        env.unwrapped.set_goal(speed=3.0)
        observation, *_, info = env.step(np.zeros(28))
    assert observation.shape == (343,) and observation[-1] == 3 and 0 <= info["reward_goal"] <= 1


@pytest.mark.parametrize("name", ["heading", "target", "strike"])
def test_the_shipped_goal_policies_succeed(name):
    assert (
        deepmimic.evaluate(f"run_humanoid3d_{name}_args.txt", episodes=8, pushes=False)["success"]
        >= 0.75
    )


def test_a_controller_walks_to_a_target_in_a_z_up_scene():
    controller = deepmimic.load_controller("run_humanoid3d_target_args.txt", up_axis="z")
    controller.set_goal(target=(0, 3))
    engine, axes = BulletEngine(World(controller._player.character), 1), SceneAxes("z")
    engine.set_state(
        ONE,
        *(
            row[None]
            for row in axes.inward(controller._player.character, *controller.reference_state())
        ),
    )
    gaps = []
    for _ in range(180):
        engine.step(controller.act(*axes.outward(engine.pose[0], engine.velocity[0]))[None], ONE)
        gaps.append(math.hypot(engine.pose[0, 0], engine.pose[0, 2] + 3))
    engine.close()
    assert min(gaps) < 0.5
