"""Goals, several clips, skill switching and AMP."""

import json
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import ImageGrab
from scipy.spatial.transform import Rotation

import deepmimic
from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.cli.main import main
from deepmimic.control.scene_axes import SceneAxes
from deepmimic.evaluation.time_warp import warped_distance
from deepmimic.interfaces.environment import Step, Style
from deepmimic.models.model_file import load_model
from deepmimic.physics.engines.bullet.engine import BulletEngine
from deepmimic.physics.world import World
from deepmimic.util.errors import InputError
from deepmimic.viewer.keys import Keys
from support.helpers import (
    DEEPMIMIC,
    ONE,
    SHARED,
    problem_for,
    run,
    small_agent,
    start,
    training_job,
)
from support.switch_trials import Trial
from support.toy import EchoEnv, toy_agent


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


@pytest.mark.parametrize(
    ("words", "action", "answer"),
    [
        ("--arg_file run_humanoid3d_heading_args.txt", "key Left", "heading "),
        ("--arg_file run_humanoid3d_target_args.txt", "mousemove 300 650 click 1", "target "),
    ],
)
def test_the_viewer_takes_goals(display, words, action, answer):
    with start(*DEEPMIMIC, "play", *words.split(), "--seconds", 4) as viewer:
        next(line for line in viewer.stdout if line.startswith("Keys"))
        run("xdotool", "mousemove", 300, 300, "sleep", 0.5, *action.split())
        assert answer in viewer.stdout.read()


def test_a_held_arrow_keeps_turning_and_the_window_shows_the_keys_and_the_heading(display):
    with start(*DEEPMIMIC, "play", "--scene", "roam", "--seconds", 20) as viewer:
        next(line for line in viewer.stdout if line.startswith("Keys"))
        run("xdotool", "mousemove", 300, 300, "sleep", 0.5, "keydown", "Left")
        said = [viewer.stdout.readline() for _ in range(3)]
        picture = np.array(ImageGrab.grab().convert("RGB"), int)
        run("xdotool", "keyup", "Left", "key", "Up")
        assert any("speed 0.5 m/s" in line for line in viewer.stdout)
        run("xdotool", "key", "q")
    assert said == [f"heading {angle} degrees, speed 0.0 m/s\n" for angle in (20, 40, 60)]
    assert (picture[:280, :300].max(axis=2) < 80).sum() > 1000, "the legend's letters"
    assert (picture[..., 2] - picture[..., 0] > 120).sum() > 200, "the arrow"


def test_an_arrow_repeats_while_it_is_down_and_other_keys_act_once():
    keys, acted = Keys(), []
    for frame in range(31):
        down, released = ({"left", "b"}, set()) if frame < 30 else (set(), {"left", "b", "up"})
        acted += keys.acting(down, released, frame / 30)
    assert Counter(acted) == {"left": 6, "b": 1, "up": 1}


def test_skills_switch_and_a_fall_ends_in_walking():
    trial = Trial(deepmimic.load_skills(["target", "jump", "punch"]))
    random = np.random.default_rng(0)
    trial.begin(random)
    assert trial.switch("jump") is not None and trial.switcher.current == "jump"
    assert trial.switch("punch") is not None and trial.switcher.current == "jump", "it hands back"
    with pytest.raises(InputError, match="Choose from target, jump, punch"):
        trial.switcher.switch("fly")
    outcomes = []
    for _ in range(3):
        trial.begin(random)
        outcomes.append(trial.recovers(random))
    trial.engine.close()
    assert outcomes.count(True) >= 2


def test_time_warping_forgives_timing_and_nothing_else():
    def motion(*places):
        return np.reshape(np.outer(places, [1, 0, 0]), (-1, 1, 3))

    assert warped_distance(motion(0, 0, 1, 2), motion(0, 1, 2, 2)) == 0
    assert warped_distance(motion(0, 0, 0), motion(0, 3, 0)) == 1


def test_the_gradient_penalty_matches_finite_differences():
    random = np.random.default_rng(0)
    network, inputs = DenseNetwork.initial([3, 5, 4, 1], "relu", random), random.normal(size=(6, 3))
    network = network.over(network.parameters + random.normal(0, 0.1, network.parameters.shape))

    def penalty(parameters):
        shifted = network.over(parameters)
        slopes = [
            (shifted(inputs + step) - shifted(inputs - step)) / 2e-6 for step in 1e-6 * np.eye(3)
        ]
        return np.sum(np.square(slopes)) / 2

    total, gradient = network.trace(inputs).steepness()
    steps = 1e-4 * np.eye(len(gradient))
    expected = [
        (penalty(network.parameters + step) - penalty(network.parameters - step)) / 2e-4
        for step in steps
    ]
    assert total == pytest.approx(penalty(network.parameters)) and gradient == pytest.approx(
        expected, abs=1e-4
    )


def test_amp_learns_a_style_with_no_reward():
    class Mover(EchoEnv):
        """The state is the last action. The examples stay about 0.8."""

        def step(self, actions, ids):
            _, rewards, ends = super().step(actions, ids)
            self.observations[:, 0] = actions[:, 0]
            return Step(self.observations, 0 * rewards, ends)

    def demonstrate(count, random):
        return random.normal(0.8, 0.3, (2, count, 2))

    env = Mover()
    env.spec = replace(
        env.spec,
        observation=replace(env.spec.observation, goal_size=0),
        style=Style(np.array([0]), demonstrate),
    )
    agent = toy_agent(
        env,
        AgentType="AMP",
        DiscNet=[32],
        DiscStepSize=0.01,
        DiscGradPenalty=1,
        DiscBatchSize=64,
        ActorStepsize=1e-3,
    )
    for _ in range(40):
        agent.train()
    assert agent.policy.act(np.float32([[0.8, 0]]))[0, 0] == pytest.approx(0.8, abs=0.2)


def test_the_shipped_amp_walk_resembles_the_clip():
    figures = deepmimic.evaluate(
        "run_amp_humanoid3d_walk_args.txt", episodes=4, seconds=5, pushes=False
    )
    assert figures["survival"] >= 0.75 and figures["pose_error"] < 0.07


def test_amp_resumes_on_two_ranks():
    agent = small_agent(Base="amp_fast.txt", DiscNet=[8], DiscBatchSize=16)
    run(
        *DEEPMIMIC,
        "train",
        *agent,
        "--scene",
        "heading_amp",
        "--max_samples",
        192,
        "--num_workers",
        2,
    )
    before = load_model(Path("output"))
    run(*DEEPMIMIC, "train", "--resume", "--max_samples", 320, "--num_workers", 1)
    assert (
        load_model(Path("output")).training["discriminator_steps"]
        > before.training["discriminator_steps"]
        > 0
    )


@pytest.mark.skipif(not (SHARED / "original").exists(), reason="needs the original's files")
@pytest.mark.parametrize(
    "name", ["humanoid3d_walk", "heading_humanoid3d_zombie", "target_humanoid3d_zombie"]
)
@pytest.mark.parametrize("flags", [[], ["--recipe", "fast"]])
def test_the_originals_amp_files_are_accepted(name, flags):
    job = training_job("--arg_file", SHARED / f"original/args/train_amp_{name}_args.txt", *flags)
    assert job.policy.actor.input_size == 196 + {"hum": 0, "hea": 3, "tar": 4}[name[:3]]
    assert job.config.task.action_coding == ("posture-v1" if flags else "vector-v1")
