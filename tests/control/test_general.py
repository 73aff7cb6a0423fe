"""The general policy: on clips that it never saw, fed live, roaming, and as a start for training."""

import contextlib
import json
import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import deepmimic
from deepmimic import InputError
from deepmimic.anim.clip_sets import load_motions
from deepmimic.anim.live.sources import ClipSource
from deepmimic.anim.motion import read_clip, save_motion
from deepmimic.cli.main import main
from deepmimic.config.recipes import GENERAL_POLICY
from deepmimic.control.controller import Controller
from deepmimic.control.scene_axes import SceneAxes
from deepmimic.models.model_file import load_model
from scripts.skill_recipes import RECIPES, TAUGHT, Stage, Teaching
from scripts.train_skills import train_stages
from support import plain_bullet, takes
from support.game_scene import GameScene
from support.helpers import (
    ROOT,
    actor_of,
    replay_problem,
    run,
    small_agent,
    stock_clip,
    training_job,
)

ROAM, STAND = "run_humanoid3d_roam_args.txt", "humanoid3d_stand.txt"


@pytest.fixture
def scene_of():
    with contextlib.ExitStack() as stack:

        def build(*files, motion_file=None, **scene):
            controller = deepmimic.load_controller(*files, motion_file=motion_file, up_axis="z")
            return stack.enter_context(contextlib.closing(GameScene(controller, **scene)))

        yield build


def test_it_is_small_and_carries_its_credits():
    credits = load_model(GENERAL_POLICY).record["credits"]
    assert (
        GENERAL_POLICY.stat().st_size < 10e6
        and "mocap.cs.cmu.edu" in credits
        and "ACCAD" in credits
    )


def test_it_follows_a_new_capture_in_plain_pybullet():
    controller = deepmimic.load_controller(motion_file=takes.walk(4, speed=0.8).write())
    state = controller.reference_state()
    start = state[0][0]
    with contextlib.closing(plain_bullet.Humanoid(*state)) as plain:
        for _ in range(115):
            state = plain.step(controller.act(*state))
    assert state[0][0] - start == pytest.approx(0.8 * 115 / 30, abs=0.4) and state[0][1] > 0.7
    assert not controller.fallen


def test_a_tracker_acts_as_training_would(humanoid):
    """The live reference gives the policy what the stored one did."""
    path = takes.walk().write()
    tracker = deepmimic.load_controller(motion_file=path)
    stored, state = Controller(replay_problem(motion_file=path)), tracker.reference_state()
    # Just after a frame, so that rounding cannot choose the velocity before it.
    stored.reset(1e-5)
    with contextlib.closing(plain_bullet.Humanoid(*state)) as plain:
        for _ in range(30):
            targets = tracker.act(*state)
            assert targets == pytest.approx(stored.act(*state), abs=0.02)
            state = plain.step(targets)


def test_the_commands_run_it_given_only_a_clip(humanoid, capsys):
    path = str(takes.walk().write())
    assert main(["export", "--motion_file", path, "-o", "out.txt"]) == 0
    simulated, (source,) = read_clip(Path("out.txt"), humanoid), load_motions(Path(path), humanoid)
    assert simulated.length == pytest.approx(source.length, abs=0.04)
    assert 1e-4 < math.dist(simulated.poses[-1, :3], source.poses[-1, :3]) < 0.3
    assert deepmimic.play(motion_file=path, video="out.gif", seconds=0.1).stat().st_size
    assert main(["play", "--video", "none.gif"]) == 2
    assert "or a clip with --motion_file" in capsys.readouterr().err


def test_eval_lists_the_clips_that_fail_and_when(capsys):
    Path("clips").mkdir()
    takes.stand().write(path="clips/stand.bvh")
    walk = stock_clip()
    poses = walk.poses.copy()
    poses[walk.times > 0.5, 1] += 1
    save_motion(replace(walk, poses=poses, loops=False), Path("clips/flight.txt"))
    words = ["eval", "--motion_file", "clips", "--episodes", "1", "--pushes", "false"]
    assert main([*words, "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    (failure,) = scores["failures"]
    assert (scores["finished"], failure["name"]) == (0.5, "flight.txt") and 0.5 < failure[
        "seconds"
    ] < 1
    assert 0 < scores["slide"] < 0.5 and scores["jitter"] > 0
    assert main(words) == 0 and "s in flight.txt" in capsys.readouterr().out


def test_it_follows_fed_poses_and_changes_clip_without_a_pop(humanoid, scene_of):
    scene = scene_of(motion_file=STAND)
    tracker, axes = scene.controller, SceneAxes("z")
    assert math.dist(*scene.run(2)[[15, -1], :3]) < 0.03
    for pose in ClipSource(humanoid, stock_clip()).poses(np.arange(120) / 30):
        tracker.feed(axes.outward(pose, np.zeros(34))[0])
        scene.run(1 / 30)
    assert scene.position[0] == pytest.approx(3.5, abs=0.5)
    before = tracker.reference_state()[0]
    tracker.play(tracker.load_clip(STAND))
    scene.run(1 / 30)
    assert tracker.reference_state()[0] == pytest.approx(before, abs=0.2)
    assert math.dist(*scene.run(4)[[90, -1], :3]) < 0.05 and not tracker.fallen
    scene.throw(0)
    scene.run(2)
    assert tracker.fallen


@pytest.mark.parametrize(
    "ground",
    [
        {},
        {"slope": 5},
        {"bumps": 0.03},
        {"friction": 0.5},
        {"rate": 120},
    ],
)
@pytest.mark.filterwarnings("error:The scene steps")
def test_it_roams_on_command(scene_of, ground):
    scene = scene_of(ROAM, **ground)
    assert [scene.meets(*command) for command in [(0, 1.0), (2.5, 2.0), (2.5, 0)]] == [True] * 3


def test_it_arrives_performs_and_carries_on(scene_of):
    scene = scene_of(ROAM)
    roamer = scene.controller
    roamer.set_goal(target=(-2, 2))
    assert not roamer.arrived
    scene.run(10, lambda: roamer.arrived)
    assert roamer.arrived and math.dist(scene.run(1)[-1, :2], (-2, 2)) < 0.3
    roamer.set_goal(heading=0, speed=1)
    roamer.perform("humanoid3d_punch.txt")
    assert 2 * 30 < len(scene.run(8, lambda: not roamer.performing)) < 5 * 30
    assert scene.meets(0, 1)
    name = scene.client.getJointInfo(scene.character.id, 5)
    assert name[1] == name[12] == b"right_ankle"


@pytest.mark.parametrize("direction", [0, 1.6, 3.1])
def test_it_gets_up_after_a_throw(scene_of, direction):
    scene = scene_of(ROAM)
    scene.throw(direction)
    assert scene.run(2.5)[:, 2].min() < 0.4 and scene.controller.fallen
    assert scene.meets(0, 1.0, after=8.5)


def test_roaming_is_scored_and_filmed():
    assert deepmimic.evaluate(ROAM, episodes=2) == {"success": 1, "recovery": 1}
    assert deepmimic.play(ROAM, video="roam.gif", seconds=0.1).stat().st_size


def test_misuse_is_named():
    roamer, tracker = deepmimic.load_controller(ROAM), deepmimic.load_controller(motion_file=STAND)
    for call, words in [
        (lambda: roamer.set_goal(speed=4), "from 0 to 3"),
        (lambda: roamer.set_goal(heading=math.nan), "heading must be"),
        (lambda: roamer.set_goal(pace=1), "not pace"),
        (lambda: roamer.perform("nowhere.txt"), "nowhere.txt"),
        (lambda: tracker.play("humanoid3d_clips_walk_run.txt"), "holds 2 clips"),
        (lambda: tracker.feed(np.zeros(7)), "43 values"),
        (lambda: tracker.feed(tracker.reference_state()[0], -1), "ahead must be"),
        (
            lambda: deepmimic.load_controller(ROAM, "humanoid3d_walk.npz"),
            "needs the general policy",
        ),
        (lambda: deepmimic.train(ROAM, train_agents=True), "only replays"),
        (lambda: deepmimic.train(recipe="general"), "needs a clip"),
        (
            lambda: deepmimic.evaluate(motion_file="goblin_walk.txt", character_files="goblin.txt"),
            "stock humanoid",
        ),
    ]:
        with pytest.raises(InputError, match=words):
            call()


def test_one_flag_fine_tunes_it():
    # A captured walk. A made-up one may scuff a shin, which a tuned policy counts as a fall.
    save_motion(replace(stock_clip("walk"), loops=False), clip := Path("step.txt"))
    tuned = deepmimic.train(motion_file=clip, recipe="general", engine="vector", max_samples=8192)
    before, after = actor_of(GENERAL_POLICY), actor_of(tuned.model_file)
    assert 0 < np.linalg.norm(after - before) < 0.05 * np.linalg.norm(before)
    assert isinstance(deepmimic.load_controller(tuned), deepmimic.Tracker)
    assert deepmimic.evaluate(model_files=tuned, episodes=1, pushes=False)["finished"] == 1
    more = deepmimic.train(motion_file=clip, recipe="general", resume=True, max_samples=10240)
    assert list(more.history["Samples"][:4]) == list(tuned.history["Samples"])


@pytest.mark.slow
def test_the_script_trains_on_a_folder_of_takes():
    Path("takes").mkdir()
    takes.walk().write(path="takes/walk.bvh")
    flags = "--max_samples", 4096, "--num_workers", 2, "--model_files", "none"
    run(sys.executable, "-m", "scripts.train_general", "takes", *flags)
    assert "made/roam_0.npy" in Path("output_general/excerpts.json").read_text()
    assert isinstance(deepmimic.load_controller("output_general/general.npz"), deepmimic.Tracker)


@pytest.mark.parametrize(
    ("name", "words"),
    [("live_reference", "Waved at 1."), ("roaming", "Home after"), ("crowd", "5 on their feet")],
)
def test_the_examples(name, words):
    assert words in run(sys.executable, ROOT / f"examples/{name}.py", "--no-window").stdout


def test_a_small_network_learns_to_walk_from_it(monkeypatch):
    monkeypatch.setitem(RECIPES, "walk", [Stage(16_384, 0), Stage(8192, 300, (0.3, 0.2))])
    monkeypatch.setitem(TAUGHT, "walk", Teaching(16_384, 128))
    stages = train_stages("walk", Path("runs"), 0, 0.25)
    assert [stage.policy.feature_count for stage in stages] == [353, 340, 340, 340]
    assert [stage.settings["max_perturb"] for stage in stages[2:]] == [0, 300]
    scores = deepmimic.evaluate(
        "run_humanoid3d_walk_args.txt",
        model_files=stages[1].path,
        episodes=4,
        seconds=3,
        pushes=False,
    )
    assert scores["survival"] == 1 and scores["return"] > 0.8


def test_a_critic_is_scaled_to_a_new_discount():
    old = load_model(GENERAL_POLICY)
    halved = small_agent(Base="fine_tuning.txt", Discount=1 - 2 * (1 - old.agent["Discount"]))
    new = training_job(*halved, "--recipe", "general").policy
    seen = old.policy.normalizer.mean[None]
    assert new.value(seen) == pytest.approx(old.policy.value(seen) / 2)
