"""What a game may ask of a controller while it runs."""

import contextlib
import copy
import math
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import deepmimic
from deepmimic import InputError
from deepmimic.anim.live.sources import PoseStream
from deepmimic.config.resolve import resolve_keywords
from deepmimic.config.schema import Purpose
from support.game_scene import GameScene
from support.helpers import stock_clip

ROAM, STAND = "run_humanoid3d_roam_args.txt", "humanoid3d_stand.txt"


def test_one_thread_may_feed_while_another_acts():
    tracker, done = deepmimic.load_controller(motion_file=STAND), threading.Event()
    state, interval = tracker.reference_state(), sys.getswitchinterval()

    def camera():
        while not done.is_set():
            tracker.feed(state[0])

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(camera)
        try:
            targets = [tracker.act(*state) for _ in range(200)]
        finally:
            done.set()
            sys.setswitchinterval(interval)
        feeding.result()
    assert targets[-1] == pytest.approx(targets[-2], abs=1e-3)
    assert copy.deepcopy(tracker).act(*state) == pytest.approx(tracker.act(*state))


@pytest.mark.parametrize("height", [0.0, 1.9])
def test_a_fed_pose_stands_at_any_height(height):
    tracker = deepmimic.load_controller(motion_file=STAND, up_axis="z")
    pose = tracker.reference_state()[0]
    standing, pose[2] = pose[2], height
    with contextlib.closing(GameScene(tracker)) as scene:
        for _ in range(75):
            tracker.feed(pose)
            scene.run(1 / 30)
        assert scene.position[2] == pytest.approx(standing, abs=0.03) and not tracker.fallen


def test_fed_poses_keep_their_jumps_and_forget_a_glitch(humanoid):
    times, standing = np.arange(120) / 30, stock_clip("stand").poses[0]
    rise = np.maximum(0.4 - 4.9 * (times - 0.5) ** 2, 0)
    poses = np.tile(standing, (120, 1))
    poses[:, 1] += rise - 5
    poses[45, 1] -= 1
    stream = PoseStream(humanoid, poses[0])
    for time, pose in zip(times[1:], poses[1:], strict=True):
        stream.add(time, pose)
    heights = stream.poses(times)[:, 1] - standing[1]
    assert heights[:45] == pytest.approx(rise[:45], abs=0.01)
    assert heights[80:] == pytest.approx(0, abs=0.01)


def test_clips_are_performed_one_after_the_other():
    roamer = deepmimic.load_controller(ROAM)
    clips = [roamer.load_clip(f"humanoid3d_{name}.txt") for name in ("kick", "punch")]
    for clip in clips:
        roamer.perform(clip)
    shown = []
    while roamer.performing and len(shown) < 300:
        roamer.act(*roamer.reference_state())
        shown.append(roamer.reference_state()[0][7:])
    gaps = [np.abs(shown - clip.poses[len(clip.poses) // 2, 7:]).max(axis=1) for clip in clips]
    assert max(gaps[0].min(), gaps[1].min()) < 0.1 and gaps[0].argmin() < gaps[1].argmin()
    assert clips[0].length + clips[1].length < len(shown) / 30 < 6


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"ground_height": math.nan}, "ground_height must be a finite"),
        ({"up_axis": 2}, "up_axis must be"),
        ({"motion_file": STAND}, "--motion_file cannot be used with --scene roam"),
    ],
)
def test_a_keyword_that_cannot_be_used_is_refused(flags, words):
    with pytest.raises(InputError, match=words):
        deepmimic.load_controller(ROAM, **flags)


def test_no_value_makes_targets_that_are_not_finite():
    tracker = deepmimic.load_controller(motion_file=STAND, up_axis="z")
    pose, velocity = tracker.reference_state()
    with pytest.raises(InputError, match=r"velocity\[0\]"):
        tracker.act(pose, velocity + 1e300)
    with contextlib.closing(GameScene(tracker)) as scene, pytest.raises(InputError, match="finite"):
        scene.character.drive(np.full(36, np.nan))


def test_the_roaming_scene_has_one_policy():
    by_scene, by_file = (
        resolve_keywords(Purpose.REPLAY, "test", **flags).model.path
        for flags in ({"scene": "roam"}, {"arg_file": ROAM})
    )
    assert by_scene == by_file


def test_two_skills_of_one_name_are_refused():
    with pytest.raises(InputError, match="would both be called agent0_model"):
        deepmimic.load_skills(["a/agent0_model.ckpt", "b/agent0_model.ckpt"])
