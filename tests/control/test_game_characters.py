"""The user's own body and takes, crowds, strength, and falls of bodies of any size."""

import contextlib
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet
import pytest
from pybullet_utils.bullet_client import BulletClient
from scipy.spatial.transform import Rotation

import deepmimic
from deepmimic import InputError
from deepmimic.anim.bodies.files import write_body
from deepmimic.anim.bodies.layout import stock_humanoid
from deepmimic.anim.bodies.measures import Measures
from deepmimic.anim.editing import poses_at
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.kinematics import posed
from deepmimic.anim.live.own_takes import one_stride
from deepmimic.anim.live.sources import ClipSource
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.anim.pose_changes import turned
from deepmimic.anim.rig_bodies import read_character_file
from deepmimic.cli.main import main
from deepmimic.runtime import falls
from deepmimic.runtime.actor import DenseLayers
from support.bodies import CARTOON
from support.game_scene import ROAM, GameScene
from support.helpers import SHARED, stock_clip
from support.rigs import capture

CHILD = Measures(*(0.4 * own for own in Measures()))


def walk_take(seconds=None, start=0.0, on_the_spot=False, yaw=0.0):
    """The stock walk as a take that does not say that it loops."""
    walk = stock_clip("walk")
    times = np.linspace(0, seconds or walk.length, round(30 * (seconds or walk.length)) + 1)
    poses = ClipSource(stock_humanoid(), walk, start).poses(times)
    poses[:, 0] -= on_the_spot * times * (walk.poses[-1, 0] - walk.poses[0, 0]) / walk.length
    return Motion("take", times, turned(poses, yaw), False)


def planned(roamer, seconds):
    """Its reference's poses, for a character that follows them exactly."""
    poses = []
    for _ in range(round(30 * seconds)):
        pose, velocity = roamer.reference_state()
        poses.append(pose.copy())
        pose[0:3:2] += velocity[0:3:2] / 30
        roamer.act(pose, velocity)
    return np.array(poses)


@pytest.mark.parametrize(
    "take", [{}, {"start": 0.4, "on_the_spot": True}, {"seconds": 4, "start": 0.9, "yaw": 2}]
)
def test_a_stride_is_found_in_a_loop_on_the_spot_and_in_a_long_take(humanoid, take):
    walk, stride = stock_clip("walk"), one_stride(humanoid, walk_take(**take), "walk")
    assert stride.length == pytest.approx(walk.length, abs=0.03)
    travel = walk.poses[-1, 0] - walk.poses[0, 0]
    assert stride.poses[-1, 0:3:2] == pytest.approx([travel, stride.poses[0, 2]], abs=0.08)
    feet = posed(humanoid, stride.poses[:1]).bodies[0, [5, 11], 0]
    assert feet[0] - feet[1] > 0.45


def test_it_stands_and_walks_as_the_users_takes_do(humanoid):
    elbow = humanoid.skeleton.pose_index[humanoid.body_id("right_elbow")]
    walk = walk_take(on_the_spot=True)
    walk.poses[:, elbow] = 1.5
    save_motion(replace(walk, times=walk.times / 1.25), Path("walk.txt"))
    stand, times = deepmimic.load_controller(ROAM).reference_state()[0], np.linspace(0, 2, 61)
    idle = Motion("idle", times, np.tile(stand, (61, 1)), False)
    idle.poses[:, elbow] = 1 - 0.5 * np.cos(np.pi * times)
    save_motion(idle, Path("idle.txt"))
    roamer = deepmimic.load_controller(ROAM, idle="idle.txt", walk="walk.txt")
    wanted = poses_at(humanoid, idle, np.arange(89) / 30 % 2)
    assert planned(roamer, 3)[1:, elbow] == pytest.approx(wanted[:, elbow], abs=0.01)
    roamer.set_goal(target=(100, 0))
    poses = planned(roamer, 5)[-60:]
    assert poses[:, elbow] == pytest.approx(1.5, abs=0.02)
    assert (poses[-1, 0] - poses[-31, 0]) == pytest.approx(1.25 * 0.98, abs=0.08)


def test_a_capture_is_a_walk_in_the_viewer_too():
    words = "--scene", "roam", "--walk", str(capture()), "--video", "own.gif", "--seconds", "0.1"
    assert main(["play", *words]) == 0 and Path("own.gif").stat().st_size


def test_a_rig_roams_with_its_own_takes():
    if not (rig := SHARED / "samples/gltf/quaternius_base.glb").exists():
        pytest.skip("needs the samples")
    takes = {"idle": "Idle_Loop", "walk": "Walk_Loop", "run": (rig, "Jog_Fwd_Loop")}
    roamer = deepmimic.load_controller(ROAM, character_files=rig, up_axis="z", **takes)
    with contextlib.closing(GameScene(roamer)) as scene:
        assert scene.meets(0, 0, after=1) and scene.meets(1, 1.0, after=3)


def test_takes_that_do_not_suit_are_refused():
    backwards = walk_take()
    save_motion(replace(backwards, poses=backwards.poses[::-1].copy()), Path("back.txt"))
    for takes, words in [
        ({"walk": "humanoid3d_stand.txt"}, "is no walk"),
        ({"walk": "back.txt"}, "back.txt: goes sideways or backwards"),
        ({"idle": "humanoid3d_walk.txt"}, "is no idle"),
        ({"run": "humanoid3d_walk.txt", "walk": "humanoid3d_run.txt"}, "must be faster"),
        ({"run": "Sprint"}, "--run names no file with 'Sprint'"),
        ({"run": ("a", "b", "c")}, "a file and one of its takes"),
    ]:
        with pytest.raises(InputError, match=words):
            deepmimic.load_controller(ROAM, **takes)
    with pytest.raises(InputError, match="--walk needs --scene roam"):
        deepmimic.load_controller("run_humanoid3d_walk_args.txt", walk="humanoid3d_walk.txt")


def test_it_walks_backwards_and_sideways_in_pybullet():
    roamer = deepmimic.load_controller(ROAM, up_axis="z")
    with pytest.raises(InputError, match='an angle or "travel"'):
        roamer.set_goal(facing="north")
    with contextlib.closing(GameScene(roamer)) as scene:

        def facing():
            w, x, y, z = scene.character.state()[0][3:7]
            return math.atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))

        roamer.set_goal(facing=0)
        for heading, speed in ((math.pi, 0.8), (math.pi / 2, 0.5)):
            assert scene.meets(heading, speed, after=3) and abs(facing()) < 0.3
        roamer.set_goal(facing="travel")
        scene.run(2)
        assert facing() == pytest.approx(math.pi / 2, abs=0.3)


def test_a_crowd_acts_as_its_members_would_with_one_pass(monkeypatch):
    first = deepmimic.load_controller(ROAM)
    members = [first, first.copy(), deepmimic.load_controller(ROAM), first.copy()]
    for index, member in enumerate(members):
        member.set_goal(heading=index, speed=index / 2)
    members[1].set_strength("left_arm", 0.2)
    crowd, alone = deepmimic.Crowd(members), [member.copy() for member in members]
    passes, network = [], DenseLayers.__call__
    monkeypatch.setattr(
        DenseLayers, "__call__", lambda own, rows: passes.append(len(rows)) or network(own, rows)
    )
    for _ in range(20):
        states = [member.reference_state() for member in crowd]
        states[3][0][3:7] = 0.7, 0, 0, -0.7  # It has fallen, and needs no policy.
        with pytest.raises(InputError, match="state 3: pose must hold 43"):
            crowd.act([*states[:3], ([0], [0])])
        passes.clear()
        together = crowd.act(states)
        assert passes in ([3], [4])
        for targets, member, state in zip(together, alone, states, strict=True):
            assert targets == pytest.approx(member.act(*state), abs=1e-4)
    assert np.abs(together[0] - together[2]).max() > 0.1 and crowd[3].fallen
    assert first.strengths["left_elbow"] == 1 and not first.fallen
    for call, words in [
        (lambda: deepmimic.Crowd([first, first]), "of its own"),
        (lambda: deepmimic.Crowd(first), "a list of controllers"),
        (lambda: crowd.act(states[:2]), "expected 4 states"),
    ]:
        with pytest.raises(InputError, match=words):
            call()


def test_copies_share_a_pybullet_scene():
    client = BulletClient(pybullet.DIRECT)
    first = deepmimic.load_controller(ROAM, up_axis="z", ground=deepmimic.RayHeights(client, "z"))
    with contextlib.closing(GameScene(first, client=client)) as scene:
        crowd = deepmimic.Crowd([first, first.copy()])
        bodies = [scene.character, crowd[1].spawn((0, 2), client=client)]
        crowd[1].set_goal(heading=0, speed=1)
        for _ in range(90):
            targets = crowd.act([body.state() for body in bodies])
            for _ in range(8):
                for body, own in zip(bodies, targets, strict=True):
                    body.drive(own)
                client.stepSimulation()
        assert [body.state()[0][0] for body in bodies] == pytest.approx([0, 2.5], abs=0.5)


def test_a_limp_arm_hangs_and_a_limp_body_drops(humanoid):
    pose = deepmimic.load_controller(ROAM).reference_state()[0]
    pose[humanoid.skeleton.pose_index[[7, 13]]] = 1.5  # Both elbows.
    save_motion(Motion("", np.array([0.0, 1.0]), np.array([pose, pose]), True), Path("bent.txt"))
    tracker = deepmimic.load_controller(motion_file="bent.txt", up_axis="z")
    usual = tracker.gains
    with contextlib.closing(GameScene(tracker)) as scene:
        tracker.set_strength("Right arm", 0)
        right, left = scene.run(2)[-15:, humanoid.skeleton.pose_index[[7, 13]]].mean(axis=0)
        assert right < 0.5 and left > 1.2 and not tracker.fallen
        tracker.set_strength("left_shin", 0.5)
        at = list(tracker.strengths).index("left_knee")
        assert np.divide(tracker.gains, usual)[:, at] == pytest.approx(0.25)
        assert usual[0][at] == 500 and sum(tracker.strengths.values()) == 9.5
        tracker.set_strength("all", 0)
        assert scene.run(2)[-1, 2] < 0.3 and tracker.fallen
    for part, share, words in [("leg", 1, "Did you mean legs"), ("head", 2, "from 0 to 1")]:
        with pytest.raises(InputError, match=words):
            tracker.set_strength(part, share)


@pytest.mark.parametrize("measures", [CHILD, CARTOON], ids=["child", "cartoon"])
def test_a_small_body_that_sits_on_the_ground_has_fallen(measures):
    write_body(measures, Path("small.txt"))
    roamer = deepmimic.load_controller(ROAM, character_files="small.txt")
    pose, velocity = roamer.reference_state()
    roamer.act(pose, velocity)
    assert not roamer.fallen and roamer.top_speed < 2
    body = read_character_file(Path("small.txt"))
    for at in body.skeleton.pose_index[[3, 9]]:  # Its legs point ahead.
        pose[at : at + 4] = 0.5**0.5, 0, 0, 0.5**0.5
    pose[1] -= body_heights(body, pose[None]).min()
    for step in range(10):
        assert step > 3 or not roamer.fallen, "it may only have stumbled"
        roamer.act(pose, velocity)
    assert roamer.fallen


@pytest.mark.parametrize(("measures", "roll"), [(Measures(), 0), (CARTOON, 1.2), (CHILD, -1.2)])
def test_any_body_rolls_from_its_back_or_side_onto_its_front(measures, roll):
    write_body(measures, Path("body.txt"))
    roamer = deepmimic.load_controller(ROAM, character_files="body.txt", up_axis="z")
    with contextlib.closing(GameScene(roamer)) as scene:
        # Its forward axis points up, and is then turned about its spine.
        turn = Rotation.from_euler("y", roll - math.pi / 2)
        place = [0, 0, 0.05 + measures.shoulder_width]
        scene.client.resetBasePositionAndOrientation(scene.character.id, place, turn.as_quat())
        poses = scene.run(6, lambda: roamer._roaming.getting_up)  # It may need a second roll.
    fronts, _, sides = Rotation.from_quat(poses[:, 3:7], scalar_first=True).as_matrix()[:, 2].T
    turns = np.degrees(np.abs(np.arctan2(sides, fronts)))
    assert turns[0] < 75 and turns.max() > 150 and roamer.fallen


def test_the_stock_humanoid_keeps_its_rules(humanoid):
    for rule in (falls.FALLEN, falls.LOST, falls.ASTRAY):
        assert rule.scaled_for(humanoid) == rule
