"""Replaying, scoring and embedding trained policies."""

import contextlib
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pybullet
import pytest
from PIL import Image
from pybullet_utils.bullet_client import BulletClient
from scipy.spatial.transform import Rotation

import deepmimic
from deepmimic.anim.motion import save_motion
from deepmimic.cli.main import main
from deepmimic.gym_envs.registration import SKILLS
from deepmimic.models.model_file import load_model
from deepmimic.render.bullet_renderer import BulletRenderer
from deepmimic.render.look import Look
from deepmimic.util.resources import find
from deepmimic.viewer.players import open_player
from support import plain_bullet
from support.helpers import (
    DEEPMIMIC,
    ROOT,
    WALK,
    environment,
    referee,
    replay_problem,
    run,
    stock_clip,
    wait_until,
)
from support.paper import PAPER
from support.screen import screen_shows_character_and_reference

RUN_WALK = "run_humanoid3d_walk_args.txt"


def test_the_shipped_walk_walks_in_plain_pybullet():
    controller, rewards = deepmimic.load_controller(RUN_WALK), []
    state = controller.reference_state()
    with contextlib.closing(plain_bullet.Humanoid(*state)) as plain:
        for step in range(150):
            targets = controller.act(*state)
            rewards += (
                [plain_bullet.reward(state, controller.reference_state())] if step % 15 == 7 else []
            )
            state = plain.step(targets)
    assert np.mean(rewards) > 0.92 and state[0][:2] == pytest.approx([4.9, 0.85], abs=0.3)


def test_the_shipped_walk_satisfies_the_referee():
    judge = referee()
    scores = judge.score(
        deepmimic.load_controller(RUN_WALK), judge.Clip(WALK), judge.stock_falls("walk"), 3, 5
    )
    assert scores["return"] >= 0.93
    assert scores["survival"] == 1
    assert scores["pose_error"] <= 0.04


def test_eval(capsys):
    assert (
        main(["eval", "--arg_file", RUN_WALK, "--episodes", "2", "--seconds", "4", "--json"]) == 0
    )
    scores = json.loads(capsys.readouterr().out)
    assert (scores["return"] > 0.92, scores["survival"], 0 < scores["pose_error"] < 0.04) == (
        True,
        1,
        True,
    )
    assert 30 <= scores["push_forward"] < 1000
    assert 30 <= scores["push_sideways"] < 1000
    wrong = "--model_files", "humanoid3d_backflip.ckpt"
    assert main(["eval", "--arg_file", RUN_WALK, *wrong, "--episodes", "2", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["return"] < 0.1, scores["survival"]) == (True, 0)


@pytest.mark.parametrize("name", ["walk", "walk_COMenabled", "jump", "backflip", "spinkick"])
def test_published_checkpoints_load(name):
    policy = load_model(find(f"humanoid3d_{name}.ckpt", "policies")).policy
    assert policy.actor.widths == (197, 1024, 512, 36)
    assert 2 < policy.value(policy.normalizer.mean[None])[0] < 25


def test_the_controller_anchors_anywhere_and_in_z_up_scenes():
    def targets(turn, shift, **options):
        controller = deepmimic.load_controller(RUN_WALK, **options)
        controller.reset(1.1)
        results = []
        for pose, velocity in states:
            root = (turn * Rotation.from_quat(pose[3:7], scalar_first=True)).as_quat(
                scalar_first=True
            )
            moved = np.r_[turn.apply(pose[:3]) + shift, root, pose[7:]]
            results.append(
                controller.act(
                    moved, np.r_[turn.apply(velocity[:6].reshape(2, 3)).ravel(), velocity[6:]]
                )
            )
        return np.array(results)

    source, states = deepmimic.load_controller(RUN_WALK), []
    for step in range(10):
        source.reset(1.1 + step / 33)
        states.append(source.reference_state())
    plain, yaw = targets(Rotation.identity(), 0), Rotation.from_rotvec([0, 2.5, 0])
    assert targets(yaw, [7, 0, -3]) == pytest.approx(plain, abs=1e-4)
    upright = Rotation.from_rotvec([np.pi / 2, 0, 0]) * yaw
    assert targets(upright, [1, 2, 3], up_axis="z", ground_height=3) == pytest.approx(
        plain, abs=1e-4
    )


def test_misfits_are_refused_with_the_reason():
    model = find("humanoid3d_walk.npz", "policies")
    with pytest.raises(deepmimic.InputError, match=r"trained on .*walk\.txt.*run\.txt differ"):
        deepmimic.load_controller("run_humanoid3d_run_args.txt", model)
    with pytest.raises(deepmimic.InputError, match="pose must hold 43"):
        deepmimic.load_controller(model_file=model).act(np.ones(44), np.zeros(34))


def test_the_example_walks():
    distance = float(
        run(sys.executable, ROOT / "examples/own_scene.py", "--no-window").stdout.split()[-2]
    )
    assert 8.5 < distance < 11


def test_videos_need_no_display(monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    if sys.platform == "linux":
        assert main(["play", "--arg_file", RUN_WALK]) == 2
        assert "--video" in capsys.readouterr().err
    assert main(["play", "--arg_file", RUN_WALK, "--video", "a b.mp4", "--seconds", "0.2"]) == 0
    assert imageio_ffmpeg.count_frames_and_secs("a b.mp4")[0] == 6
    clip = "--scene", "kin_char", "--motion_file", "humanoid3d_kick.txt"
    assert main(["play", *clip, "--video", "clip.gif", "--seconds", "0.2"]) == 0
    assert Image.open("clip.gif").n_frames == 6
    assert sorted(path.name for path in Path().iterdir()) == ["a b.mp4", "clip.gif"]


def test_the_window_and_its_keys(display):
    def said():
        return [line for line in Path("said").read_text().splitlines() if " = " not in line]

    def press(key):
        count = len(said())
        run("xdotool", "mousemove", 100, 100, "key", key)
        wait_until(lambda: len(said()) > count or viewer.poll() is not None, 30)
        return said()[-1]

    with open("said", "w") as file:
        viewer = subprocess.Popen(
            [*DEEPMIMIC, "play", "--arg_file", RUN_WALK], stdout=file, env=environment()
        )
    try:
        wait_until(said, 90)
        wait_until(screen_shows_character_and_reference, 30)
        step = int(press("space").removeprefix("paused at step ").split(":")[0])
        assert re.fullmatch(rf"paused at step {step + 1}: reward 0\.\d+  value \d+\.\d", press("s"))
        assert press("r") == "reset"
        assert press("m") == "slow motion"
        assert press("b") == "box thrown"
        assert press("space").startswith("playing at step 0")
        press("q")
        assert viewer.wait(30) == 0
        assert len(said()) == 7
    finally:
        viewer.kill()


def test_gym_renders_to_a_window(display):
    program = """
import copy, deepmimic, gymnasium
from support.screen import screen_shows_character_and_reference
env = gymnasium.make("DeepMimicWalk-v0", render_mode="human")
env.reset(seed=0)
assert any(env.step([0] * 28) and screen_shows_character_and_reference() for _ in range(30))
assert abs(copy.deepcopy(env).step([0] * 28)[1] - env.step([0] * 28)[1]) < 0.02
env.close()
"""
    run(sys.executable, "-c", program, timeout=90)


def test_the_mouse_drags_the_character(display):
    program = """
import subprocess, time
from deepmimic.viewer.players import open_player
from support.helpers import replay_problem
player = open_player(replay_problem("run_humanoid3d_walk_args.txt"), None)
def reward_after(*actions):
    player.reset()
    player.advance()
    for action in actions:
        time.sleep(1)
        subprocess.run(["xdotool", *action.split()], check=True)
    time.sleep(1)
    for _ in range(12):
        player.advance()
    return player.caption().split()[1]
drag = "mousemove 512 380", "mousedown 1", "mousemove 400 380", "mousemove 100 380"
rewards = reward_after(), reward_after(*drag)
player.renderer.close()
print(*rewards)
"""
    free, dragged = map(float, run(sys.executable, "-c", program, timeout=90).stdout.split()[-2:])
    assert dragged < free - 0.1


def test_a_thrown_box_disturbs_the_walk():
    def final_caption(boxes):
        player = open_player(replay_problem(RUN_WALK), Look())
        for _ in range(boxes):
            window = BulletRenderer(player._env.engine.bodies[0], player._env.task.character)
            window.show(player._env.engine.pose[0], simulated=True)
            window.throw_box(np.random.default_rng(0))
        for _ in range(12):
            player.advance()
        player.renderer.close()
        return float(player.caption().split()[1])

    assert final_caption(1) < final_caption(0) - 0.02


# The share of the paper's samples with any teacher's, the least return, and the most pose error in metres.
# The jump, the roll, the spin and the backflip sometimes fall, so their returns leave room for one more fall.
BARS = {
    "walk": (0.91, 0.95, 0.025), "run": (0.91, 0.92, 0.033), "jump": (0.18, 0.83, 0.06),
    "crawl": (0.02, 0.95, 0.037), "roll": (0.12, 0.7, 0.09), "kick": (0.57, 0.85, 0.058),
    "punch": (0.07, 0.89, 0.042), "spin": (0.13, 0.76, 0.09), "spinkick": (0.54, 0.88, 0.058),
    "cartwheel": (1.23, 0.84, 0.07), "backflip": (0.63, 0.72, 0.08), "dance_a": (0.05, 0.9, 0.056),
    "dance_b": (0.06, 0.86, 0.075), "getup_faceup": (0.04, 0.92, 0.05), "getup_facedown": (0.05, 0.93, 0.04),
}  # fmt: skip


@pytest.mark.parametrize("skill", SKILLS)
def test_a_shipped_policy_is_small_performs_and_says_how_it_was_made(skill):
    model = load_model(find(f"humanoid3d_{skill}.npz", "policies"))
    record = model.record
    assert model.path.stat().st_size < 2e6
    assert record["commands"][0].startswith(("deepmimic train", "python -m scripts.train_skills"))
    share, least_return, most_error = BARS[skill]
    assert record["samples"] + record.get("general_samples", 0) <= share * PAPER[skill][1] * 1e6
    scores = deepmimic.evaluate(
        f"run_humanoid3d_{skill}_args.txt", episodes=8, seconds=5, pushes=False
    )
    assert scores["return"] > least_return and scores["pose_error"] < most_error


@pytest.mark.parametrize("skill", ["kick", "punch", "getup_faceup", "getup_facedown"])
def test_a_skill_that_ends_standing_stays_standing(skill):
    controller = deepmimic.load_controller(f"run_humanoid3d_{skill}_args.txt")
    state = controller.reference_state()
    with contextlib.closing(plain_bullet.Humanoid(*state)) as plain:
        for _ in range(round(30 * (stock_clip(skill).length + 6))):
            state = plain.step(controller.act(*state))
    assert state[0][1] > 0.7


def test_a_controller_takes_a_model_and_a_client_object_and_checks_the_scene():
    client, controller = (
        BulletClient(pybullet.DIRECT),
        deepmimic.load_controller("humanoid3d_walk.npz"),
    )
    with pytest.raises(deepmimic.InputError, match="in the ground plane, must be 2 finite numbers"):
        controller.spawn(position=(1, 2, 3), client=client)
    character = controller.spawn(position=(1, 2), client=client)
    assert client.getBasePositionAndOrientation(character.id)[0][::2] == (1, 2)
    client.setTimeStep(1 / 60)
    with pytest.warns(UserWarning, match="steps at 60 Hz.*learned at 240"):
        controller.act(*character.state())
    client.disconnect()


def test_a_motion_that_ends_is_shown_once_and_exported_whole(capsys, monkeypatch):
    monkeypatch.setattr(BulletRenderer, "picture", lambda _: np.zeros((2, 2, 3), np.uint8))
    kick = stock_clip("kick").length
    deepmimic.play("run_humanoid3d_kick_args.txt", video="a.mp4")
    assert imageio_ffmpeg.count_frames_and_secs("a.mp4")[1] == pytest.approx(kick + 0.5, abs=0.1)
    save_motion(replace(stock_clip("kick"), times=5 * stock_clip("kick").times), Path("long.txt"))
    deepmimic.play(scene="kin_char", motion_file="long.txt", video="a.mp4")
    assert imageio_ffmpeg.count_frames_and_secs("a.mp4")[1] == pytest.approx(5 * kick, abs=0.1)
    deepmimic.play("run_humanoid3d_kick_args.txt", video="a.mp4", seconds=3)
    assert re.search(r"starts again at 2\.\d s, as the clip ended", capsys.readouterr().err)
    assert (
        main(["export", "--model_files", "humanoid3d_kick.npz", "--seconds", "5", "-o", "a.txt"])
        == 0
    )
    assert "up to where the clip ends" in capsys.readouterr().out


def test_a_clip_that_turns_is_shown_turning():
    walk = stock_clip()
    turn = Rotation.from_rotvec(np.outer(walk.times / walk.length, [0, np.pi / 2, 0]))
    poses = walk.poses.copy()
    poses[:, 3:7] = (turn * Rotation.from_quat(poses[:, 3:7], scalar_first=True)).as_quat(
        scalar_first=True
    )
    save_motion(replace(walk, poses=poses), Path("turn.txt"))
    player, shown = (
        open_player(replay_problem(scene="kin_char", motion_file="turn.txt"), Look()),
        [],
    )
    player.renderer.close()
    player.renderer.show = lambda pose: shown.append(pose[3:7].copy())
    for _ in range(3 * 38):
        player.advance()
    forward = Rotation.from_quat(shown, scalar_first=True).apply([1, 0, 0])
    headings = np.unwrap(np.arctan2(-forward[:, 2], forward[:, 0]))
    assert (
        headings[-1] == pytest.approx(1.5 * np.pi, abs=0.5)
        and np.abs(np.diff(headings)).max() < 0.2
    )
